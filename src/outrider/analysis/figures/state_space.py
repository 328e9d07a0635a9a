"""Drawings over the state space: the explored graph, heatmaps and snapshots of values."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LogNorm

from outrider.analysis.figures.plane import LANDMARKS, Plane
from outrider.analysis.figures.sheet import Drawing, Sheet
from outrider.analysis.figures.styles import Palette
from outrider.analysis.metrics import column, map_points
from outrider.analysis.results import Result
from outrider.shaping.dimensions import map_dimensions

MAX_EDGES = 2000
_DENSE = 600
_ENDS = ("source", "target")
TYPICAL = "the seed with the median score"


def graph(results: list[Result], palette: Palette) -> Drawing | None:
    best: dict[str, Result] = {}
    for result in having(results, "nodes"):
        rival = best.setdefault(result.entry.method, result)
        if result.row["score"] > rival.row["score"]:
            best[result.entry.method] = result
    if not best:
        return None
    nodes = {result: result.typical_rows("nodes") for result in best.values()}
    plane, sheet = plane_over(nodes), Sheet.for_panels(len(nodes))
    for index, (result, own) in enumerate(nodes.items()):
        style = palette.alone(result)
        axes = plane.panel(sheet, index, f"{style.name}: {len(own):,} cells")
        draw_graph(axes, own, result.typical_rows("edges"), style.colour)
    caption = (
        f"The cells visited (dots, larger with more visits) and the transitions between them, for "
        f"{TYPICAL}. Cells that differ only along axes not drawn are merged, and at most the "
        f"{MAX_EDGES:,} most used edges are shown."
    )
    chosen = " Each method is shown by its best entry." if len(best) < len(results) else ""
    return Drawing(sheet.figure, "The explored graph", caption + chosen + landmarks_key(plane))


def heatmaps(results: list[Result], palette: Palette) -> Drawing | None:
    traces = {result: result.typical_rows("trace") for result in having(results, "trace")}
    if not traces:
        return None
    plane, sheet = plane_over(traces), Sheet(len(traces), 3, 1.8, right=0.6, gap=1.15)
    for row, (result, trace) in enumerate(traces.items()):
        for place, (name, values) in enumerate(heat(trace, plane).items()):
            axes = plane.panel(sheet, 3 * row + place, f"{palette.alone(result).name}: {name}")
            norm = LogNorm(1, max(np.nanmax(values), 10)) if name == "visits" else None
            sheet.colour_bar(axes, plane.image(axes, values, norm=norm))
    caption = (
        f"The last {max(map(len, traces.values())):,} steps of {TYPICAL}, in {plane.bins[0]} by "
        f"{plane.bins[1]} bins; reward here includes the bonus. Each panel has its own scale, and "
        "unvisited bins are blank. Totals mostly show where the agent spent its time."
    )
    return Drawing(sheet.figure, "Reward over the state space", caption + landmarks_key(plane))


def heat(trace: pd.DataFrame, plane: Plane) -> dict[str, np.ndarray]:
    """Maps as [x, y], NaN where unvisited."""
    points, reward = map_points(trace), column(trace, "reward") + column(trace, "bonus")
    counts = plane.histogram(points)
    visits, total = np.where(counts > 0, [counts, plane.histogram(points, reward)], np.nan)
    return {"total reward": total, "visits": visits, "reward per visit": total / visits}


def snapshots(results: list[Result], palette: Palette) -> Drawing | None:
    values = {result: result.typical_rows("values") for result in having(results, "values")}
    if not values:
        return None
    episodes = {result: np.unique(column(own, "episode")) for result, own in values.items()}
    columns = min(4, max(map(len, episodes.values())))
    panels = [(result, episode) for result, own in episodes.items() for episode in own]
    plane = plane_over(values)
    sheet = Sheet(math.ceil(len(panels) / columns), columns, right=0.6, gap=1.15)
    for index, (result, episode) in enumerate(panels):
        own, paths = values[result], result.typical_rows("paths")
        axes = plane.panel(sheet, index, f"{palette.alone(result).name}: episode {episode:,.0f}")
        cells = _value_cells(own.loc[column(own, "episode") == episode])
        axes.add_collection(cells, autolim=False)
        sheet.colour_bar(axes, cells)
        x, y = map_points(paths.loc[column(paths, "episode") == episode]).T
        axes.plot(x, y, color="white", linewidth=2)
        axes.plot(x, y, color="#d55e00", linewidth=1, marker="o", markevery=[0][: len(x)], ms=3)
    caption = (
        "The value of the best action in each cell visited so far, with that episode's path from "
        f"the dot, for {TYPICAL}. Episodes are numbered from 0."
    )
    return Drawing(sheet.figure, "Snapshots of the values", caption + landmarks_key(plane))


def merged_graph(nodes: pd.DataFrame, edges: pd.DataFrame) -> tuple[np.ndarray, ...]:
    """Points, their visits, pairs of points that are linked either way, and the links' counts."""
    points, point_of_row = np.unique(map_points(nodes), axis=0, return_inverse=True)
    point_of_row = point_of_row.ravel()
    numbers = pd.Index(column(nodes, "node"))
    rows = np.array([numbers.get_indexer(pd.Index(column(edges, end))) for end in _ENDS])
    first, second = np.sort(point_of_row[rows], axis=0)
    kept = (rows >= 0).all(0) & (first != second)
    keys, link_of_edge = np.unique((first * len(points) + second)[kept], return_inverse=True)
    links = np.column_stack(np.divmod(keys, len(points)))
    counts = np.bincount(link_of_edge, column(edges, "count")[kept])
    return points, np.bincount(point_of_row, column(nodes, "visits")), links, counts


def draw_graph(axes: Axes, nodes: pd.DataFrame, edges: pd.DataFrame, colour: str) -> None:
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
    boxes = map_points(values)[:, None] + np.where(extent > 0, extent, 1)[:, None] * corners
    shades = column(values, "value")
    return PolyCollection(
        list(boxes), array=shades, linewidth=0, antialiased=False, rasterized=True
    )


def having(results: list[Result], table: str) -> list[Result]:
    return [result for result in results if len(result.typical_rows(table))]


def plane_over(tables: dict[Result, pd.DataFrame], prefix: str = "") -> Plane:
    spaces = next(iter(tables)).run.record.task.spaces
    points = np.concatenate([map_points(table, prefix) for table in tables.values()])
    return Plane.over(spaces, map_dimensions(spaces), points)


def landmarks_key(plane: Plane) -> str:
    return f" {LANDMARKS}" if plane.scenery else ""
