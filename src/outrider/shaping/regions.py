"""Subgoals as regions of a task, checked against it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from outrider.core.errors import InputError
from outrider.core.spaces import Category, Real, Spaces
from outrider.shaping.dimensions import every_dimension, map_dimensions
from outrider.shaping.subgoal_file import Row

MAX_SUBGOALS = 1000
RADIUS_SHARE = 0.04
# Less than the way to the next cell, so that one cell alone counts.
SAME_CELL = 0.45


class Regions(NamedTuple):
    """Ellipses over some dimensions. A series that is shorter than the longest ends in NaN."""

    dimensions: tuple[int, ...]
    centres: Float[np.ndarray, "series subgoals dimensions"]
    radii: Float[np.ndarray, "series subgoals dimensions"]


def regions(
    spaces: Spaces,
    dimensions: tuple[int, ...],
    series: Sequence[Sequence[Row]],
    places: Sequence[Sequence[str]] = (),
) -> Regions:
    """Lay the rows over the task, or refuse one that could never be reached."""
    longest = max(map(len, series))
    if not min(map(len, series)) or max(longest, len(series)) > MAX_SUBGOALS:
        raise InputError(f"Give 1 to {MAX_SUBGOALS:,} series of 1 to {MAX_SUBGOALS:,} subgoals.")
    centres, radii = np.full((2, len(series), longest, len(dimensions)), np.nan)
    for s, rows in enumerate(series):
        for n, (*centre, radius) in enumerate(rows):
            try:
                centres[s, n] = _reachable(spaces, dimensions, np.array(centre, float))
                radii[s, n] = [_radius(spaces, dimension, radius) for dimension in dimensions]
            except InputError as error:
                subject = f"{places[s][n]}: the subgoal" if places else f"Subgoal {n + 1}"
                raise InputError(f"{subject} at {tuple(centre)} {error}") from None
    return Regions(dimensions, centres, radii)


def _reachable(spaces: Spaces, dimensions: tuple[int, ...], centre: np.ndarray) -> np.ndarray:
    if len(centre) != len(dimensions) or not np.isfinite(centre).all():
        raise InputError(f"needs {len(dimensions)} coordinates.")
    for dimension, value in zip(dimensions, centre, strict=True):
        axis = every_dimension(spaces)[dimension]
        low, high = (0, axis.size - 1) if isinstance(axis, Category) else (axis.low, axis.high)
        if low is not None and high is not None and not low - 1e-6 <= value <= high + 1e-6:
            raise InputError(f"is off the map: {axis.label} runs from {low:g} to {high:g}.")
        if counts_cells(spaces, dimension) and value % 1:
            raise InputError(f"lies between cells: {axis.label} is a whole number.")
    if spaces.scenery and set(on_map := map_dimensions(spaces)) <= set(dimensions):
        position = centre[[dimensions.index(dimension) for dimension in on_map]]
        if spaces.scenery.in_wall(position):
            raise InputError("is inside an obstacle.")
    return centre


def counts_cells(spaces: Spaces, dimension: int) -> bool:
    return dimension >= len(spaces.reals)


def _radius(spaces: Spaces, dimension: int, given: float | None) -> float:
    if counts_cells(spaces, dimension) and (given or 0) >= 0:
        return max(given or 0, SAME_CELL)
    if given is not None:
        if given <= 0:
            raise InputError(f"has a radius of {given:g}, which nothing can come within.")
        return given
    axis = every_dimension(spaces)[dimension]
    assert isinstance(axis, Real)
    if axis.low is None or axis.high is None:
        raise InputError(f"needs a radius, since {axis.label} has no bounds to take one from.")
    return RADIUS_SHARE * (axis.high - axis.low)
