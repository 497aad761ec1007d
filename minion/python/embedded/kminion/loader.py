"""Loads one of a tree's folders, such as _modules, by the conventions of Salt's loader."""

import functools
import importlib
import importlib.util
import inspect
import os
import sys
from types import ModuleType
from typing import Any, Callable, Dict, List, Optional, Set

from kminion.failures import Failures, Refusal

Function = Callable[..., Any]

_DECLINED = "__virtual__ returned False"


class Loader:
    def __init__(self, folder: str, variables: Dict[str, Any], failures: Failures) -> None:
        self._folder, self._variables, self._failures = folder, variables, failures
        self._paths = _sources(folder)
        self._texts = {name: _read(path) for name, path in self._paths.items()}
        self._begun: Set[str] = set()
        self._failed: Dict[str, str] = {}
        self._functions: Dict[str, Function] = {}
        self._homes: Dict[str, str] = {}  # the file of each function

    def find(self, name: str) -> Optional[Function]:
        """Returns a function such as motd.text, and loads only the files that may define it."""
        for file in self._candidates(name) if name not in self._functions else []:
            self._load(file)
            if name in self._functions:
                break
        return self._functions.get(name)

    def all(self) -> Dict[str, Function]:
        for file in self._paths:
            self._load(file)
        return dict(self._functions)

    def why_missing(self, name: str) -> str:
        return "\n".join(self._failed[file] for file in self._candidates(name) if file in self._failed)

    def faults(self) -> List[str]:
        """Returns why files could not be loaded, other than by their own choice."""
        return [reason for reason in self._failed.values() if _DECLINED not in reason]

    def text_of(self, name: str) -> str:
        """Returns the source of the file that defines a function or, if none is loaded, of those that may."""
        return "\n".join(self._texts[file] for file in ([self._homes[name]] if name in self._homes else self._candidates(name)))

    def retry(self) -> None:
        """Has the files that could not be loaded tried again, as a state may have installed what they need."""
        self._failed.clear()

    def _candidates(self, name: str) -> List[str]:
        module = name.partition(".")[0]
        renamed = [
            file
            for file, text in self._texts.items()
            if file != module and "__virtual" in text and (f'"{module}"' in text or f"'{module}'" in text)
        ]
        return [module, *renamed] if module in self._paths else renamed

    def _load(self, file: str) -> None:
        if file in self._begun or file in self._failed:
            return
        self._begun.add(file)
        importlib.invalidate_caches()
        loaded = False
        try:
            module = self._execute(file)
            self._register(file, module, _names_of(file, module))
            loaded = True
        except (Exception, SystemExit) as error:
            self._failed[file] = self._failures.describe(error)["message"]
        finally:
            if not loaded:
                self._begun.discard(file)

    def _execute(self, file: str) -> ModuleType:
        name = f"kminion_tree{os.path.basename(self._folder)}_{file}"
        spec = importlib.util.spec_from_file_location(name, self._paths[file])
        if spec is None or spec.loader is None:
            raise Refusal(f"{self._paths[file]}: this is no Python module")
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        vars(module).update(self._variables)
        sys.path.append(self._folder)  # so that a module can import its neighbours
        try:
            spec.loader.exec_module(module)
        finally:
            sys.path.remove(self._folder)
        opts = self._variables["__opts__"]
        for key, default in list(vars(module).get("__opts__", {}).items()):
            if key not in opts:
                opts[key] = default
        vars(module).update(self._variables)  # many modules declare them, for the sake of linters
        if inspect.isfunction(vars(module).get("__init__")):
            vars(module)["__init__"](opts)
        return module

    def _register(self, file: str, module: ModuleType, names: List[str]) -> None:
        members = vars(module)
        for member in members.get("__load__") or members.get("__all__") or sorted(members):
            function = members.get(member)
            if not member.startswith("_") and _is_exported(function):
                for name in names:
                    full = f"{name}.{members.get('__func_alias__', {}).get(member, member)}"
                    self._functions.setdefault(full, members[member])
                    self._homes.setdefault(full, file)


def _is_exported(function: Any) -> bool:
    if isinstance(function, functools.partial):
        return True
    return inspect.isfunction(function) and (function.__module__ or "").startswith("kminion_tree")


def _names_of(file: str, module: ModuleType) -> List[str]:
    members = vars(module)
    name = file
    if "__virtual__" in members:
        answer, reason = members["__virtual__"](), ""
        if isinstance(answer, tuple):
            answer, reason = answer[0], f": {answer[1]}" if len(answer) > 1 else ""
        if not answer:
            raise Refusal(f"{module.__file__}: {_DECLINED}{reason}")
        name = answer if isinstance(answer, str) else members.get("__virtualname__", file)
    return [name, *members.get("__virtual_aliases__", ())]


def _sources(folder: str) -> Dict[str, str]:
    found = {}
    for entry in sorted(os.listdir(folder)) if os.path.isdir(folder) else []:
        path = os.path.join(folder, entry)
        if entry.startswith(("_", ".")):
            continue
        if entry.endswith(".py") and os.path.isfile(path):
            found[entry[: -len(".py")]] = path
        elif os.path.isfile(os.path.join(path, "__init__.py")):
            found[entry] = os.path.join(path, "__init__.py")
    return found


def _read(path: str) -> str:
    with open(path, encoding="utf-8", errors="replace") as source:
        return source.read()
