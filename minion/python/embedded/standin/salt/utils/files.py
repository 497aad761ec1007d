import contextlib
import fcntl
import os
import shutil
import tempfile
from typing import IO, Any, Iterator, Optional


def fopen(name: Any, mode: str = "r", *args: Any, **kwargs: Any) -> IO[Any]:
    if "b" not in mode and len(args) < 2:
        kwargs.setdefault("encoding", "utf-8")
        kwargs.setdefault("newline", "")
    opened: IO[Any] = open(name, mode, *args, **kwargs)  # noqa: SIM115
    return opened


@contextlib.contextmanager
def flopen(name: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Iterator[IO[Any]]:
    with fopen(name, mode, *args, **kwargs) as opened:
        fcntl.flock(opened, fcntl.LOCK_EX if "w" in mode or "a" in mode else fcntl.LOCK_SH)
        yield opened


def mkstemp(*args: Any, close_fd: bool = True, **kwargs: Any) -> Any:
    descriptor, path = tempfile.mkstemp(*args, **kwargs)
    if not close_fd:
        return descriptor, path
    os.close(descriptor)
    return path


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)


def safe_rm(path: str) -> None:
    with contextlib.suppress(OSError):
        os.remove(path)


def rm_rf(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        os.remove(path)


def normalize_mode(mode: Any) -> Optional[str]:
    return None if mode is None else str(mode).replace("0o", "0").strip("\"'").lstrip("0").zfill(4)


@contextlib.contextmanager
def set_umask(mask: Optional[int]) -> Iterator[None]:
    before = None if mask is None else os.umask(mask)
    try:
        yield
    finally:
        if before is not None:
            os.umask(before)
