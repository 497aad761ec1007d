"""__pillar__, __opts__ and __context__: mappings that must know when they are read."""

import copy
from typing import TYPE_CHECKING, Any, Callable, Dict, Iterator, List, MutableMapping, Set, Tuple

from kminion import values
from kminion.channel import Channel

if TYPE_CHECKING:
    AnyDict = Dict[Any, Any]
else:  # in Python 3.6, a subclass of typing.Dict cannot be copied or pickled as a dict is
    AnyDict = dict


class Pillar(MutableMapping[Any, Any]):
    """Asks for each top-level key as it is used, which is how kminion learns that a secret was read."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._known: Dict[Any, Tuple[Any, Any]] = {}  # as sent, and as modules may have changed it since
        self._fresh: Set[Any] = set()
        self._own: Dict[Any, Any] = {}
        self._deleted: Set[Any] = set()

    def expire(self) -> None:
        """Has the next use of each key ask again: a template may have changed it, and each read of a secret counts."""
        self._fresh.clear()

    def __getitem__(self, key: Any) -> Any:
        if key in self._own:
            return self._own[key]
        if key not in self._fresh:
            sent = self._channel.ask_encoded("pillar", value=values.encode(key))
            if key not in self._known or self._known[key][0] != sent:
                self._known[key] = (sent, values.decode(sent))
            self._fresh.add(key)
        found = self._known[key][1]  # a list of one value, or of none
        if not found or key in self._deleted:
            raise KeyError(key)
        return found[0]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._own[key] = value
        self._deleted.discard(key)

    def __delitem__(self, key: Any) -> None:
        if key not in self:
            raise KeyError(key)
        self._own.pop(key, None)
        self._deleted.add(key)

    def _keys(self) -> List[Any]:
        keys = dict.fromkeys([*self._channel.ask("pillar_keys"), *self._own])
        return [key for key in keys if key not in self._deleted]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._keys())

    def __len__(self) -> int:
        return len(self._keys())

    def copy(self) -> Dict[Any, Any]:
        return dict(self)

    value = __copy__ = copy

    def __deepcopy__(self, memo: Dict[int, Any]) -> Dict[Any, Any]:
        return copy.deepcopy(dict(self), memo)

    def __repr__(self) -> str:
        return repr(dict(self))


class Watched(AnyDict):
    """A dict that tells of each key that is looked up or set."""

    def __init__(self, on_use: Callable[[Any], None]) -> None:
        super().__init__()
        self._on_use = on_use

    def __getitem__(self, key: Any) -> Any:
        self._on_use(key)
        return super().__getitem__(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._on_use(key)
        super().__setitem__(key, value)

    def get(self, key: Any, default: Any = None) -> Any:
        self._on_use(key)
        return super().get(key, default)

    def setdefault(self, key: Any, default: Any = None) -> Any:
        self._on_use(key)
        return super().setdefault(key, default)

    def __reduce__(self) -> Any:
        return dict, (), None, None, iter(self.items())
