from typing import Any

from salt.utils import yaml


def deserialize(stream: Any) -> Any:
    return yaml.safe_load(stream)


def serialize(data: Any, **options: Any) -> str:
    return str(yaml.safe_dump(data, **options)).rstrip("\n")
