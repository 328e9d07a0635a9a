"""Scores and cost against the settings that an experiment varied."""

import math

import numpy as np
from matplotlib.axes import Axes

from outrider.analysis import rankings
from outrider.analysis.figures.sheet import (
    CHARACTER,
    Drawing,
    Sheet,
    legend_height,
    logarithmic,
    shortened,
)
from outrider.analysis.figures.styles import Palette, Style
from outrider.analysis.results import Result
from outrider.analysis.sweeps import Sweep, sweeps

_PANELS = {
    "score": "Final score",
    "evaluation_return": "Mean evaluation return",
    "training_seconds": "Training seconds per seed",
    "sampled_return": "Final sampled return",
    "sampled_evaluation_return": "Mean sampled return",
}
_COLUMNS = 3
"""So each sampled panel goes under its greedy one."""
_MAX_LABELS = 12


def ablation(results: list[Result], palette: Palette) -> Drawing | None:
    found = list(map(_legible, sweeps(results)))
    shown = [name for name in _PANELS if any(np.isfinite(r.row[name]) for r in results)]
    if not found or not shown:
        return None
    plain = [result for result in results if not result.entry.varied and result.run.seeds]
    baselines = [(result.entry.method, {}) for result in plain]
    styles = [palette.styles([line[:2] for line in sweep.lines] + baselines) for sweep in found]
    header = max(legend_height([style.name for style in row]) for row in styles)
    columns, rows_each = min(len(shown), _COLUMNS), math.ceil(len(shown) / _COLUMNS)
    sheet = Sheet(rows_each * len(found), columns, header=header)
    for index, (sweep, row_styles) in enumerate(zip(found, styles, strict=True)):
        top = index * rows_each
        for row in range(top, top + rows_each):
            sheet.legend(row, [s.handle() for s in row_styles], [s.name for s in row_styles])
        for place, metric in enumerate(shown, top * columns):
            axes = sheet.panel(place, _PANELS[metric], ", ".join(sweep.paths))
            _draw_sweep(axes, sweep, row_styles, metric)
            _label_levels(axes, sweep, sheet.panel_width)
            for result, style in zip(plain, row_styles[len(sweep.lines) :], strict=True):
                if np.isfinite(level := result.row[metric]):
                    axes.axhline(level, color=style.colour, linestyle=style.dashes, linewidth=1)
            if metric == "training_seconds":
                axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    caption = (
        "Interquartile means with 95% intervals, and the mean cost, against each varied setting. "
        "The score is the final greedy return, the final success rate on a goal task, or the final "
        "training return without evaluations."
    )
    level_lines = " Level lines are the entries that vary nothing." if plain else ""
    return Drawing(sheet.figure, "Sensitivity to settings", caption + level_lines)


def _legible(sweep: Sweep) -> Sweep:
    """Of too many lines, those that hold a featured entry."""
    if len(sweep.lines) <= rankings.MAX_DRAWN:
        return sweep
    kept = set(rankings.featured([x for line in sweep.lines for x in line.points.values()]))
    return sweep._replace(lines=[x for x in sweep.lines if kept.intersection(x.points.values())])


def _draw_sweep(axes: Axes, sweep: Sweep, styles: list[Style], metric: str) -> None:
    positions, log = sweep.axis()
    scaled = np.log(positions) if log else positions
    # Lines stand a little apart, so that their bars do not hide one another.
    nudge = min(0.02 * np.ptp(scaled), 0.5 * np.diff(scaled).min() / len(sweep.lines))
    for index, (line, style) in enumerate(zip(sweep.lines, styles, strict=False)):
        levels = sorted(line.points)
        x = scaled[levels] + nudge * (index - (len(sweep.lines) - 1) / 2)
        x = np.exp(x) if log else x
        value, low, high = np.array([line.points[level].estimate(metric) for level in levels]).T
        dashes = style.dashes if sweep.ordered else "none"
        axes.plot(x, value, color=style.colour, linestyle=dashes, marker="o", markersize=4)
        known = np.isfinite(low)
        axes.vlines(x[known], low[known], high[known], style.colour, linewidth=1, alpha=0.7)
    axes.margins(x=0.1)
    axes.grid(axis="y")


def _label_levels(axes: Axes, sweep: Sweep, width: float) -> None:
    positions, log = sweep.axis()
    if log:
        logarithmic(axes, "x")
    shown = slice(None, None, math.ceil(len(positions) / _MAX_LABELS))
    positions, labels = positions[shown], [", ".join(map(str, x)) for x in sweep.levels[shown]]
    room = width / len(labels) / CHARACTER
    crowded = max(map(len, labels)) > room
    size = 6.5 if crowded else 8
    axes.set_xticks(positions, [shortened(label, max(int(1.5 * room), 8)) for label in labels])
    axes.tick_params(axis="x", labelsize=size, labelrotation=15 * crowded, pad=1 if crowded else 3)
