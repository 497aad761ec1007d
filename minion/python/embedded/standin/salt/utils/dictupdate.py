import copy
from collections.abc import Mapping
from typing import Any

from kminion.functions import of_kminion


def update(dest: Any, upd: Any, recursive_update: bool = True, merge_lists: bool = False) -> Any:
    if not isinstance(dest, Mapping) or not isinstance(upd, Mapping):
        raise TypeError("only mappings can be merged")
    target: Any = dest
    for key, new in upd.items():
        old = target.get(key) if recursive_update else None
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            new = update(old, new, merge_lists=merge_lists)
        elif merge_lists and isinstance(old, list) and isinstance(new, list):
            new = copy.deepcopy(old) + [item for item in new if item not in old]
        target[key] = new
    return target


def merge(obj_a: Any, obj_b: Any, strategy: str = "smart", renderer: str = "yaml", merge_lists: bool = False) -> Any:
    if strategy in ("smart", "recurse") and "yamlex" not in renderer:
        return update(copy.deepcopy(obj_a), obj_b, merge_lists=merge_lists)
    return of_kminion["slsutil.merge"](obj_a, obj_b, strategy=strategy, renderer=renderer, merge_lists=merge_lists)
