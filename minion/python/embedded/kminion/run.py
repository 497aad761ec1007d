"""The modules of one run, and the variables that they share."""

import functools
import importlib
import os
import sys
from typing import Any, Dict, List, Optional, Set

from kminion import functions, installed, values
from kminion.channel import Channel
from kminion.data import Pillar, Watched
from kminion.failures import Failures, Refusal
from kminion.functions import Functions
from kminion.guard import guard
from kminion.loader import Function, Loader


class Run:
    def __init__(self, scratch: str, channel: Channel, failures: Failures, hello: Dict[str, Any]) -> None:
        self._channel, self._tree = channel, os.path.join(scratch, "tree")
        self.staged: bool = hello["staged"]
        self.common: Set[str] = set(hello["common"])
        self.context_used = False
        self.pillar = Pillar(channel)
        self.opts = Watched(self._opts_used)
        self.grains: Dict[str, Any] = {}
        self.own: Dict[str, Dict[str, Function]] = {
            "modules": {name: functools.partial(self._call_back, name) for name in hello["functions"]},
            "states": {name: functools.partial(self._run_state, name) for name in hello["states"]},
        }
        self.variables: Dict[str, Any] = {
            "__salt__": self._functions("modules"),
            "__utils__": Functions(self._find_util, lambda: self.loaders["utils"].all()),
            "__grains__": self.grains,
            "__pillar__": self.pillar,
            "__opts__": self.opts,
            "__context__": Watched(self._context_used),
            "__env__": "base",
            "__proxy__": {},
        }
        of_states = dict(self.variables, __states__=self._functions("states"), __low__={}, __running__={}, __lowstate__=[])
        self.low: Dict[str, Any] = of_states["__low__"]
        self.loaders = {
            kind: Loader(os.path.join(self._tree, "_" + kind), of_states if kind == "states" else self.variables, failures)
            for kind in ("modules", "states", "grains", "utils")
        }
        self.salt: Optional[installed.Installed] = None
        if not installed.is_installed():
            sys.path.insert(0, os.path.join(scratch, "standin"))
            functions.of_kminion.update(self.own["modules"])
        elif not self.staged:
            self.salt = installed.Installed(scratch, self.variables, self.own["modules"], self._fetch)
        sys.path.append(os.path.join(self._tree, "_utils"))

    def find(self, kind: str, name: str) -> Optional[Function]:
        """Returns the tree's function, or else kminion's, or else Salt's."""
        function = self.loaders[kind].find(name) or self.own[kind].get(name)
        return function or (self.salt.find(kind, name) if self.salt else None)

    def why_missing(self, kind: str, name: str) -> str:
        return self.loaders[kind].why_missing(name) or (self.salt.why_missing(kind, name) if self.salt else "")

    def require(self, kind: str, name: str) -> Function:
        function = self.find(kind, name)
        if function is None:
            raise Refusal(f"{name} is not available: {self.why_missing(kind, name) or 'its module has no such function'}")
        return function

    def retry(self) -> None:
        for loader in self.loaders.values():
            loader.retry()
        if self.salt:
            self.salt.retry()

    def _functions(self, kind: str) -> Functions:
        return Functions(functools.partial(self.find, kind), lambda: [*self.loaders[kind].all(), *self.own[kind]])

    def _find_util(self, name: str) -> Optional[Function]:
        function = self.loaders["utils"].find(name)
        if function is not None:
            return function
        module, _, member = name.partition(".")
        try:
            function = getattr(importlib.import_module("salt.utils." + module), member, None)
        except ImportError:
            return None
        return function

    def _opts_used(self, key: Any) -> None:
        if key == "test" and not self.staged:
            guard.active = False  # the state knows that this is a dry run

    def _context_used(self, _: Any) -> None:
        self.context_used = True

    # The name of the function comes in args, since any keyword may be one of the function's own.
    def _call_back(*args: Any, **kwargs: Any) -> Any:
        self, name, *positional = args
        return self._ask("call", name, positional, kwargs)

    def _run_state(*args: Any, **kwargs: Any) -> Any:
        self, name, *positional = args
        if len(positional) > 1:
            raise TypeError(f"{name} takes only its name by position; give the other arguments by their names")
        if positional:
            kwargs["name"] = positional[0]
        return self._ask("state", name, [], kwargs)

    def _ask(self, op: str, name: str, args: List[Any], kwargs: Dict[str, Any]) -> Any:
        public = {key: value for key, value in kwargs.items() if not key.startswith("__")}
        test = bool(dict.get(self.opts, "test"))  # a state may set it, to learn what another would do
        return self._channel.ask(op, name=name, args=values.encode(args), kwargs=values.encode(public), guarded=guard.active, test=test)

    def _fetch(self, path: str) -> Any:
        return self._channel.ask("fetch", name=path)
