"""Modules often use one of these without importing it, which works in Salt because something else has."""

from salt.utils import (
    args,
    data,
    dictupdate,
    files,
    hashutils,
    itertools,
    json,
    network,
    odict,
    path,
    platform,
    stringutils,
    versions,
    yaml,
)

__all__ = [
    "args", "data", "dictupdate", "files", "hashutils", "itertools", "json", "network", "odict", "path", "platform", "stringutils",
    "versions", "yaml",
]  # fmt: skip
