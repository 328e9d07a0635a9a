"""Drawings over the state space: the explored graph, heatmaps and snapshots of values."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LogNorm

from outrider.analysis.figures.sheet import Drawing, Sheet, number_ticks
from outrider.analysis.figures.styles import Palette
from outrider.analysis.metrics import column
from outrider.analysis.results import Result
from outrider.core.spaces import Category, Real, Spaces

HEATMAP_BINS = 30
MAX_EDGES = 2000
_DENSE = 600
_ENDS = ("source", "target")
_TYPICAL = "the seed with the median score"


class Plane(NamedTuple):
    """The two axes of the state space that are drawn, and how far each runs."""

    axes: list[Real | Category]
    limits: list[tuple[float, float]]

    @classmethod
    def around(cls, spaces: Spaces, tables: list[pd.DataFrame]) -> "Plane":
        """Bounded axes are drawn whole, and others as far as the tables' points reach."""
        lone = len(spaces.axes) == 1
        axes = (
            [spaces.axes[0], Category("", 1)]
            if lone
            else [*map(spaces.axes.__getitem__, spaces.map_axes)]
        )
        points = np.concatenate([_points(table) for table in tables])
        return cls(axes, [_limits(axis, along) for axis, along in zip(axes, points.T, strict=True)])

    def panel(self, sheet: Sheet, index: int, title: str) -> Axes:
        across, up = self.axes
        panel = sheet.panel(index, title, across.label, up.label)
        panel.set_xlim(*self.limits[0])
        panel.set_ylim(*sorted(self.limits[1], reverse=up.label == "row"))
        panel.spines[:].set_visible(True)
        for axis, ticks in ((across, panel.xaxis), (up, panel.yaxis)):
            if isinstance(axis, Category):
                number_ticks(ticks, whole=True)
        if not up.label:
            panel.set_yticks([])
        return panel


def graph(results: list[Result], palette: Palette) -> Drawing | None:
    best: dict[str, Result] = {}
    for result in _having(results, "nodes"):
        rival = best.setdefault(result.entry.method, result)
        if result.row["score"] > rival.row["score"]:
            best[result.entry.method] = result
    if not best:
        return None
    nodes = {result: result.typical_rows("nodes") for result in best.values()}
    plane, sheet = _plane(nodes), Sheet.for_panels(len(nodes))
    for index, (result, own) in enumerate(nodes.items()):
        style = palette.alone(result)
        axes = plane.panel(sheet, index, f"{style.name}: {len(own):,} cells")
        _draw_graph(axes, own, result.typical_rows("edges"), style.colour)
    caption = (
        f"The cells visited (dots, larger with more visits) and the transitions between them, for "
        f"{_TYPICAL}. Cells that differ only along axes not drawn are merged, and at most the "
        f"{MAX_EDGES:,} most used edges are shown."
    )
    chosen = " Each method is shown by its best entry." if len(best) < len(results) else ""
    return Drawing(sheet.figure, "The explored graph", caption + chosen)


def heatmaps(results: list[Result], palette: Palette) -> Drawing | None:
    traces = {result: result.typical_rows("trace") for result in _having(results, "trace")}
    if not traces:
        return None
    plane, sheet = _plane(traces), Sheet(len(traces), 3, 1.8, right=0.6, gap=1.15)
    for row, (result, trace) in enumerate(traces.items()):
        for place, (name, values) in enumerate(heat(trace, plane.limits).items()):
            axes = plane.panel(sheet, 3 * row + place, f"{palette.alone(result).name}: {name}")
            image = axes.imshow(
                values.T,
                norm=LogNorm(1, max(np.nanmax(values), 10)) if name == "visits" else None,
                extent=(*plane.limits[0], *plane.limits[1]),
                origin="lower",
                aspect="auto",
                interpolation="none",
            )
            sheet.colour_bar(axes, image)
    caption = (
        f"The last {max(map(len, traces.values())):,} steps of {_TYPICAL}, in {HEATMAP_BINS} by "
        f"{HEATMAP_BINS} bins; reward here includes the bonus. Each panel has its own scale, and "
        "unvisited bins are blank. Totals mostly show where the agent spent its time."
    )
    return Drawing(sheet.figure, "Reward over the state space", caption)


def heat(trace: pd.DataFrame, limits: list[tuple[float, float]]) -> dict[str, np.ndarray]:
    """Maps as [x, y], NaN where unvisited. Steps beyond the limits count in the outermost bins."""
    x, y = np.clip(_points(trace), *np.transpose(limits)).T
    reward = column(trace, "reward") + column(trace, "bonus")
    counts = np.histogram2d(x, y, HEATMAP_BINS, limits)[0]
    visits = np.where(counts > 0, counts, np.nan)
    total = np.where(
        counts > 0, np.histogram2d(x, y, HEATMAP_BINS, limits, weights=reward)[0], np.nan
    )
    return {"total reward": total, "visits": visits, "reward per visit": total / visits}


