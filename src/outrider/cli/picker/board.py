"""What the user clicks on, and which subgoal a click stands for."""

import contextlib
import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from msgspec.structs import replace

from outrider.analysis.figures.plane import Plane, scenery_over
from outrider.core.errors import InputError
from outrider.core.spaces import Spaces
from outrider.core.values import NonNegative, checked
from outrider.envs.task import Task
from outrider.shaping.dimensions import along, map_dimensions, numbered
from outrider.shaping.regions import Regions, counts_cells, regions
from outrider.shaping.subgoal_file import Row

WALK_STEPS = 5000
WALK_SECONDS = 2.0


class Board(NamedTuple):
    spaces: Spaces
    dimensions: tuple[int, ...]
    radius: float | None
    walk: np.ndarray
    """Where a random walk went, as [step, 2]. Empty if there is scenery to show instead."""

    @classmethod
    def of(cls, task: Task, names: Sequence[str], radius: float | None) -> "Board":
        spaces = task.record.spaces
        if len(names) > 2:
            raise InputError(f"A window shows one or two dimensions, not {len(names)}.")
        dimensions = numbered(spaces, names) if names else map_dimensions(spaces)
        radius = checked("--radius", radius, NonNegative | None)
        walk = np.zeros((0, 2)) if scenery_over(spaces, dimensions) else _walk(task, dimensions)
        board = cls(spaces, dimensions, radius, walk)
        # A radius that suits no subgoal could not be mended from inside the window.
        bare = replace(spaces, scenery=spaces.scenery and replace(spaces.scenery, walls=()))
        regions(bare, dimensions, [[board.example()]], [["--radius"]])
        return board

    def plane(self, rows: Sequence[Row] = ()) -> Plane:
        """Unbounded axes reach as far as the walk and `rows` do."""
        centres = np.nan_to_num(self.shapes(rows)[0])
        return Plane.over(self.spaces, self.dimensions, np.vstack([self.walk, centres]))

    def row(self, point: Sequence[float]) -> Row:
        """The subgoal at a point: in the nearest cell, or with the digits that a click can mean."""
        limits, centre = self.plane().limits, []
        for dimension, value, (low, high) in zip(self.dimensions, point, limits, strict=False):
            digits = 3 - math.floor(math.log10(high - low))
            centre.append(
                round(float(value), None if counts_cells(self.spaces, dimension) else digits)
            )
        return *centre, self.radius

    def example(self) -> Row:
        scenery = scenery_over(self.spaces, self.dimensions)
        return self.row(scenery.goals[0][:2] if scenery else np.mean(self.plane().limits, 1))

    def regions(self, rows: Sequence[Row], places: Sequence[str] = ()) -> Regions:
        return regions(self.spaces, self.dimensions, [rows], [places] if places else ())

    def shapes(self, rows: Sequence[Row]) -> np.ndarray:
        """Centres and radii as [2, subgoal, 2]. On a strip the second of each is NaN."""
        shapes = np.full((2, len(rows), 2), np.nan)
        if rows:
            _, centres, radii = self.regions(rows)
            shapes[..., : len(self.dimensions)] = centres[0], radii[0]
        return shapes


def _walk(task: Task, dimensions: tuple[int, ...]) -> np.ndarray:
    record = task.record
    with contextlib.closing(task.make()) as env:
        env.action_space.seed(0)
        seen = [record.codec.encode(env.reset(seed=0)[0])]
        deadline = time.monotonic() + WALK_SECONDS
        while len(seen) < WALK_STEPS and time.monotonic() < deadline:
            obs, _, terminated, truncated, _ = env.step(env.action_space.sample())
            seen.append(record.codec.encode(obs))
            if terminated or truncated:
                seen.append(record.codec.encode(env.reset()[0]))
    if not np.isfinite(seen).all():
        raise InputError("The environment returned an observation that is not finite.")
    points = np.asarray(along(record.spaces, dimensions, jnp.asarray(np.array(seen), float)))
    return np.pad(points, ((0, 0), (0, 2 - len(dimensions))))
