"""What a task looks like from above."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from msgspec import Struct

Point = tuple[float, float]
Points = Float[np.ndarray, "*batch 2"]


class Disc(NamedTuple):
    x: float
    y: float
    radius: float


class Scenery(Struct, frozen=True):
    """Walls and landmarks, in the units of the map's two axes."""

    low: Point
    high: Point
    walls: tuple[tuple[Point, ...], ...]
    """Polygons, which may be concave and may overlap."""
    start: Disc
    """The body where it starts, with its own radius."""
    goals: tuple[Disc, ...]
    downward: bool = False
    """Whether the second axis is drawn growing downward, as rows do."""
    places: tuple[Point, ...] = ()
    """Where each value of a discrete observation lies."""
    subgoals: tuple[tuple[Point, ...], ...] = ()
    """Series of places on the way to the goal, where the task comes with some."""

    def on_map(self, points: Points) -> Bool[np.ndarray, "*batch"]:
        return np.asarray(((points >= self.low) & (points <= self.high)).all(-1))

    def in_wall(self, points: Points) -> Bool[np.ndarray, "*batch"]:
        """Whether a ray from each point crosses some polygon's edges an odd number of times."""
        x, y = points[..., :1], points[..., 1:]
        inside = np.zeros(points.shape[:-1], bool)
        for wall in self.walls:
            (x0, y0), (x1, y1) = np.transpose(wall), np.roll(wall, -1, 0).T
            left = ((x - x0) * (y1 - y0) < (x1 - x0) * (y - y0)) == (y1 > y0)
            inside |= (((y0 > y) != (y1 > y)) & left).sum(-1) % 2 == 1
        return inside
