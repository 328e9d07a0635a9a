"""Drawings of goal tasks: the goals reached, the waypoints aimed at, and the planners' graphs."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from outrider.analysis import goals
from outrider.analysis.curves import Curve, by_clock
from outrider.analysis.figures.lines import SHARES, Panel, line_figure
from outrider.analysis.figures.plane import Plane
from outrider.analysis.figures.sheet import INK, WIDTH, Drawing, Sheet, legend_height
from outrider.analysis.figures.state_space import TYPICAL, having, landmarks_key, plane_over
from outrider.analysis.figures.styles import Palette
from outrider.analysis.intervals import mean_and_range
from outrider.analysis.metrics import column, map_points
from outrider.analysis.results import Result
from outrider.envs.goals.maze import SUCCESS_CELLS

TIMES = 4
OPEN_BINS = 6
MAX_GOALS = 300

_BAD, _GOOD = "#d5301e", "#0072b2"
_MARKS: dict[str, dict[str, Any]] = {
    "untried": {"marker": "o", "color": "#59626c", "mfc": "white", "mew": 0.5},
    "tried, not reached": {"marker": "^", "color": "#e69f00", "mew": 0.5},
    "reached": {"marker": "o", "color": _GOOD, "mew": 0},
    "blocked": {"marker": "x", "color": _BAD, "mew": 1.0},
    "landmark": {"marker": "D", "color": INK, "mew": 0},
    "possible": {"marker": "o", "color": _GOOD, "mew": 0, "alpha": 0.5},
    "impossible": {"marker": "x", "color": _BAD, "mew": 0.7},
    "success": {"marker": "o", "color": INK, "mfc": "white", "mew": 0.4},
    "failure": {"marker": "x", "color": _BAD, "mew": 0.7},
}


def reach(results: list[Result], palette: Palette) -> Drawing | None:
    tables = {result: result.run.table("reach") for result in having(results, "reach")}
    if not tables:
        return None
    plane, columns = plane_over(tables, "goal_"), min(len(tables), 3)
    size = {"width": min(WIDTH, 4.2 * columns), "right": 0.6, "gap": 1.15}
    sheet = Sheet(math.ceil(len(tables) / columns), columns, 2.2, **size)
    for index, (result, table) in enumerate(tables.items()):
        points, success = map_points(table, "goal_"), column(table, "success")
        axes = plane.panel(sheet, index, f"{palette.alone(result).name}: {success.mean():.0%}")
        box, rates = reach_rates(result, plane)
        sheet.colour_bar(axes, box.image(axes, rates, cmap="YlGnBu", vmin=0, vmax=1))
        shown = np.arange(len(points)) % math.ceil(len(points) / MAX_GOALS) == 0
        _mark(axes, points[shown & (success > 0)], "success", 2.4)
        _mark(axes, points[shown & (success == 0)], "failure", 2.4)
    caption = (
        "The final policy's success rate on uniform goals in each part of the map, all seeds "
        f"together; parts without a goal are blank. Up to {MAX_GOALS} of the goals are marked: "
        "dots for successes, and crosses for failures."
    )
    return Drawing(sheet.figure, "Where the policy can go", caption + landmarks_key(plane))


def reach_rates(result: Result, plane: Plane) -> tuple[Plane, np.ndarray]:
    """The part of the plane that goals lie in, and rates as [x, y]: in a maze, one a cell."""
    table, goal = result.run.table("reach"), result.run.record.task.spaces.goal
    bins = [OPEN_BINS, OPEN_BINS]
    if plane.scenery and goal:
        cell = plane.scenery.goals[0].radius / SUCCESS_CELLS
        plane = plane._replace(limits=list(zip(goal.low, goal.high, strict=True)))
        bins = [max(round((high - low) / cell), 1) for low, high in plane.limits]
    points = map_points(table, "goal_")
    counts, successes = (plane.histogram(points, x, bins) for x in (None, column(table, "success")))
    return plane, successes / np.where(counts > 0, counts, np.nan)


def impossible(results: list[Result], palette: Palette) -> Drawing | None:
    def curve(result: Result) -> Curve | None:
        seeds = goals.aims_by_seed(result.run)
        return by_clock([x.steps for x in seeds], [x.shares for x in seeds], mean_and_range)

    panel = Panel("Share of steps with an impossible waypoint", "steps", curve, limits=SHARES)
    caption = (
        f"{goals.IMPOSSIBLE} Each point samples the training steps since the one before. Lines are "
        "means over seeds, and bands run from the lowest seed to the highest."
    )
    shown = goals.aimed_in_a_maze(results)
    return line_figure(shown, palette, [panel], "Impossible waypoints", caption)


def impossible_maps(results: list[Result], palette: Palette) -> Drawing | None:
    tables = {x: x.typical_rows("aims") for x in having(goals.aimed_in_a_maze(results), "aims")}
    if not tables:
        return None
    plane = plane_over(tables)
    sheet = _sheet(math.ceil(len(tables) / 2), min(2 * len(tables), 4), ["possible", "impossible"])
    for index, (result, table) in enumerate(tables.items()):
        steps = np.unique(column(table, "step"))
        # The very first snapshot is often all warm-up.
        for place, step in enumerate(np.unique(steps[[len(steps) // 5, -1]]), 2 * index):
            aims = goals.at_step(table, step)
            ruled_out = goals.impossible(result.run, aims)
            title = f"{_moment(palette, result, step)}, {ruled_out.mean():.0%}"
            axes = plane.panel(sheet, place, title)
            points = np.clip(map_points(aims, "to_"), *np.transpose(plane.limits))
            _mark(axes, points[~ruled_out], "possible", 2.6)
            _mark(axes, points[ruled_out], "impossible", 3.2)
    caption = (
        f"The waypoints of {TYPICAL} at training steps sampled before an early evaluation and "
        "before the last, with the share that was impossible. Those off the map are drawn on its "
        "edge."
    )
    return Drawing(sheet.figure, "Where the robot was heading", caption + landmarks_key(plane))


def graphs(results: list[Result], palette: Palette) -> Drawing | None:
    tables = {result: result.typical_rows("waypoints") for result in having(results, "waypoints")}
    if not tables:
        return None
    steps = {result: _spread(np.unique(column(own, "step"))) for result, own in tables.items()}
    kinds = dict.fromkeys(kind for own in tables.values() for kind in node_kinds(own))
    plane, columns = plane_over(tables), max(map(len, steps.values()))
    # A grid reaches beyond the goals' box.
    extent = np.vstack([np.transpose(plane.limits), *map(map_points, tables.values())])
    plane = plane._replace(limits=list(zip(extent.min(0), extent.max(0), strict=True)))
    sheet = _sheet(len(tables), columns, list(kinds))
    for row, (result, own) in enumerate(tables.items()):
        for place, step in enumerate(steps[result], row * columns):
            axes = plane.panel(sheet, place, _moment(palette, result, step))
            _draw_nodes(axes, goals.at_step(own, step), goals.first_spacing(own))
    caption = (
        f"The planner's nodes through training, for {TYPICAL}. A grid's nodes shrink with their "
        "spacing, so the smaller marks are refined ones."
    )
    return Drawing(sheet.figure, "The planner's graph", caption + landmarks_key(plane))


def node_kinds(nodes: pd.DataFrame) -> dict[str, np.ndarray]:
    """Which rows of `waypoints` are of each kind."""
    if "spacing" not in nodes:
        return {"landmark": np.ones(len(nodes), bool)}
    reached, blocked, tried = (column(nodes, x) > 0 for x in ("reached", "blocked", "attempts"))
    return {
        "untried": ~tried & ~reached,
        "tried, not reached": tried & ~reached & ~blocked,
        "reached": reached,
        "blocked": blocked,
    }


def _draw_nodes(axes: Axes, nodes: pd.DataFrame, first_spacing: float) -> None:
    points, spacings = map_points(nodes), column(nodes, "spacing")
    # In points. Marks of the first spacing stay clear of their neighbours.
    pitch = 72 * axes.bbox.width / axes.figure.dpi * first_spacing / np.ptp(axes.get_xlim())
    sizes = np.clip(0.55 * pitch, 2, 5) * (spacings / first_spacing) ** 0.7
    sizes = np.nan_to_num(sizes, nan=2.2)
    for kind, chosen in node_kinds(nodes).items():
        for size in np.unique(sizes[chosen]):
            _mark(axes, points[chosen & (sizes == size)], kind, size)


def _mark(axes: Axes, points: np.ndarray, kind: str, size: float) -> None:
    look = _MARKS[kind] | {"mew": _MARKS[kind]["mew"] * min(size / 3, 1)}
    x, y = np.unique(points, axis=0).T
    axes.plot(x, y, linestyle="none", ms=size, clip_on=False, label=kind, **look)


def _sheet(rows: int, columns: int, kinds: list[str]) -> Sheet:
    """With a legend of these kinds of mark."""
    width = max(WIDTH * columns / TIMES, 5.5)
    sheet = Sheet(rows, columns, 2.1, width=width, gap=0.0, top=legend_height(kinds, width))
    handles: list[Artist] = [Line2D([], [], linestyle="none", ms=5, **_MARKS[x]) for x in kinds]
    sheet.legend(0, handles, kinds)
    return sheet


def _spread(steps: np.ndarray) -> np.ndarray:
    return np.unique(steps[np.linspace(0, len(steps) - 1, TIMES).round().astype(int)])


def _moment(palette: Palette, result: Result, step: float) -> str:
    return f"{palette.alone(result).name}: step {step:,.0f}"
