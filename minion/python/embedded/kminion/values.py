"""Turns values into JSON and back, keeping their types and the order of keys. values.go has the format."""

import base64
import collections
import collections.abc
import os
from typing import Any, List


def encode(value: Any) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        try:
            value.encode()
        except UnicodeEncodeError:
            return encode(value.encode(errors="surrogateescape"))
        return value
    if isinstance(value, int):
        if not -(2**63) <= value < 2**63:
            raise ValueError("a number past 64 bits cannot be handed to kminion; turn it into a text")
        return int(value)
    if isinstance(value, float):
        return ["f", repr(float(value))]
    if isinstance(value, (bytes, bytearray)):
        return ["b", base64.b64encode(value).decode()]
    if isinstance(value, collections.abc.Mapping):
        pairs: List[Any] = ["o" if isinstance(value, collections.OrderedDict) else "d"]
        for key, item in value.items():
            pairs += [encode(key), encode(item)]
        return pairs
    if isinstance(value, tuple):
        return ["t", *map(encode, value)]
    if isinstance(value, (set, frozenset)):  # Python's own order differs from one process to the next
        return ["l", *map(encode, _sorted(value))]
    if isinstance(value, (collections.abc.Sequence, collections.abc.Set, collections.abc.ValuesView, collections.abc.Iterator)):
        return ["l", *map(encode, value)]
    if isinstance(value, os.PathLike):
        return encode(os.fspath(value))
    if any("__str__" in vars(kind) for kind in type(value).__mro__[:-1]):  # such as an address or a date
        return encode(str(value))
    raise TypeError(f"a value of type {type(value).__name__} cannot be handed to kminion; use texts, numbers, lists and dicts")


def _sorted(items: Any) -> List[Any]:
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=repr)


def decode(data: Any) -> Any:
    if not isinstance(data, list):
        return data
    kind = data[0]
    if kind == "f":
        return float(data[1])
    if kind == "b":
        return base64.b64decode(data[1])
    items = [decode(item) for item in data[1:]]
    if kind == "l":
        return items
    if kind == "t":
        return tuple(items)
    pairs = zip(items[::2], items[1::2])
    return collections.OrderedDict(pairs) if kind == "o" else dict(pairs)
