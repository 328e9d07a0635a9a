"""The file that the picker edits. Whatever could stop it being saved is refused at once."""

import itertools
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from outrider.cli.picker.board import Board
from outrider.core.errors import InputError
from outrider.runs.files import write_atomically
from outrider.shaping.dimensions import every_dimension, numbered
from outrider.shaping.subgoal_file import Row, as_csv, read_subgoals


class SubgoalFile:
    def __init__(self, path: Path, board: Board) -> None:
        self._path, self._board = path.expanduser(), board
        _check_writable(self._path)
        try:
            self.rows = self._read() if self._path.exists() else []
        except InputError as error:
            raise InputError(
                f"{path} exists and cannot be edited here, so choose another --out. {error}"
            ) from None

    def text(self, rows: Sequence[Row]) -> str:
        # Whole numbers are written alike, whether they were clicked or read.
        plain = [tuple(x if x is None or x % 1 else int(x) for x in row) for row in rows]
        return as_csv([self._heading(number) for number in self._board.dimensions], plain)

    def save(self, rows: list[Row]) -> Path | None:
        """Return where the earlier file is kept, if it held more than was loaded, such as notes."""
        path = self._path.resolve()
        try:
            if rows == self.rows and path.exists():
                return None
            copy = None
            if path.exists() and (earlier := path.read_bytes()) != self.text(self.rows).encode():
                copies = (path.with_name(f"{path.name}.{n}.bak") for n in itertools.count(1))
                copy = next(other for other in copies if not other.exists())
                write_atomically(copy, earlier)
            write_atomically(path, self.text(rows).encode())
        except OSError as error:
            raise InputError(
                f"{path} cannot be written: {error.strerror}. It was to hold:\n{self.text(rows)}"
            ) from None
        return copy

    def _heading(self, number: int) -> str:
        """The dimension's label, or its number where the label would be misread."""
        labels = [axis.label.casefold() for axis in every_dimension(self._board.spaces)]
        plain = labels[number].isprintable() and ";" not in labels[number]
        return labels[number] if plain and labels.count(labels[number]) == 1 else str(number)

    def _read(self) -> list[Row]:
        board, table = self._board, read_subgoals(self._path)
        series, *others = table.series
        if others:
            raise InputError(f"It holds {len(table.series)} series, and a window edits one.")
        numbers = numbered(board.spaces, table.dimensions)
        if set(numbers) != set(board.dimensions):
            shown = ", ".join(map(self._heading, board.dimensions))
            raise InputError(f"Its dimensions are {', '.join(table.dimensions)}, not {shown}.")
        order = [*map(numbers.index, board.dimensions), -1]
        rows = [tuple(row[index] for index in order) for row in series]
        board.regions(rows, table.places[0])
        return rows


def _check_writable(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder; --out names a file.")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"{path} cannot be written: it is read-only.")
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{path} cannot be written in {folder}: {error.strerror}.") from None
