"""Stops code just before it changes the machine: under --root, and in a dry run that a state does not ask about.

It sees what goes through Python's own library. So it prevents accidents, and is no sandbox.
"""

import os
import sys
from typing import Any, Callable, NoReturn, Optional, Tuple

_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND

_CHANGES_PATH = {
    "os.chmod", "os.chown", "os.link", "os.mkdir", "os.mkfifo", "os.mknod", "os.remove", "os.removexattr", "os.rename", "os.rmdir",
    "os.setxattr", "os.symlink", "os.truncate", "os.utime", "shutil.rmtree", "sqlite3.connect",
}  # fmt: skip
_RUNS_PROGRAM = {"os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.system", "pty.spawn", "subprocess.Popen"}
_OTHERS = {
    "os.kill": "signals a process",
    "os.killpg": "signals a process",
    "socket.connect": "opens a connection",
    "socket.sendmsg": "sends to a socket",
    "socket.sendto": "sends to a socket",
    "socket.sethostname": "sets the host's name",
}


class HeldBack(BaseException):
    """Ends a request. It is no Exception, so that a module's handler does not take it for an ordinary failure."""


class Guard:
    def __init__(self) -> None:
        self.active = False
        self.held: Optional[HeldBack] = None  # kept, since a bare except still catches it
        self._installed = False

    def activate(self) -> None:
        if not hasattr(sys, "addaudithook"):
            self.hold("may do anything, since Python before 3.8 cannot be kept from changing the machine")
        if not self._installed:
            self._installed = True
            sys.addaudithook(self._audit)
            for name in ("mkfifo", "mknod"):  # which have no events of their own
                setattr(os, name, _audited("os." + name, getattr(os, name)))
        self.active = True

    def hold(self, what: str) -> NoReturn:
        error = HeldBack(what)
        self.held = self.held or error
        raise error

    def _audit(self, event: str, args: Tuple[Any, ...]) -> None:
        if not self.active:
            return
        if event == "open" and args[2] & _WRITES and not isinstance(args[0], int) and args[0] != os.devnull:
            self.hold(f"writes {os.fsdecode(args[0])}")
        if event in _CHANGES_PATH and args[0] != ":memory:":
            self.hold(f"changes {args[0]}")
        if event in _RUNS_PROGRAM:
            self.hold("runs a program")
        if event in _OTHERS:
            self.hold(_OTHERS[event])


def _audited(event: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        sys.audit(event, args[0] if args else kwargs.get("path"))
        return function(*args, **kwargs)

    return call


guard = Guard()
