"""Describes an exception by the tree's own files and lines."""

import os
import traceback
from typing import Any, Dict, List, Set, Tuple

from kminion.guard import HeldBack

MOST_CALLERS = 8


class Refusal(Exception):
    """A fault that the bridge itself finds. Its text is the whole message."""


class Failures:
    def __init__(self, tree: str) -> None:
        self._tree = tree + os.sep
        self.rendered: Set[str] = set()  # the names of the files that were run from their text

    def describe(self, error: BaseException) -> Dict[str, Any]:
        places: List[Tuple[Any, Any]] = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        text = str(error)
        if isinstance(error, SyntaxError) and self._is_own(error.filename or ""):
            places.append((error.filename, error.lineno))
            text = error.msg
        if isinstance(error, ImportError) and (error.name or "").partition(".")[0] == "salt":
            text += "; install Salt for the minion's Python to have all of its package"
        if not isinstance(error, (Refusal, HeldBack)):
            text = type(error).__name__ + (": " + text if text else "")
        own = list(dict.fromkeys(f"{name}:{line}" for name, line in reversed(places) if self._is_own(name)))
        if own:
            text = f"{own[0]}: {text}" + "".join("\n  called from " + place for place in own[1 : MOST_CALLERS + 1])
        return {"message": text.encode(errors="backslashreplace").decode(), "held": isinstance(error, HeldBack)}

    def _is_own(self, name: str) -> bool:
        return name.startswith(self._tree) or name in self.rendered
