"""Digests of users' code and values, by which a folder knows that a rerun is the same run."""

import argparse
import functools
import hashlib
import sys
import sysconfig
import types
from collections.abc import Iterable
from typing import Any

import numpy as np

_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_NAMESPACES = types.SimpleNamespace | argparse.Namespace


def fingerprint(*things: Any) -> str:
    """A digest of values, functions and classes, and of all of the user's own that they refer to.

    Comments, line numbers and file names do not count. Installed code counts by its name alone.
    """
    digest, pending = hashlib.sha256(), list(things)
    seen = {}  # holds each object, so that no id is reused
    while pending:
        thing = pending.pop()
        if isinstance(thing, str | bytes | int | float | None):
            digest.update(repr(thing).encode())
        elif id(thing) not in seen:
            if not isinstance(thing, tuple | frozenset):
                seen[id(thing)] = thing
            pending += _members(thing)
    return digest.hexdigest()[:16]


def _members(thing: Any) -> Iterable[Any]:
    """What `thing` is made of."""
    match thing:
        case dict():
            return thing.items()
        case list() | tuple():
            return *thing, len(thing)
        case set() | frozenset():
            return sorted(map(fingerprint, thing))
        case functools.partial():
            return thing.func, thing.args, thing.keywords
        case types.MethodType():
            return thing.__func__, thing.__self__
        case staticmethod() | classmethod():
            return (thing.__func__,)
        case property():
            return (thing.fget,)
        case types.CodeType():
            return thing.co_code, thing.co_consts, thing.co_names
        case types.ModuleType():
            return (thing.__name__,)
        case type() | types.FunctionType():
            return (thing.__qualname__,) if _installed(thing) else _definition(thing)
    return _state(thing)


def _definition(thing: type | types.FunctionType) -> Iterable[Any]:
    if isinstance(thing, type):
        members = sorted(vars(thing).items())
        own = [x for name, x in members if name[:2] != "__" or name in ("__init__", "__call__")]
        return *thing.__bases__, *own
    closure = [cell.cell_contents for cell in thing.__closure__ or ()]
    named = [thing.__globals__.get(name) for name in _names(thing.__code__)]
    return thing.__code__, thing.__defaults__, thing.__kwdefaults__, *closure, *named


def _names(code: types.CodeType) -> list[str]:
    inner = [const for const in code.co_consts if isinstance(const, types.CodeType)]
    return [*code.co_names, *(name for nested in inner for name in _names(nested))]


def _state(thing: Any) -> Iterable[Any]:
    kind = type(thing)
    if hasattr(kind, "__array__") and not np.asarray(thing).dtype.hasobject:
        return np.shape(thing), np.asarray(thing).tobytes()
    if hasattr(thing, "__dict__") and (isinstance(thing, _NAMESPACES) or not _installed(kind)):
        return kind, vars(thing)
    # Such as paths and ranges. An address in the text would differ from run to run.
    text = repr(thing)
    return kind, None if "0x" in text else text


def _installed(thing: type | types.FunctionType) -> bool:
    package = str(thing.__module__).partition(".")[0]
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    known = package == "outrider" or package in sys.stdlib_module_names
    return package != "__main__" and (known or file.startswith(_INSTALLED))
