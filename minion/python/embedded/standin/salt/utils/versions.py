import functools
import re
from typing import Any, List, Tuple


@functools.total_ordering
class LooseVersion:
    """Orders versions by their runs of digits and of letters."""

    def __init__(self, vstring: Any) -> None:
        self.vstring = str(vstring)
        self.version: List[Any] = [int(part) if part.isdigit() else part for part in re.findall(r"\d+|[a-zA-Z]+", self.vstring)]

    def _key(self) -> List[Tuple[bool, Any]]:
        return [(isinstance(part, str), part) for part in self.version]

    def __eq__(self, other: object) -> bool:
        return self._key() == LooseVersion(other)._key()

    def __lt__(self, other: object) -> bool:
        return self._key() < LooseVersion(other)._key()

    def __hash__(self) -> int:
        return hash(tuple(self.version))

    def __str__(self) -> str:
        return self.vstring


def version_cmp(pkg1: Any, pkg2: Any) -> int:
    first, second = LooseVersion(pkg1), LooseVersion(pkg2)
    return (second < first) - (first < second)
