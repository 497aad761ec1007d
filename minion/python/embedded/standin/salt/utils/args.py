import shlex
from typing import Any, Dict, List


def clean_kwargs(**kwargs: Any) -> Dict[str, Any]:
    return {key: value for key, value in kwargs.items() if not key.startswith("__")}


def shlex_split(text: Any, **kwargs: Any) -> Any:
    return shlex.split(text, **kwargs) if isinstance(text, str) else text


def split_input(value: Any) -> List[Any]:
    return value if isinstance(value, list) else [part.strip() for part in str(value).split(",")]
