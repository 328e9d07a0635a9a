"""Scores with their intervals, and comparisons across environments."""

import numpy as np
from matplotlib.axes import Axes

from outrider.analysis import rankings
from outrider.analysis.columns import all_goal_tasks
from outrider.analysis.curves import Curve
from outrider.analysis.families import Family, normalised_curve
from outrider.analysis.figures.lines import Panel, line_figure
from outrider.analysis.figures.sheet import CHARACTER, MUTED, WIDTH, Drawing, Sheet, shortened
from outrider.analysis.figures.styles import Palette, Style
from outrider.analysis.intervals import Estimate
from outrider.analysis.metrics import Mode, budget_clock
from outrider.analysis.results import Result, by_env
from outrider.analysis.wording import NEVER, plural

_ROW_HEIGHT = 0.24
_METRICS = {
    "greedy_success": "Final success rate",
    "greedy_return": "Final greedy return",
    "evaluation_return": "Mean evaluation return",
    "final_return": "Final training return",
    "first_success": "Steps to first success",
}


def intervals(results: list[Result], palette: Palette) -> Drawing | None:
    shown = [name for name in _METRICS if any(np.isfinite(r.metrics[name]).any() for r in results)]
    if all_goal_tasks([result.row for result in results]):
        shown = [name for name in shown if name != "first_success"]
    if not shown:
        return None
    styles = [palette.alone(result) for result in results]
    sheet = _sheet(styles, len(shown), WIDTH)
    for index, metric in enumerate(shown):
        axes = sheet.panel(index, _METRICS[metric])
        seeds = [result.metrics[metric] for result in results]
        rows = np.repeat(np.arange(len(seeds)), list(map(len, seeds)))
        ticks = rows[:, None] + [0.2, 0.4, np.nan]
        axes.plot(np.concatenate(seeds).repeat(3), ticks.ravel(), color=MUTED, linewidth=0.6)
        _bars(axes, [result.estimate(metric) for result in results], styles, named=index == 0)
    caption = (
        "Dots are interquartile means, bars their 95% intervals, and grey ticks single seeds. A "
        "bar that runs off the right has no upper end, because some seeds never succeeded."
    )
    return Drawing(sheet.figure, "Scores with intervals", caption)


def improvement(results: list[Result], palette: Palette) -> Drawing | None:
    contenders = list(rankings.contenders(results).values())
    if len(contenders) < 2:
        return None
    first, *others = map(rankings.scores_of, contenders)
    reference, *styles = (palette.alone(entries[0]) for entries in contenders)
    sheet = _sheet(styles, 1, 7.5)
    axes = sheet.panel(0, f"Probability that {reference.name} beats each")
    axes.set_xlim(-0.02, 1.02)
    axes.axvline(0.5, color=MUTED, linewidth=0.7)
    _bars(axes, [rankings.probability_of_improvement(first, other) for other in others], styles)
    caption = (
        f"The chance that a seed of {contenders[0][0].entry.label} scores above a seed of the "
        f"other entry, averaged over {plural(len(first), 'environment')}, with 95% stratified "
        "bootstrap intervals. Ties count half. An interval that spans 0.5 is inconclusive."
    )
    return Drawing(sheet.figure, "Probability of improvement", caption + _left_out(results))


def profiles(results: list[Result], palette: Palette) -> Drawing | None:
    contenders = list(rankings.contenders(results).values())
    if len(contenders) < 2:
        return None
    scores = rankings.normalised([rankings.scores_of(entries) for entries in contenders])
    curves = {
        entries[0]: rankings.performance_profile(own)
        for entries, own in zip(contenders, scores, strict=True)
    }
    panel = Panel("Share of seeds that score at least τ", "normalised score τ", curves.get)
    caption = (
        f"Over {plural(len(by_env(results)), 'environment')}, with 95% stratified bootstrap "
        "intervals; higher is better. In each environment, scores are normalised so that the worst "
        "seed of these entries is 0 and the best is 1."
    )
    title = "Performance profiles"
    return line_figure(list(curves), palette, [panel], title, caption + _left_out(results))


def normalised(results: list[Result], palette: Palette) -> Drawing | None:
    family = Family.of(results)
    lines = {entries[0]: entries for entries in family.entries.values()}
    clock = budget_clock(*(result.run for entries in lines.values() for result in entries))

    def panel(mode: Mode) -> Panel:
        def curve(first: Result) -> Curve | None:
            return normalised_curve(lines[first], clock, mode)

        return Panel(f"Normalised {mode} return", f"{clock}s", curve, threshold=1.0)

    caption = f"{family.caption} The thin dotted line is the optimum."
    panels = [panel("greedy"), panel("sampled")]
    return line_figure(list(lines), palette, panels, "Normalised learning curves", caption)


def _left_out(results: list[Result]) -> str:
    return rankings.left_out(results, rankings.contenders(results))


def _sheet(styles: list[Style], columns: int, width: float) -> Sheet:
    names = CHARACTER * max(len(shortened(style.name)) for style in styles) + 0.2
    return Sheet(1, columns, _ROW_HEIGHT * (len(styles) + 0.4), width=width, left=names, gap=0.2)


def _bars(axes: Axes, estimates: list[Estimate], styles: list[Style], named: bool = True) -> None:
    """One row for each estimate, from the top down."""
    values, lows, highs = np.array(estimates, float).T
    rows, colours = np.arange(len(styles)), [style.colour for style in styles]
    axes.scatter(values, rows, 26, colours, edgecolors="white", linewidths=0.6, zorder=3)
    margin = 0.03 * np.ptp(axes.get_xlim())
    left, right = axes.set_xlim(*np.add(axes.get_xlim(), [-margin, margin]))
    bounded = np.flatnonzero(np.isfinite(values) & np.isfinite(lows))
    ends = np.maximum(lows[bounded], left), np.minimum(highs[bounded], right)
    axes.hlines(bounded, *ends, [colours[row] for row in bounded], linewidth=4, alpha=0.55)
    for row in np.flatnonzero(np.isinf(values)):
        axes.text(right, float(row), NEVER, ha="right", va="center", color=MUTED, fontsize=7.5)
    axes.set_ylim(len(styles) - 0.3, -0.7)
    axes.set_yticks(rows if named else [], [shortened(s.name) for s in styles] if named else [])
    axes.tick_params(axis="y", labelcolor=axes.title.get_color())
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
