from collections.abc import Mapping
from typing import Any, Dict

_MISSING = object()


def _step(data: Any, part: Any) -> Any:
    is_number = str(part).lstrip("-").isdigit()
    if isinstance(data, Mapping):
        return data.get(part, data.get(int(part), _MISSING) if is_number else _MISSING)
    if not isinstance(data, list):
        return _MISSING
    for item in data:
        if isinstance(item, Mapping) and _step(item, part) is not _MISSING:
            return _step(item, part)
    return data[int(part)] if is_number and -len(data) <= int(part) < len(data) else _MISSING


def traverse_dict_and_list(data: Any, key: Any, default: Any = None, delimiter: str = ":") -> Any:
    for part in key.split(delimiter) if isinstance(key, str) else key if isinstance(key, list) else [key]:
        data = _step(data, part)
        if data is _MISSING:
            return default
    return data


def traverse_dict(data: Any, key: str, default: Any = None, delimiter: str = ":") -> Any:
    for part in key.split(delimiter):
        if not isinstance(data, Mapping) or part not in data:
            return default
        data = data[part]
    return data


def compare_dicts(old: Any = None, new: Any = None) -> Dict[Any, Dict[str, Any]]:
    old, new = old or {}, new or {}
    differing = [key for key in {**old, **new} if old.get(key, _MISSING) != new.get(key, _MISSING)]
    return {key: {"old": old.get(key, ""), "new": new.get(key, "")} for key in differing}


def is_true(value: Any = None) -> bool:
    for number in (int, float):
        try:
            return bool(number(value) > 0)
        except (TypeError, ValueError):
            continue
    return value.lower() == "true" if isinstance(value, str) else bool(value)
