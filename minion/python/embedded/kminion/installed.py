"""The modules of a Salt that is installed for this interpreter. They run with no master and none of Salt's settings."""

import importlib
import importlib.util
import os
from typing import Any, Callable, Dict, Optional

from kminion.loader import Function

# With no master, these would give a wrong answer or keep something that no kminion reads.
_NEED_A_MINION = {
    "beacon", "beacons", "event", "grains", "mine", "minion", "pillar", "publish", "salt", "saltmod", "saltutil", "schedule",
    "state", "sys",
}  # fmt: skip


def is_installed() -> bool:
    spec = importlib.util.find_spec("salt")
    folders = (spec.submodule_search_locations or []) if spec else []
    return any(os.path.isdir(os.path.join(folder, "states")) and os.path.isdir(os.path.join(folder, "utils")) for folder in folders)


class Installed:
    def __init__(self, scratch: str, variables: Dict[str, Any], own: Dict[str, Function], fetch: Callable[[str], Any]) -> None:
        self._scratch, self._variables, self._fetch = scratch, variables, fetch
        self._own = {name: function for name, function in own.items() if name.partition(".")[0] in _NEED_A_MINION}
        self._loaders: Dict[bool, Dict[str, Any]] = {}  # for dry runs and for applies, since modules copy their options
        self._context: Dict[str, Any] = {}
        self._serves_files = self._outdated = False

    def find(self, kind: str, name: str) -> Optional[Function]:
        function: Optional[Function] = None
        if self.has_file(kind, name):
            function = self._loader(kind).get(name)
            if function is None and self._outdated:
                self._loaders.clear()
                function = self._loader(kind).get(name)
        return function

    def has_file(self, kind: str, name: str) -> bool:
        """Spares Salt from loading every module in search of a name that none has."""
        module = name.partition(".")[0]
        spec = importlib.util.find_spec("salt")
        if not module or module in _NEED_A_MINION or spec is None:
            return False
        return any(module in file for folder in spec.submodule_search_locations or [] for file in os.listdir(os.path.join(folder, kind)))

    def why_missing(self, kind: str, name: str) -> str:
        """Returns "" unless Salt has the module, and that has declined to load."""
        if not self.has_file(kind, name):
            return ""
        loader, module = self._loader(kind), name.partition(".")[0]
        if module in loader.loaded_modules or module not in loader.missing_modules:
            return ""
        return f"Salt's module {module} does not load on this node: {loader.missing_modules[module] or '__virtual__ returned False'}"

    def begin_state(self, variables: Dict[str, Any]) -> None:
        self._context["runas"] = variables["__low__"].get("runas")
        self._loader("states").inject_globals = variables

    def retry(self) -> None:
        self._outdated = True
        self._context.clear()  # kminion may have changed what Salt remembers, such as the list of packages

    def _loader(self, kind: str) -> Any:
        test = bool(dict.get(self._variables["__opts__"], "test"))
        if test not in self._loaders:
            self._outdated = self._outdated and bool(self._loaders)
            self._loaders[test] = self._make_loaders(test)
        return self._loaders[test][kind]

    def _make_loaders(self, test: bool) -> Dict[str, Any]:
        config, loader = importlib.import_module("salt.config"), importlib.import_module("salt.loader")
        self._serve_files()
        home, grains = os.path.join(self._scratch, "salt"), self._variables["__grains__"]
        settings: Dict[str, Any] = {key: os.path.join(home, key) for key in ("cachedir", "extension_modules", "pki_dir", "sock_dir")}
        os.makedirs(settings["cachedir"], exist_ok=True)
        settings.update(id=grains["id"], test=test, file_client="local", fileserver_list_cache_time=0, pillar_roots={"base": []})
        settings["file_roots"] = {"base": [os.path.join(self._scratch, "tree")]}
        opts = config.apply_minion_config(settings)
        opts.update(grains=grains, pillar={})
        utils = loader.utils(opts, context=self._context)
        modules = loader.minion_mods(opts, utils=utils, context=self._context)
        states = loader.states(opts, modules, utils, loader.serializers(opts), context=self._context)
        for each in (utils, modules, states):
            each.pack.update(__grains__=grains, __pillar__=self._variables["__pillar__"])
        for name, function in self._own.items():
            modules[name] = function
        return {"modules": modules, "states": states}

    def _serve_files(self) -> None:
        """Has each salt:// file brought from the tree as Salt looks for it."""
        if self._serves_files:
            return
        self._serves_files = True
        server = importlib.import_module("salt.fileserver").Fileserver

        def fetch_first(method: str, path_in: Callable[[Any], str]) -> None:
            original = getattr(server, method)

            def wrapper(instance: Any, first: Any, *args: Any, **kwargs: Any) -> Any:
                self._fetch(path_in(first).partition("?")[0])
                return original(instance, first, *args, **kwargs)

            setattr(server, method, wrapper)

        fetch_first("find_file", os.fsdecode)
        for method in ("file_list", "dir_list"):
            fetch_first(method, lambda load: str(load.get("prefix", "")))
