"""What kminion may ask for: one method for each kind of request."""

import collections.abc
import os
import re
import types
from typing import Any, Dict, List, Set

from kminion import states, values
from kminion.channel import Message
from kminion.failures import Failures, Refusal
from kminion.guard import HeldBack, guard
from kminion.run import Run

_MENTIONS_TEST = re.compile(r"""['"]test['"]""")


class Requests:
    def __init__(self, run: Run, failures: Failures) -> None:
        self._run, self._failures = run, failures
        self._initialised: Set[str] = set()  # the modules whose mod_init is done

    def find_function(self, request: Message) -> Message:
        return {"found": self._describe("modules", request["name"])}

    def find_state(self, request: Message) -> Message:
        name, run = request["name"], self._run
        found = self._describe("states", name)
        function = run.find("states", name) if found["by"] else None
        if function is not None:
            found["takes_timeout"] = "timeout" in states.parameters_of(function)
            found["reacts"] = self._companion(name, "mod_watch") is not None
        elif found["reason"] and name not in run.own["states"]:  # it may load once earlier states have run
            in_tree = bool(run.loaders["states"].why_missing(name))
            found["by"] = "tree" if in_tree else "salt"
            found["reacts"] = "def mod_watch" in run.loaders["states"].text_of(name) if in_tree else True
        return {"found": found}

    def _describe(self, kind: str, name: str) -> Dict[str, Any]:
        run = self._run
        by = ""
        if run.loaders[kind].find(name):
            by = "tree"
        elif name not in run.own[kind] and run.find(kind, name):
            by = "salt"
        ours = name in run.own[kind]
        reason = "" if by else run.loaders[kind].why_missing(name) if ours else run.why_missing(kind, name)
        return {"by": by, "reason": reason, "has_salt": run.salt is not None, "faults": run.loaders[kind].faults() if ours else []}

    def _companion(self, name: str, function: str) -> Any:
        """Returns a function such as mod_watch, from where the state function is."""
        run, companion = self._run, f"{name.partition('.')[0]}.{function}"
        if run.loaders["states"].find(name):
            return run.loaders["states"].find(companion)
        return run.salt.find("states", companion) if run.salt else None

    def call(self, request: Message) -> Message:
        function = self._run.require("modules", request["name"])
        args, kwargs = values.decode(request["args"]), values.decode(request["kwargs"])
        reply = {"value": values.encode(function(*args, **kwargs))}
        try:
            after = {"args": values.encode(args), "kwargs": values.encode(kwargs)}
        except (TypeError, ValueError):  # it has put objects of its own into them
            return reply
        reply.update({key: now for key, now in after.items() if now != request[key]})
        return reply

    def state(self, request: Message) -> Message:
        name, run, low = request["name"], self._run, values.decode(request["kwargs"])
        function = run.require("states", name)
        in_tree = run.loaders["states"].find(name) is not None
        if in_tree and dict.get(run.opts, "test") and not _MENTIONS_TEST.search(run.loaders["states"].text_of(name)):
            guard.activate()
        if request.get("reacts"):
            function = self._companion(name, "mod_watch")
            if function is None:
                return {"value": values.encode({"result": True, "changes": {}, "comment": "It has no reaction", "warnings": []})}
            low["sfun"] = low["fun"]
        outer, umask = dict(run.low), os.umask(request.get("umask", 0))
        run.low.clear()
        run.low.update(low)
        try:
            if run.salt and not in_tree:
                run.salt.begin_state({"__low__": low, "__env__": "base", "__running__": {}, "__lowstate__": [], "__instance_id__": "1"})
            self._initialise(name, low)
            # A mod_watch gets the arguments of whichever state it reacts for, and need not take them all.
            common = set(low) if request.get("reacts") and not states.takes_any(function) else run.common
            result = function(**states.arguments_for(name, function, low, common))
        finally:
            os.umask(umask)
            run.low.clear()
            run.low.update(outer)
        return {"value": values.encode(states.checked(name, result))}

    def _initialise(self, name: str, low: Dict[str, Any]) -> None:
        module, initialise = name.partition(".")[0], self._companion(name, "mod_init")
        if initialise is not None and module not in self._initialised and initialise(low):
            self._initialised.add(module)

    def render(self, request: Message) -> Message:
        origin, run = request["name"], self._run
        self._failures.rendered.add(origin)
        module = types.ModuleType("kminion_template")
        variables = dict(run.variables, salt=run.variables["__salt__"], grains=run.grains, pillar=run.pillar, opts=run.opts, saltenv="base")
        variables.update(values.decode(request["kwargs"]))
        vars(module).update(variables)
        exec(compile(values.decode(request["value"]), origin, "exec"), vars(module))
        vars(module).update(variables)
        if not callable(vars(module).get("run")):
            raise Refusal(f"{origin}: a Python file must define run()")
        return {"value": values.encode(vars(module)["run"]())}

    def grains(self, _: Message) -> Message:
        """As in Salt, a function that fails leaves out only its own grains."""
        loader = self._run.loaders["grains"]
        found: Dict[Any, Any] = {}
        faults: List[str] = []
        try:
            functions = loader.all()
        except HeldBack as error:
            functions, guard.held = {}, None
            faults.append(self._failures.describe(error)["message"])
        for function in functions.values():
            try:
                so_far = {"grains": {**self._run.grains, **found}, "proxy": None}
                answer = function(**{key: so_far[key] for key in states.parameters_of(function) if key in so_far})
                if guard.held:
                    raise guard.held
                if isinstance(answer, collections.abc.Mapping):
                    found.update(values.decode(values.encode(answer)))
            except (Exception, SystemExit, HeldBack) as error:
                guard.held = None
                faults.append(self._failures.describe(error)["message"])
        return {"value": values.encode(found), "found": {"faults": loader.faults() + faults}}
