"""Parts: immutable modules whose fields are their settings."""

import contextlib
import dataclasses
import functools
import inspect
from typing import Annotated, Any, ClassVar, Self, get_origin, get_type_hints

import equinox as eqx
import jax
import numpy as np

from outrider.core.values import checked

_PLAIN = (bool, int, float, str, list, tuple, type(None), np.generic, np.ndarray)
_NO_SETTING = {"setting": False}


def static(default: Any) -> Any:
    """Declare a setting that shapes the compiled program; other numbers are its arguments."""
    return eqx.field(default=default, static=True)


def attached(kw_only: bool = False) -> Any:
    """Declare a field that the agent fills in, as with another part. It is not a setting."""
    return eqx.field(default=None, repr=False, metadata=_NO_SETTING, kw_only=kw_only)


def unlisted(default: Any) -> Any:
    """Declare a field that a part fills in from its settings."""
    return eqx.field(default=default, static=True, repr=False, metadata=_NO_SETTING)


def filled(part: Any, field: str, value: Any) -> Any:
    """Return `part` with one field replaced, unchecked, as compiled code needs."""
    return eqx.tree_at(lambda x: getattr(x, field), part, value, is_leaf=lambda x: x is None)


@functools.cache
def _setting_types(part: type["Part"]) -> dict[str, Any]:
    hints = get_type_hints(part, include_extras=True)
    fields = dataclasses.fields(part)
    return {field.name: hints[field.name] for field in fields if "setting" not in field.metadata}


def _is_array_field(value: Any, kind: Any) -> bool:
    """A user's own part may hold an array, which is then left as it is."""
    return isinstance(value, np.ndarray) and get_origin(kind) is not tuple


class Part(eqx.Module):
    """A module of settings, each checked against its annotation."""

    name: ClassVar[str]
    """Its word in method names, and the first word of its settings' paths."""

    given: frozenset[str] = eqx.field(static=True, init=False, repr=False, metadata=_NO_SETTING)
    """The fields that were passed to the constructor. Presets leave those alone."""

    def __new__(cls, *values: Any, **named: Any) -> Self:
        part = super().__new__(cls)
        positional = [
            field.name for field in dataclasses.fields(cls) if field.init and not field.kw_only
        ]
        object.__setattr__(part, "given", frozenset([*positional[: len(values)], *named]))
        return part

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "name" not in vars(cls):
            cls.name = cls.__name__.lower()
        # A worker gets a user's class without its module, in which to look postponed ones up.
        with contextlib.suppress(NameError):  # one that names a later class must wait
            cls.__annotations__ = inspect.get_annotations(cls, eval_str=True)

    def __post_init__(self) -> None:
        for field, kind in _setting_types(type(self)).items():
            value = getattr(self, field)
            misplaced = isinstance(value, Part) and get_origin(kind) is Annotated
            if misplaced or (isinstance(value, _PLAIN) and not _is_array_field(value, kind)):
                setattr(self, field, checked(f"{type(self).__name__}.{field}", value, kind))

    def settings(self) -> dict[str, Any]:
        """Every setting by its dotted path, those of nested parts included."""
        found = {}
        for field in _setting_types(type(self)):
            value = getattr(self, field)
            if isinstance(value, Part):
                found |= {f"{field}.{path}": inner for path, inner in value.settings().items()}
            else:
                found[field] = value
        return found

    def functions(self) -> list[Any]:
        """The user's functions among its settings."""
        values = [x if isinstance(x, tuple) else (x,) for x in self.settings().values()]
        return [value for listed in values for value in listed if callable(value)]

    def configured(self, settings: dict[str, Any], prefix: str) -> Self:
        """Return a copy with those of `settings` applied whose paths start with `prefix`."""
        changes = {}
        for field, kind in _setting_types(type(self)).items():
            path, value = f"{prefix}.{field}", getattr(self, field)
            if isinstance(value, Part):
                changes[field] = value.configured(settings, path)
            elif path in settings:
                changes[field] = checked(path, settings[path], kind)
        return dataclasses.replace(self, **changes)


def split_numbers(tree: Any) -> tuple[Any, Any]:
    """Separate a tree's numbers, which compiled code takes as arguments, from the rest."""
    numbers, rest = eqx.partition(
        tree, lambda leaf: eqx.is_array_like(leaf) and not isinstance(leaf, bool)
    )
    return jax.tree.map(_single_precision, numbers), rest


def _single_precision(number: Any) -> Any:
    if isinstance(number, int):
        return np.int32(number)
    return np.float32(number) if isinstance(number, float) else number
