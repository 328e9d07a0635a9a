"""Keeping users' text as text in each format. The page's template does its own escaping."""

import re
from typing import Any

import pandas as pd

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # In braces, since a bracket or a star that opens a row would be read as part of the last \\.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\N{EN DASH}": "--",
        "\N{INFINITY}": r"$\infty$",
    }
)


def printable(text: str) -> str:
    """Without the characters that XML forbids."""
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def latex(text: str) -> str:
    return " ".join(_UNPRINTABLE.sub(" ", text).split()).translate(_LATEX)


def csv(table: pd.DataFrame) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe first."""

    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    return printable(table.map(inert).to_csv(index=False, lineterminator="\r\n")).encode()
