"""The common names of six, for Python 3 alone."""

import builtins
import configparser
import io
import queue
import shlex
import sys
import types
import urllib.error
import urllib.parse
import urllib.request
from typing import Any, Iterator, Mapping, Tuple

PY2, PY3 = False, True
string_types, integer_types = (str,), (int,)
text_type, binary_type = str, bytes
StringIO, BytesIO = io.StringIO, io.BytesIO


def iteritems(mapping: Mapping[Any, Any]) -> Iterator[Tuple[Any, Any]]:
    return iter(mapping.items())


def iterkeys(mapping: Mapping[Any, Any]) -> Iterator[Any]:
    return iter(mapping)


def itervalues(mapping: Mapping[Any, Any]) -> Iterator[Any]:
    return iter(mapping.values())


def b(text: str) -> bytes:
    return text.encode("latin-1")


def u(text: str) -> str:
    return text


moves = types.ModuleType(__name__ + ".moves")
vars(moves).update({name: getattr(builtins, name) for name in ("filter", "input", "map", "range", "zip")})
vars(moves).update(xrange=range, StringIO=io.StringIO, shlex_quote=shlex.quote, configparser=configparser, queue=queue, urllib=urllib)
sys.modules[moves.__name__] = moves
for _module in (urllib, urllib.error, urllib.parse, urllib.request):
    sys.modules[f"{moves.__name__}.{_module.__name__}"] = _module
