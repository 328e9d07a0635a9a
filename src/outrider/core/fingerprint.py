"""Digests of users' code, by which a folder knows that a rerun is the same run."""

import functools
import hashlib
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

# Their versions are recorded instead.
_LIBRARIES = {"builtins", "abc", "typing", "gymnasium", "outrider", "equinox", "jax", "numpy"}


def fingerprint(*things: Any) -> str:
    """A digest of values, functions and classes, and of the constants that they refer to.

    Comments, line numbers and file names do not count. Other objects count by their class.
    """
    digest = hashlib.sha256()
    for piece in _pieces(things, set()):
        digest.update(piece if isinstance(piece, bytes) else repr(piece).encode())
    return digest.hexdigest()[:16]


def _pieces(thing: Any, seen: set[Any]) -> Iterator[Any]:
    if isinstance(thing, str | bytes | int | float | np.generic | None):
        yield thing
    elif isinstance(thing, np.ndarray):
        yield thing.tobytes()
    elif isinstance(thing, set | frozenset):
        yield sorted(fingerprint(member) for member in thing)
    else:
        for member in _members(thing, seen):
            yield from _pieces(member, seen)


def _members(thing: Any, seen: set[Any]) -> Any:
    if isinstance(thing, tuple):
        return thing
    if id(thing) in seen:
        return ()
    if isinstance(thing, list | dict | type | types.FunctionType):
        seen.add(id(thing))
    if isinstance(thing, list | dict):
        return thing.items() if isinstance(thing, dict) else thing
    if isinstance(thing, functools.partial):
        return thing.func, thing.args, thing.keywords
    if isinstance(thing, types.CodeType):
        return thing.co_code, thing.co_consts, thing.co_names
    if not isinstance(thing, type | types.FunctionType):
        return (type(thing),)
    if (thing.__module__ or "").partition(".")[0] in _LIBRARIES:
        return (thing.__qualname__,)
    if isinstance(thing, type):
        own = [
            value for name, value in vars(thing).items() if name == "__init__" or name[:2] != "__"
        ]
        return *thing.__bases__, *own
    closure = [cell.cell_contents for cell in thing.__closure__ or ()]
    named = [thing.__globals__.get(name) for name in thing.__code__.co_names]
    return thing.__code__, thing.__defaults__, thing.__kwdefaults__, *closure, *named
