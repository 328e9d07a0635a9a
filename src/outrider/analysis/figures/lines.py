"""Curves of many entries, a few to a row so that their bands stay apart."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from outrider.analysis.curves import Curve
from outrider.analysis.figures.sheet import (
    FAINT,
    WIDTH,
    Drawing,
    Sheet,
    legend_height,
    logarithmic,
)
from outrider.analysis.figures.styles import Palette
from outrider.analysis.results import Result

LINES_IN_A_ROW = 5
SHARES = (-0.03, 1.03)
"""The limits of an axis from 0 to 1."""


class Panel(NamedTuple):
    title: str
    x: str
    curve: Callable[[Result], Curve | None]
    threshold: float | None = None
    log: bool = False
    limits: tuple[float, float] | None = None


def line_figure(
    results: list[Result], palette: Palette, panels: Sequence[Panel], title: str, caption: str
) -> Drawing | None:
    """Panels and entries without a curve are left out."""
    traced = {panel: {result: panel.curve(result) for result in results} for panel in panels}
    curves = {panel: {r: c for r, c in found.items() if c} for panel, found in traced.items()}
    curves = {panel: found for panel, found in curves.items() if found}
    drawn = [result for result in results if any(result in found for found in curves.values())]
    if not drawn:
        return None
    size = math.ceil(len(drawn) / math.ceil(len(drawn) / LINES_IN_A_ROW))
    rows = [drawn[start : start + size] for start in range(0, len(drawn), size)]
    styles = [palette.of(row) for row in rows]
    width = WIDTH if len(curves) > 1 else 6.5
    header = max(legend_height([style.name for style in row], width) for row in styles)
    sheet = Sheet(len(rows), len(curves), 2.1, width=width, header=header)
    for row, (members, row_styles) in enumerate(zip(rows, styles, strict=True)):
        sheet.legend(row, [s.handle() for s in row_styles], [s.name for s in row_styles])
        for column, (panel, found) in enumerate(curves.items()):
            axes = sheet.panel(row * len(curves) + column, panel.title, panel.x)
            _backdrop(axes, panel, list(found.values()), grey_lines=len(rows) > 1)
            for result, style in zip(members, row_styles, strict=True):
                if result in found:
                    style.draw(axes, found[result])
            if panel.limits:
                axes.set_ylim(*panel.limits)
            if panel.log:
                logarithmic(axes, "y")
    note = " Grey lines are the entries of the other rows." if len(rows) > 1 else ""
    return Drawing(sheet.figure, title, caption + note)


def _backdrop(axes: Axes, panel: Panel, curves: list[Curve], grey_lines: bool) -> None:
    """What a panel shows in every row, so that the rows share their limits."""
    axes.grid(axis="y")
    for curve in curves:
        for bound in (curve.y.low, curve.y.high):
            axes.update_datalim(np.column_stack(np.broadcast_arrays(curve.x, bound)))
    if grey_lines:
        x = np.concatenate([np.append(curve.x, np.nan) for curve in curves])
        y = np.concatenate([np.append(curve.y.value, np.nan) for curve in curves])
        axes.plot(x, y, color=FAINT, linewidth=0.8, zorder=0.9)
    if panel.threshold is not None:
        axes.axhline(panel.threshold, color="#444444", linewidth=0.7, linestyle=(0, (1, 2)))