def snapshots(results: list[Result], palette: Palette) -> Drawing | None:
    values = {result: result.typical_rows("values") for result in _having(results, "values")}
    if not values:
        return None
    episodes = {result: np.unique(column(own, "episode")) for result, own in values.items()}
    columns = min(4, max(map(len, episodes.values())))
    panels = [(result, episode) for result, own in episodes.items() for episode in own]
    plane, sheet = _plane(values), Sheet(-(-len(panels) // columns), columns, right=0.6, gap=1.15)
    for index, (result, episode) in enumerate(panels):
        own, paths = values[result], result.typical_rows("paths")
        axes = plane.panel(sheet, index, f"{palette.alone(result).name}: episode {episode:,.0f}")
        cells = _value_cells(own.loc[column(own, "episode") == episode])
        axes.add_collection(cells, autolim=False)
        sheet.colour_bar(axes, cells)
        x, y = _points(paths.loc[column(paths, "episode") == episode]).T
        axes.plot(x, y, color="white", linewidth=2)
        axes.plot(x, y, color="#d55e00", linewidth=1, marker="o", markevery=[0][: len(x)], ms=3)
    caption = (
        "The value of the best action in each cell visited so far, with that episode's path from "
        f"the dot, for {_TYPICAL}. Episodes are numbered from 0."
    )
    return Drawing(sheet.figure, "Snapshots of the values", caption)


def merged_graph(nodes: pd.DataFrame, edges: pd.DataFrame) -> tuple[np.ndarray, ...]:
    """Points, their visits, pairs of points that are linked either way, and the links' counts."""
    points, point_of_row = np.unique(_points(nodes), axis=0, return_inverse=True)
    point_of_row = point_of_row.ravel()
    numbers = pd.Index(column(nodes, "node"))
    rows = np.array([numbers.get_indexer(pd.Index(column(edges, end))) for end in _ENDS])
    first, second = np.sort(point_of_row[rows], axis=0)
    kept = (rows >= 0).all(0) & (first != second)
    keys, link_of_edge = np.unique((first * len(points) + second)[kept], return_inverse=True)
    links = np.column_stack(np.divmod(keys, len(points)))
    counts = np.bincount(link_of_edge, column(edges, "count")[kept])
    return points, np.bincount(point_of_row, column(nodes, "visits")), links, counts


def _draw_graph(axes: Axes, nodes: pd.DataFrame, edges: pd.DataFrame, colour: str) -> None:
    """A few classes of size, each one artist: far quicker and smaller than a size for each."""
    points, visits, links, counts = merged_graph(nodes, edges)
    busiest = np.argsort(-counts, kind="stable")[:MAX_EDGES]
    links, classes = links[busiest], _classes(counts[busiest], 3)
    for weight in np.unique(classes):
        ends = points[links[classes == weight]]
        x, y = np.pad(ends, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2).T
        axes.plot(x, y, color=colour, linewidth=0.45 + 0.3 * weight, alpha=0.4 + 0.15 * weight)
    spacing = min(2.0, 20 / max(len(np.unique(along)) for along in points.T))
    classes = _classes(visits, 5)
    for weight in np.unique(classes):
        x, y = points[classes == weight].T
        size = max(spacing, 0.4) * (1.3 + 0.6 * weight)
        axes.plot(x, y, "o", color=colour, ms=size, mew=0, rasterized=len(points) > _DENSE)


def _classes(counts: np.ndarray, number: int) -> np.ndarray:
    """From 0 to `number - 1`, evenly on a log scale."""
    return (number * np.log(np.maximum(counts, 1)) / np.log(counts.max(initial=1) + 1)).astype(int)


def _value_cells(values: pd.DataFrame) -> PolyCollection:
    # Where several cells share a point, the best is drawn last.
    values = values.sort_values("value")
    extent = np.column_stack([column(values, "width"), column(values, "height")])
    corners = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
    boxes = _points(values)[:, None] + np.where(extent > 0, extent, 1)[:, None] * corners
    shades = column(values, "value")
    return PolyCollection(
        list(boxes), array=shades, linewidth=0, antialiased=False, rasterized=True
    )


def _having(results: list[Result], table: str) -> list[Result]:
    return [result for result in results if len(result.typical_rows(table))]


def _plane(tables: dict[Result, pd.DataFrame]) -> Plane:
    return Plane.around(next(iter(tables)).run.record.task.spaces, list(tables.values()))


def _points(table: pd.DataFrame) -> np.ndarray:
    return np.column_stack([column(table, "x"), column(table, "y")])


def _limits(axis: Real | Category, seen: np.ndarray) -> tuple[float, float]:
    if isinstance(axis, Category):
        return -0.5, axis.size - 0.5
    if axis.low is not None and axis.high is not None and axis.low < axis.high:
        return axis.low, axis.high
    margin = 0.05 * float(np.ptp(seen)) or 0.5
    return seen.min() - margin, seen.max() + margin
