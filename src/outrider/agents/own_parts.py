"""Parts that users wrote, named as `file.py:Class` or `module:Class`."""

import functools
import hashlib
import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from outrider.core.errors import InputError, unknown
from outrider.core.part import Part


def own_part(word: str) -> type[Part]:
    """Import the class that `word` names."""
    place, _, name = word.rpartition(":")
    try:
        if place.endswith(".py"):
            path = Path(place).expanduser().resolve()
            module = _from_file(path, path.read_bytes())
        else:
            module = importlib.import_module(place)
    except Exception as error:
        raise InputError(f"{word} cannot be loaded: {type(error).__name__}: {error}") from error
    parts = {k: x for k, x in vars(module).items() if isinstance(x, type) and issubclass(x, Part)}
    if name in vars(module) and name not in parts:
        raise InputError(f"{word} is not a part. A bonus derives from outrider.AbstractBonus.")
    if name not in parts:
        raise unknown(f"part of {place}", name, parts)
    return parts[name]


def made(part: type[Part]) -> Any:
    """The part with its default settings."""
    try:
        return part()
    except TypeError as error:
        raise InputError(
            f"{part.__name__} cannot be made: {error}. A part that is named needs all of its "
            "methods, and a default for each setting."
        ) from error


@functools.cache
def _from_file(path: Path, source: bytes) -> ModuleType:
    """Keyed by the source too, so that an edit counts in a process that goes on."""
    module = ModuleType(f"{path.stem}_{hashlib.sha256(source).hexdigest()[:8]}".replace(".", "_"))
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    cloudpickle.register_pickle_by_value(module)  # workers cannot import it
    return module
