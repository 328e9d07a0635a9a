"""Writing files so that a crash leaves the old one or the new one, and reading them back."""

import contextlib
import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import filelock
import msgspec

from outrider.core.errors import InputError
from outrider.runs.record import FORMAT

T = TypeVar("T")

_WINDOWS_DEVICES = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)$")


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, record: msgspec.Struct) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(record)) + b"\n")


class _Versioned(msgspec.Struct):
    format: int


def read_json(path: Path, kind: type[T]) -> T:
    with readable(path):
        content = path.read_bytes()
        version = msgspec.json.decode(content, type=_Versioned).format
        if version > FORMAT:
            raise InputError(f"{path} has format {version}, which needs a newer Outrider.")
        return msgspec.json.decode(content, type=kind)


@contextlib.contextmanager
def readable(path: Path) -> Iterator[None]:
    """Name the file in whatever error its reader raises."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{path} is missing or damaged: {error}") from error


def check_free(folder: Path, marker: str) -> None:
    """Refuse a folder that holds something, unless `marker` shows that it is ours."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder.")
    if not (folder / marker).exists() and any(folder.glob("[!.]*")):
        raise InputError(f"{folder} already holds something else. Choose another folder.")


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other processes out of a folder. The system frees the lock if this one dies."""
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"Another process is writing to {folder}.") from None
    with lock:
        yield


def slug(name: str, salt: str = "") -> str:
    """A file name for any text. Where it loses something, or has a `salt`, a digest follows."""
    safe = re.sub(r"[^A-Za-z0-9+_-]+", "_", name).lstrip("-")[:60]
    if safe and safe == name and not salt and not _WINDOWS_DEVICES.match(safe):
        return safe
    return f"{safe}_{hashlib.sha256(f'{name}/{salt}'.encode()).hexdigest()[:10]}"
