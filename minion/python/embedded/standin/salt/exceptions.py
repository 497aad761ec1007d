"""Salt's exceptions."""

from typing import Any


class SaltException(Exception):
    def __init__(self, message: Any = "") -> None:
        super().__init__(message)
        self.message = self.strerror = str(message)


class CommandExecutionError(SaltException):
    def __init__(self, message: Any = "", info: Any = None) -> None:
        super().__init__(f"{message}\n{info}" if info else message)
        self.error = self.strerror_without_changes = str(message)
        self.info = info


class SaltInvocationError(SaltException, TypeError):
    pass


class AuthenticationError(SaltException):
    pass


class CommandNotFoundError(SaltException):
    pass


class FileLockError(SaltException):
    pass


class LoaderError(SaltException):
    pass


class MinionError(SaltException):
    pass


class SaltClientError(SaltException):
    pass


class SaltCloudException(SaltException):
    pass


class SaltConfigurationError(SaltException):
    pass


class SaltRenderError(SaltException):
    pass


class SaltReqTimeoutError(SaltException):
    pass


class SaltRunnerError(SaltException):
    pass


class TemplateError(SaltException):
    pass


class TimedProcTimeoutError(SaltException):
    pass


class TimeoutError(SaltException):
    pass


class SaltCloudConfigError(SaltCloudException):
    pass


class ArgumentValueError(CommandExecutionError):
    pass


class CheckError(CommandExecutionError):
    pass


class InvalidConfigError(CommandExecutionError):
    pass


class InvalidEntityError(CommandExecutionError):
    pass


def get_error_message(error: BaseException) -> Any:
    return error.args[0] if error.args else ""
