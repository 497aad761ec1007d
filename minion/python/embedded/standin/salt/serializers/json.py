from salt.utils.json import dumps as serialize
from salt.utils.json import loads as deserialize

__all__ = ["deserialize", "serialize"]
