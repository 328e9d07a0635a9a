"""Mazes written as text: `#` wall, `.` free, `o` start, `g` goal, from the lowest row up."""

from collections import deque
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from outrider.core.errors import InputError

MAX_SIDE = 100
MAX_CHARACTERS = 1_000_000

Cell = tuple[int, int]
"""A row and a column."""


class TextMap(NamedTuple):
    start: Cell
    goals: tuple[Cell, ...]
    moves: Int[np.ndarray, "rows columns"]
    """The fewest moves from the start to each cell, or -1 where there is no way."""


def read_map(path: Path) -> TextMap:
    try:
        if not path.is_file():
            raise InputError(f"There is no maze file {path}.")
        if path.stat().st_size > MAX_CHARACTERS:
            raise InputError(f"The maze file {path} is over the limit of {MAX_CHARACTERS:,} bytes.")
        text = path.read_text("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read the maze file {path} as UTF-8 text: {error}.") from None
    return parse_map(text, f"The maze file {path}")


def parse_map(text: str, source: str = "The maze") -> TextMap:
    first, rows = _rows(text, source)
    cells = np.array([list(row) for row in rows])
    starts, goals = ([(r, c) for r, c in np.argwhere(cells == mark).tolist()] for mark in "og")
    if not starts:
        raise InputError(f"{source} has no start. Mark one cell with 'o'.")
    if len(starts) > 1:
        raise InputError(f"{source}, line {first + starts[1][0]}: a second start 'o'. Keep one.")
    if not goals:
        raise InputError(f"{source} has no goal. Mark at least one cell with 'g'.")
    moves = _moves(cells != "#", starts[0])
    for row, column in goals:
        if moves[row, column] < 0:
            raise InputError(
                f"{source}, line {first + row}: the goal in cell {column + 1} "
                "cannot be reached from the start."
            )
    return TextMap(starts[0], tuple(goals), moves)


def _rows(text: str, source: str) -> tuple[int, list[str]]:
    """The number of the map's first line, and its rows, all valid and of one length."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{source} is over the limit of {MAX_CHARACTERS:,} characters.")
    lines = [line.strip() for line in text.removeprefix("\ufeff").splitlines()]
    filled = [index for index, line in enumerate(lines) if line]
    if not filled:
        raise InputError(f"{source} is empty.")
    first, rows = filled[0] + 1, lines[filled[0] : filled[-1] + 1]
    if max(len(rows), *map(len, rows)) > MAX_SIDE:
        raise InputError(f"{source} is over the limit of {MAX_SIDE} cells a side.")
    for line, row in enumerate(rows, first):
        if strange := [mark for mark in row if mark not in "#.oOgG"]:
            raise InputError(
                f"{source}, line {line}: unknown character {strange[0]!r}. "
                "Use '#' for a wall, '.' for free space, 'o' for the start and 'g' for a goal."
            )
        if len(row) != len(rows[0]):
            raise InputError(
                f"{source}, line {line}: {len(row)} cells, where line {first} has {len(rows[0])}."
            )
    return first, [row.lower() for row in rows]


def _moves(free: np.ndarray, start: Cell) -> np.ndarray:
    unseen = {(row, column) for row, column in np.argwhere(free).tolist()} - {start}
    moves, queue = np.full(free.shape, -1), deque([start])
    moves[start] = 0
    while queue:
        row, column = queue.popleft()
        for cell in unseen & {
            (row - 1, column),
            (row + 1, column),
            (row, column - 1),
            (row, column + 1),
        }:
            unseen.remove(cell)
            moves[cell] = moves[row, column] + 1
            queue.append(cell)
    return moves
