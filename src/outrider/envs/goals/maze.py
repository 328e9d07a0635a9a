"""The mazes of Yoon, Lee, Ahn and Ok (2024), and users' own, as boxes in the plane.

The sizes of `u-easy` and `u-moderate` and the time limit of `s` are our choice.
"""

import math
import os
import re
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from jaxtyping import Float
from msgspec import Meta

from outrider.core.errors import InputError, unknown
from outrider.core.scenery import Disc, Scenery
from outrider.core.values import PositiveInt, checked
from outrider.envs.goals.base import Goals
from outrider.envs.goals.text_map import TextMap, parse_map, read_map

CELL = 8.0
MAX_CELL = 100
REWARD_RADIUS = 0.5
SUCCESS_CELLS = 5 / 8
MIN_TIME_LIMIT = 600
STEPS_PER_LENGTH = 12.5  # what the U-maze allows: 600 steps for a route of 48

Boxes = Float[np.ndarray, "boxes 2 2"]
"""Each box's lowest corner, then its highest."""


class Design(NamedTuple):
    rows: str
    """A text map, with spaces for line ends."""
    time_limit: int = MIN_TIME_LIMIT
    cell: float = CELL
    jambs: tuple[tuple[float, float, float, float], ...] = ()
    """Further walls, as the two corners that they have when cells are 8 wide."""


_U = "o.. ##. g.."
MAZES = {
    "u-easy": Design(_U, cell=4.0),
    "u-moderate": Design(_U, cell=6.0),
    "u": Design(_U),
    "bottleneck": Design(_U, jambs=((12, 7, 15, 9), (17, 7, 20, 9))),
    "s": Design("o.... ####. ..... .#### ....g", 1000),
    "pi": Design(".o#g. .###. ..#.. #.#.# .....", 1000),
    "complex": Design("o..#... ##.#.g. ...##.# .###..# .#g#.## .....#. .#g#.g.", 2000),
    "open": Design("... .o. ..g"),
}


class Region(NamedTuple):
    """Boxes to draw points from, in NumPy or JAX. A box may be a single point."""

    boxes: Any
    shares: Any
    """The chance of each box or an earlier one."""

    def point(self, uniform: Any) -> Any:
        """The point that three uniform numbers pick."""
        low, high = self.boxes[(self.shares[:-1] <= uniform[0]).sum()]
        return low + uniform[1:] * (high - low)


class Maze(NamedTuple):
    """A maze whose start is at the origin."""

    text_map: TextMap
    cell: float
    interior: Float[np.ndarray, "2 2"]
    walls: Boxes
    """With the ring round the interior. Cells that cannot be reached count as wall."""
    goals: Float[np.ndarray, "goals 2"]
    time_limit: int
    narrow: bool
    """Whether jambs narrow a passage, as in the bottleneck."""

    @property
    def success_radius(self) -> float:
        return SUCCESS_CELLS * self.cell

    def grown_walls(self, radius: float) -> Boxes:
        """Where the centre of a body cannot be."""
        return self.walls + np.array([[-radius], [radius]])

    def regions(self, goals: Goals, radius: float) -> tuple[Region, Region]:
        """Where the starts and the goals are drawn for a body of this radius."""
        if self.cell <= 2 * radius:
            raise InputError(
                f"cell must be over {2 * radius:g}, the robot's width, not {self.cell:g}."
            )
        origin = _points(np.zeros((1, 2)))
        if goals == "fixed":
            return origin, _points(self.goals)
        free = self._free_space(radius)
        return free if goals == "uniform-start" else origin, free

    def scenery(self, radius: float) -> Scenery:
        # The margin shows the inner side of the ring.
        (left, bottom), (right, top) = (
            self.interior + np.array([[-1], [1]]) * self.cell / 4
        ).tolist()
        walls = tuple(
            ((x0, y0), (x1, y0), (x1, y1), (x0, y1)) for (x0, y0), (x1, y1) in self.walls.tolist()
        )
        goals = tuple(Disc(x, y, self.success_radius) for x, y in self.goals.tolist())
        return Scenery((left, bottom), (right, top), walls, Disc(0.0, 0.0, radius), goals)

    def _free_space(self, radius: float) -> Region:
        """Cut the plane along every grown wall's sides, and keep the pieces outside them all."""
        walls = self.grown_walls(radius)
        xs, ys = np.unique(walls[..., 0]), np.unique(walls[..., 1])
        free = np.ones((len(ys) - 1, len(xs) - 1), bool)
        for wall in walls:
            free[slice(*ys.searchsorted(wall[:, 1])), slice(*xs.searchsorted(wall[:, 0]))] = False
        boxes = _merged(free, xs, ys)
        return _region(boxes, (boxes[:, 1] - boxes[:, 0]).prod(-1))


def load_maze(
    maze: str | os.PathLike[str] = "u", cell: float | None = None, time_limit: int | None = None
) -> Maze:
    """Build a maze from its name, a text map, or the path of a file that holds one."""
    design, text_map = _find(maze)
    cell = design.cell if cell is None else cell
    size = checked("cell", cell, Annotated[float, Meta(gt=0, le=MAX_CELL)])
    if time_limit is None:
        time_limit = design.time_limit
        if not design.rows or size > design.cell:
            route = size * max(text_map.moves[goal] for goal in text_map.goals)
            time_limit = max(time_limit, 100 * math.ceil(STEPS_PER_LENGTH * route / 100))
    solid = np.pad(text_map.moves < 0, 1, constant_values=True)
    ys, xs = (
        (np.arange(count + 1) - start - 1.5) * size
        for count, start in zip(solid.shape, text_map.start, strict=True)
    )
    jambs = np.reshape(design.jambs, (-1, 2, 2)) * size / CELL
    return Maze(
        text_map,
        size,
        interior=np.array([[xs[1], ys[1]], [xs[-2], ys[-2]]]),
        walls=np.concatenate([_merged(solid, xs, ys), jambs]),
        goals=np.subtract(text_map.goals, text_map.start)[:, ::-1] * size,
        time_limit=checked("time_limit", time_limit, PositiveInt),
        narrow=bool(design.jambs),
    )


def _find(maze: Any) -> tuple[Design, TextMap]:
    if not isinstance(maze, str | os.PathLike):
        raise InputError(f"maze must be a name, a text map or a path, not {type(maze).__name__}.")
    if isinstance(maze, str):
        if design := MAZES.get(maze.lower()):
            return design, parse_map(design.rows.replace(" ", "\n"))
        if "\n" in maze:
            return Design(""), parse_map(maze)
        if re.fullmatch(r"[\w -]{0,50}", maze) and not Path(maze).is_file():
            raise unknown("maze", maze, MAZES)
    return Design(""), read_map(Path(maze))


def _merged(chosen: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> Boxes:
    """Cover the chosen cells of a grid with few boxes, each as wide and then as tall as it can."""
    left, boxes = np.pad(chosen, (0, 1)), []
    for row, column in np.argwhere(chosen):
        if left[row, column]:
            right = column + left[row, column:].argmin()
            top = row + left[row:, column:right].all(1).argmin()
            left[row:top, column:right] = False
            boxes.append([[xs[column], ys[row]], [xs[right], ys[top]]])
    return np.array(boxes)


def _points(points: np.ndarray) -> Region:
    return _region(np.stack([points, points], 1), np.ones(len(points)))


def _region(boxes: Boxes, weights: np.ndarray) -> Region:
    return Region(boxes.astype(np.float32), (weights.cumsum() / weights.sum()).astype(np.float32))
