import os
import shutil
from typing import Iterable, Optional

_USUAL_FOLDERS = "/sbin:/bin:/usr/sbin:/usr/bin:/usr/local/sbin:/usr/local/bin"


def which(exe: Optional[str] = None) -> Optional[str]:
    return shutil.which(exe, path=f"{os.environ.get('PATH') or '/bin'}:{_USUAL_FOLDERS}") if exe else None


def which_bin(exes: Iterable[str]) -> Optional[str]:
    return next(filter(None, map(which, exes)), None)


def join(first: str, *rest: str) -> str:
    return os.path.normpath(os.path.join(first, *(part.lstrip(os.sep) for part in rest)))


os_walk = os.walk
