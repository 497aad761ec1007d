"""YAML as kminion reads and writes it, so that a node needs no PyYAML."""

from typing import Any

from kminion.functions import of_kminion
from salt.exceptions import CommandExecutionError
from salt.utils.stringutils import to_str


class YAMLError(Exception):
    pass


def safe_load(stream: Any) -> Any:
    try:
        return of_kminion["slsutil.deserialize"]("yaml", to_str(stream.read() if hasattr(stream, "read") else stream))
    except CommandExecutionError as error:
        raise YAMLError(str(error)) from None


def safe_dump(data: Any, stream: Any = None, **options: Any) -> Any:
    text = of_kminion["slsutil.serialize"]("yaml", data, **options) + "\n"
    if stream is None:
        return text
    stream.write(text)
    return None


load, dump = safe_load, safe_dump
