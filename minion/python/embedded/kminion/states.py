"""What passes between a state function and its caller."""

import inspect
from typing import Any, Dict, Set

from kminion.failures import Refusal
from kminion.loader import Function

_NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


def parameters_of(function: Function) -> Set[str]:
    return {name for name, parameter in inspect.signature(function).parameters.items() if parameter.kind in _NAMED}


def takes_any(function: Function) -> bool:
    return any(parameter.kind == inspect.Parameter.VAR_KEYWORD for parameter in inspect.signature(function).parameters.values())


def arguments_for(name: str, function: Function, low: Dict[str, Any], common: Set[str]) -> Dict[str, Any]:
    """Picks a state's arguments. One that every state takes goes only to a function that names it."""
    parameters = inspect.signature(function).parameters
    named = parameters_of(function)
    given = {}
    for key, value in low.items():
        if key in named or (takes_any(function) and key not in common):
            given[key] = value
        elif key not in common and key not in ("name", "sfun", "timeout", "show_changes"):
            raise Refusal(f"{name} has no argument {key}")
    for key in parameters:
        if key in named and key not in given and parameters[key].default is inspect.Parameter.empty:
            raise Refusal(f"{name} needs the argument {key}")
    return given


def checked(name: str, result: Any) -> Dict[str, Any]:
    """Refuses what Salt refuses, and joins a comment that is a list."""
    if not isinstance(result, dict):
        raise Refusal(f"{name} returned a value of type {type(result).__name__}, and not a dict of name, result, changes and comment")
    missing = [key for key in ("name", "result", "changes", "comment") if key not in result]
    if missing:
        raise Refusal(f"{name} returned a dict that lacks {', '.join(missing)}")
    if not isinstance(result["changes"], dict):
        raise Refusal(f"{name} returned changes of type {type(result['changes']).__name__}, and not a dict")
    comment, warnings = result["comment"], result.get("warnings") or []
    return {
        "result": None if result["result"] is None else bool(result["result"]),
        "changes": result["changes"],
        "comment": "\n".join(map(str, comment)) if isinstance(comment, list) else str(comment or ""),
        "warnings": [warnings] if isinstance(warnings, str) else list(map(str, warnings)),
    }
