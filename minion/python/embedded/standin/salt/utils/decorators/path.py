import functools
from typing import Any, Callable, Sequence

from salt.exceptions import CommandNotFoundError
from salt.utils import path

Function = Callable[..., Any]


def which_bin(exes: Sequence[str]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def checking(*args: Any, **kwargs: Any) -> Any:
            if path.which_bin(exes) is None:
                raise CommandNotFoundError(f"{' or '.join(exes)} is not on the PATH")
            return function(*args, **kwargs)

        return checking

    return decorate


def which(exe: str) -> Callable[[Function], Function]:
    return which_bin([exe])
