"""Subgoals as a CSV file: a header, and then a row for each subgoal in order."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from outrider.core.errors import InputError
from outrider.core.text_files import Line, read_lines

Row = tuple[float | None, ...]
"""A subgoal's coordinates, and then its radius or None."""

# Every other column is a dimension, unless it holds remarks.
_ROLES = {
    **dict.fromkeys(("radius", "rad", "r"), "radius"),
    **dict.fromkeys(("series", "user_id", "user", "participant"), "series"),
    **dict.fromkeys(("id", "name", "note", "comment", ""), None),
    "order": "order",
    "task_id": "task",
}


class Table(NamedTuple):
    dimensions: tuple[str, ...]
    series: tuple[tuple[Row, ...], ...]
    places: tuple[tuple[str, ...], ...]
    """Where in the file each subgoal stands."""


def read_subgoals(path: Path) -> Table:
    lines = read_lines(path)
    if lines and lines[0].text.lower().startswith("sep="):  # as Excel writes and reads
        del lines[0]
    if len(lines) < 2:
        raise InputError(f"{path} needs a header such as x,y,radius, and a row for each subgoal.")
    header, *rows = lines
    if not re.search(r"\d", rows[0].text):
        raise rows[0].error("this row has no number. The header must be the first line, alone.")
    delimiter = next((mark for mark in ";\t," if mark in header.text), " ")
    columns = _without_remarks(_columns(header, delimiter), [_cells(x, delimiter) for x in rows])
    dimensions = tuple(sorted(filter(None, set(columns) - set(_ROLES.values()))))
    if not dimensions:
        raise header.error("no column holds a coordinate, such as x or y.")
    records = [(line, _record(line, delimiter, columns)) for line in rows]
    groups: dict[str, list[tuple[Line, dict[str, str]]]] = {}
    for line, record in records:
        if record.get("task") != records[0][1].get("task"):
            raise line.error("this row has another task_id than the first. Keep one task's rows.")
        groups.setdefault(record.get("series", "").casefold(), []).append((line, record))
    ordered = [_in_order(group) for group in groups.values()]
    return Table(
        dimensions,
        tuple(tuple(_row(*entry, dimensions) for entry in group) for group in ordered),
        tuple(tuple(line.place for line, _ in group) for group in ordered),
    )


def as_csv(dimensions: Sequence[str], rows: Sequence[Row]) -> str:
    """One series, as `read_subgoals` reads it."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([[*dimensions, "radius"], *rows])
    return text.getvalue()


def _cells(line: Line, delimiter: str) -> list[str]:
    text = line.text.strip() if delimiter == " " else line.text
    try:
        (cells,) = csv.reader([text], delimiter=delimiter, skipinitialspace=True)
    except csv.Error as error:
        raise line.error(f"{error}.") from None
    return [cell.strip() for cell in cells]


def _columns(header: Line, delimiter: str) -> list[str | None]:
    names = [cell.casefold() for cell in _cells(header, delimiter)]
    while names and not names[-1]:
        names.pop()
    if all(name.lstrip("+-.")[:1].isdigit() for name in names if name):
        raise header.error("the header is missing. Name the columns, as in x,y,radius.")
    columns = [_ROLES.get(re.sub("[ -]", "_", name), name) for name in names]
    for column in filter(None, columns):
        if columns.count(column) > 1:
            raise header.error(f"two columns give the {column}.")
    return columns


def _without_remarks(columns: list[str | None], rows: list[list[str]]) -> list[str | None]:
    """A column of words alone is no dimension."""
    texts = ["".join(cell for row in rows for cell in row[n : n + 1]) for n in range(len(columns))]
    return [
        column if column in (*_ROLES.values(), "x", "y") or not _is_words(text) else None
        for column, text in zip(columns, texts, strict=True)
    ]


def _is_words(text: str) -> bool:
    return bool(text) and not re.search(r"\d", text)


def _record(line: Line, delimiter: str, columns: list[str | None]) -> dict[str, str]:
    cells = _cells(line, delimiter)
    if any(cells[len(columns) :]) or set(columns[len(cells) :]) - {None}:
        hint = " With decimal commas, separate by semicolons." if delimiter == "," else ""
        raise line.error(f"it has {len(cells)} values, and the header {len(columns)}.{hint}")
    record = {column: cell for column, cell in zip(columns, cells, strict=False) if column}
    for column, cell in record.items():
        if not cell and column != "radius":
            raise line.error(f"the {column} is empty, and every row must be a subgoal.")
    return record


def _in_order(group: list[tuple[Line, dict[str, str]]]) -> list[tuple[Line, dict[str, str]]]:
    by_order = {}
    for position, (line, record) in enumerate(group):
        order = line.number(record["order"]) if "order" in record else position
        if order in by_order:
            raise line.error(f"its series already has a subgoal of order {order:g}.")
        by_order[order] = line, record
    return [by_order[order] for order in sorted(by_order)]


def _row(line: Line, record: dict[str, str], dimensions: tuple[str, ...]) -> Row:
    radius = line.number(record["radius"]) if record.get("radius") else None
    return *(line.number(record[dimension]) for dimension in dimensions), radius
