"""Scatter plots of single episodes, and the Mountain Car's hill."""

import math

import numpy as np

from outrider.analysis.figures.sheet import FAINT, INK, MUTED, Drawing, Sheet
from outrider.analysis.figures.styles import Palette
from outrider.analysis.metrics import column
from outrider.analysis.results import Result

MAX_DOTS = 6000
_POOLED = f"One dot an episode, with all seeds together; at most {MAX_DOTS:,} are drawn a panel."


def durations(results: list[Result], palette: Palette) -> Drawing | None:
    return _durations(results, palette, ("episodes", "episode"), "episode", "Training durations")


def greedy_durations(results: list[Result], palette: Palette) -> Drawing | None:
    return _durations(results, palette, ("tests", "episode"), "test episode", "Test durations")


def greedy_starts(results: list[Result], palette: Palette) -> Drawing | None:
    spaces = results[0].run.record.task.spaces
    start = f"start {(spaces.reals + spaces.categories)[0].label}"
    return _durations(results, palette, ("tests", "start"), start, "Test duration against start")


def _durations(
    results: list[Result], palette: Palette, against: tuple[str, str], label: str, title: str
) -> Drawing | None:
    """Episode lengths against a table's column, on common axes."""
    table, name = against
    dots = {
        result: np.column_stack([column(rows, name), column(rows, "length")])
        for result in results
        if len(rows := result.run.table(table))
    }
    if not dots:
        return None
    everything, sheet = np.concatenate(list(dots.values())), Sheet.for_panels(len(dots))
    for index, (result, own) in enumerate(dots.items()):
        style = palette.alone(result)
        axes = sheet.panel(index, style.name, label, "steps")
        axes.update_datalim([everything.min(0), everything.max(0)])
        x, y = np.random.default_rng(0).permutation(own)[:MAX_DOTS].T
        size, alpha = (2.6, 0.6) if len(x) < 1500 else (1.6, 0.35)
        axes.plot(x, y, "o", color=style.colour, ms=size, mew=0, alpha=alpha, rasterized=True)
        axes.grid(axis="y")
    return Drawing(sheet.figure, title, _POOLED)


def hill(results: list[Result], palette: Palette) -> Drawing | None:
    if "MountainCar" not in (results[0].run.record.task.id or results[0].entry.env):
        return None
    sheet = Sheet(1, 1, 2.4, width=6.5)
    axes = sheet.panel(0, "", "position", "height, sin(3 position)")
    ground, starts = np.linspace(-1.2, 0.6, 120), np.linspace(-0.6, -0.4, 20)
    axes.fill_between(ground, -1.3, np.sin(3 * ground), color=FAINT, linewidth=0)
    axes.plot(ground, np.sin(3 * ground), color=INK)
    axes.plot(starts, np.sin(3 * starts), color="#0072b2", linewidth=4)
    axes.text(-0.5, -1.2, "start", ha="center", color="#0072b2")
    valley, goal = -math.pi / 6, math.sin(3 * 0.5)
    axes.fill(valley + np.array([-6, 6, 6, 3, 2, -3, -4, -6]) / 100, _CAR_OUTLINE, color=MUTED)
    axes.plot(valley + np.array([-0.035, 0.035]), [-0.9, -0.9], "o", color=INK, markersize=6)
    axes.plot([0.5, 0.5], [goal, goal + 0.45], color=INK, linewidth=1)
    axes.fill([0.5, 0.58, 0.5], goal + np.array([0.45, 0.36, 0.27]), color="#d55e00")
    axes.text(0.48, goal + 0.32, "goal", ha="right", color="#d55e00")
    axes.set(xlim=(-1.2, 0.6), ylim=(-1.3, 1.55))
    caption = (
        "The car starts at rest between -0.6 and -0.4, and must reach 0.5. Its engine is too weak "
        "to climb straight there, and every step pays -1, so nothing points the way."
    )
    return Drawing(sheet.figure, "The Mountain Car", caption)


_CAR_OUTLINE = (-0.88, -0.88, -0.77, -0.75, -0.65, -0.65, -0.75, -0.76)
