"""Carrying the user's modules to a node that has no disk in common with the caller.

Their source travels, rather than pickles of their classes, since Gymnasium imports an entry
point by its name and a package may import its own modules late.
"""

import importlib.abc
import importlib.util
import sys
import sysconfig
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


class Source(NamedTuple):
    path: str
    code: bytes


def own_sources() -> dict[str, Source]:
    """The imported modules that are not installed, and the rest of their packages, by name."""
    files: dict[str, Path] = {}
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        if isinstance(file, str) and name not in files and _is_own(name, Path(file)):
            files.update(_with_submodules(name, Path(file).absolute()))
    return {name: Source(str(file), file.read_bytes()) for name, file in files.items()}


def _is_own(name: str, file: Path) -> bool:
    # What the script itself defines is pickled by value.
    if name.partition(".")[0] in {"outrider", "__main__", "__mp_main__", *sys.stdlib_module_names}:
        return False
    if _LIBRARY_FOLDERS.intersection(file.parts) or file.suffix != ".py":
        return False
    return file.is_file() and not file.is_relative_to(sysconfig.get_path("stdlib"))


def _with_submodules(name: str, file: Path) -> Iterator[tuple[str, Path]]:
    yield name, file
    if file.stem == "__init__":
        for child in [*file.parent.glob("*.py"), *file.parent.glob("*/__init__.py")]:
            if child != file and child.is_file():
                word = child.parent.name if child.stem == "__init__" else child.stem
                yield from _with_submodules(f"{name}.{word}", child)


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.SourceLoader):
    """Modules keep the caller's `__file__`, so data beside them is found on a shared disk."""

    def __init__(self, sources: dict[str, Source]) -> None:
        self._sources, self._code = sources, dict(sources.values())

    def find_spec(self, fullname: str, path: object, target: object = None) -> ModuleSpec | None:
        return (
            importlib.util.spec_from_loader(fullname, self) if fullname in self._sources else None
        )

    def get_filename(self, fullname: str) -> str:
        return self._sources[fullname].path

    def get_data(self, path: str) -> bytes:
        return self._code[path] if path in self._code else Path(path).read_bytes()


class _Namespaces(importlib.abc.MetaPathFinder):
    """Stands in for the folders without an `__init__.py` that carried modules lie in."""

    def __init__(self, sources: dict[str, Source]) -> None:
        self._names = list(sources)

    def find_spec(self, fullname: str, path: object, target: object = None) -> ModuleSpec | None:
        holds = any(name.startswith(f"{fullname}.") for name in self._names)
        return ModuleSpec(fullname, None, is_package=True) if holds else None


def install(sources: dict[str, Source]) -> None:
    """Make the modules importable here, ahead of any copy that this machine has."""
    sys.meta_path[:] = [_Importer(sources), *sys.meta_path, _Namespaces(sources)]
