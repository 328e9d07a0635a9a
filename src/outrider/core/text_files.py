"""Small text files that users write by hand or save from a spreadsheet."""

import math
import re
from pathlib import Path
from typing import NamedTuple

from outrider.core.errors import InputError

MAX_BYTES = 2**20
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)


class Line(NamedTuple):
    place: str
    """The file and the line's number, for messages."""
    text: str

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {cause}")

    def number(self, word: str) -> float:
        """A finite number, written with a decimal point or comma."""
        plain = word.replace(",", ".").replace("\N{MINUS SIGN}", "-")
        if not _NUMBER.fullmatch(plain) or not math.isfinite(float(plain)):
            raise self.error(f"{word[:40]!r} is not a number.")
        return float(plain)


def read_lines(path: Path) -> list[Line]:
    """The lines that are neither blank nor comments."""
    path = path.expanduser()
    if not path.is_file():
        raise InputError(f"There is no file at {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} has more than the {MAX_BYTES:,} bytes that are allowed.")
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8. Save it as UTF-8.") from None
    return [
        Line(f"{path}, line {number}", line)
        for number, line in enumerate(text.split("\n"), 1)
        if line.replace(",", "").replace(";", "").strip() and not line.lstrip().startswith("#")
    ]
