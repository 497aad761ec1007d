"""__salt__, __states__ and __utils__."""

from typing import Any, Callable, Dict, Iterable, Iterator, Mapping, Optional

from kminion.loader import Function

# kminion's own execution functions, on which parts of the stand-in for Salt's package rest.
of_kminion: Dict[str, Function] = {}


class Functions(Mapping[str, Function]):
    def __init__(self, find: Callable[[str], Optional[Function]], names: Callable[[], Iterable[str]]) -> None:
        self._find, self._names = find, names

    def __getitem__(self, name: str) -> Function:
        function = self._find(name) if isinstance(name, str) and "." in name else None
        if function is None:
            raise KeyError(name)
        return function

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(set(self._names())))

    def __len__(self) -> int:
        return len(set(self._names()))

    def __bool__(self) -> bool:
        return True

    def __getattr__(self, module: str) -> "Module":
        if module.startswith("_"):
            raise AttributeError(module)
        return Module(self, module)


class Module:
    """The `salt.pillar` of `salt.pillar.get(...)`."""

    def __init__(self, functions: Functions, name: str) -> None:
        self._functions, self._name = functions, name

    def __getattr__(self, function: str) -> Any:
        try:
            return self._functions[f"{self._name}.{function}"]
        except KeyError:
            raise AttributeError(f"there is no function {self._name}.{function}") from None
