"""The subgoals that the seeds followed, on the task's map."""

import math

import numpy as np

from outrider.analysis.figures.plane import LANDMARKS, WALL, Plane
from outrider.analysis.figures.sheet import WIDTH, Drawing, Sheet
from outrider.analysis.figures.state_space import draw_graph
from outrider.analysis.figures.styles import Palette, nth_colour
from outrider.analysis.metrics import map_points
from outrider.analysis.results import Result
from outrider.analysis.subgoals import MAX_RANDOM_SERIES, Followed, followed
from outrider.core.spaces import Spaces
from outrider.shaping.dimensions import map_dimensions
from outrider.shaping.regions import SAME_CELL, Regions

_CAPTION = (
    "Each colour is a series that some seed followed, numbered in order and drawn at its true "
    f"radius; of random series, at most {MAX_RANDOM_SERIES}. A subgoal that leaves one of the "
    "map's axes free is a band."
)


def subgoals(results: list[Result], palette: Palette) -> Drawing | None:
    groups = [group for group in followed(results) if np.isfinite(_on_map(group)).any()]
    if not groups:
        return None
    columns = min(len(groups), 3)
    width, height = min(WIDTH, 4.2 * columns), 3.3 if columns < 3 else 2.45
    sheet, notes = Sheet(math.ceil(len(groups) / columns), columns, height, width=width), []
    for index, group in enumerate(groups):
        name = f"Panel {index + 1}"
        _draw(sheet, index, f"{name}: {', '.join(dict.fromkeys(group.shapers))}", group)
        entries = dict.fromkeys(palette.alone(result).name for result in group.results)
        notes.append(f"{name}: {'; '.join(entries)}.")
    visits = "In grey is the graph that the median seed of the panel's first entry explored."
    backdrop = LANDMARKS if _spaces(groups[0]).scenery else visits
    return Drawing(sheet.figure, "Subgoals", " ".join([_CAPTION, backdrop, *notes]))


def projected(spaces: Spaces, regions: Regions) -> np.ndarray:
    """Centres and radii on the map, as [2, series, subgoal, 2]; NaN along an axis left free."""
    dimensions, centres, radii = regions
    shapes = np.full((2, *centres.shape[:2], 2), np.nan)
    if spaces.scenery and spaces.scenery.places and (cell := len(spaces.axes) - 1) in dimensions:
        numbers = centres[..., dimensions.index(cell)]
        given = np.isfinite(numbers)
        shapes[0][given] = np.array(spaces.scenery.places)[numbers[given].astype(int)]
        shapes[1][given] = SAME_CELL
    for axis, dimension in enumerate(map_dimensions(spaces)):
        if dimension in dimensions:
            shapes[..., axis] = np.array([centres, radii])[..., dimensions.index(dimension)]
    return shapes


def _draw(sheet: Sheet, index: int, title: str, group: Followed) -> None:
    spaces, first, (centres, radii) = _spaces(group), group.results[0], _on_map(group)
    nodes = first.typical_rows("nodes")
    # An unbounded axis has to reach subgoals that no seed came near.
    reach = np.nan_to_num([centres - radii, centres + radii]).reshape(-1, 2)
    plane = Plane.over(spaces, map_dimensions(spaces), np.vstack([map_points(nodes), reach]))
    axes = plane.panel(sheet, index, title)
    if not plane.scenery and len(nodes):
        draw_graph(axes, nodes, first.typical_rows("edges"), WALL)
    for number, given in enumerate(np.isfinite(centres).any(-1)):
        plane.series(axes, centres[number, given], radii[number, given], nth_colour(number))


def _on_map(group: Followed) -> np.ndarray:
    return projected(_spaces(group), group.shown())


def _spaces(group: Followed) -> Spaces:
    return group.results[0].run.record.task.spaces
