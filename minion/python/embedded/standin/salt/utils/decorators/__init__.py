import functools
from typing import Any, Callable, Dict


def memoize(function: Callable[..., Any]) -> Callable[..., Any]:
    answers: Dict[str, Any] = {}

    @functools.wraps(function)
    def remembering(*args: Any, **kwargs: Any) -> Any:
        key = repr((args, sorted(kwargs.items())))
        if key not in answers:
            answers[key] = function(*args, **kwargs)
        return answers[key]

    return remembering
