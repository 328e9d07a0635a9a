"""Cells: a grid laid over observations."""

import math
from typing import Annotated, Any, final

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, UInt32
from msgspec import Meta, Struct
from msgspec.structs import replace

from outrider.core.errors import InputError
from outrider.core.images import Image
from outrider.core.networks import INPUT_RANGE, scale_reals
from outrider.core.part import Part, static
from outrider.core.spaces import Category, Real, Spaces
from outrider.core.transition import Observations
from outrider.core.values import Finite
from outrider.graph.thumbnails import enlarged, shrunk, thumbnail_spaces

Coordinates = Int[Array, "*batch axes"]
Bins = Annotated[int, Meta(ge=1, le=100_000)]

# An unbounded entry's bins cover ±2 after asinh. This many times as many reach beyond ±4e6.
UNBOUNDED_REACH = 8
MAX_ONE_HOT = 32
GOAL_CELLS = 4096


class Grid(Struct, frozen=True):
    """Maps observations to integer coordinates, one for each of `spaces.axes`."""

    spaces: Spaces
    images: tuple[Image, ...] = ()
    """The observation's images, for which `spaces` has thumbnails."""

    @classmethod
    def over(cls, spaces: Spaces) -> "Grid":
        return cls(thumbnail_spaces(spaces), spaces.images)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(
            axis.size if isinstance(axis, Category) else axis.bins * _reach(axis)
            for axis in self.spaces.axes
        )

    @property
    def size(self) -> int:
        """How many cells are possible."""
        return math.prod(self.shape)

    @property
    def bounded(self) -> bool:
        return all(_reach(real) == 1 for real in self.spaces.reals)

    def coordinates(self, obs: Observations) -> Coordinates:
        """The cell that holds each observation; values out of range fall in the outermost."""
        obs = shrunk(obs, self.images) if self.images else obs
        reals, count = self.spaces.reals, len(self.spaces.reals)
        bins = _like([real.bins / (2 * INPUT_RANGE) for real in reals], obs)
        extent = _like(self.shape[:count], obs)
        position = scale_reals(reals, obs[..., :count]) * bins + extent / 2
        binned = jnp.clip(position, 0, extent - 1).astype(jnp.int32)
        categories = obs[..., count:].astype(jnp.int32)
        if self.spaces.digits:
            sizes = self.shape[count:]
            categories = categories // _like(_strides(sizes), obs) % _like(sizes, obs)
        return jnp.concatenate([binned, categories], -1)

    def key(self, cell: Coordinates) -> UInt32[Array, "*batch"]:
        """A number for each cell: its rank if the grid has under 2**32 cells, else a hash."""
        if self.size < 2**32:
            multipliers = np.array(_strides(self.shape), np.uint32)
        else:
            multipliers = np.random.default_rng(0).integers(2**32, size=len(self.shape)) | 1
        weighted = cell.astype(jnp.uint32) * _like(multipliers.astype(np.uint32), cell)
        return weighted.sum(-1)

    def position(self, cell: Coordinates | np.ndarray) -> Any:
        """Each cell's centre along every axis, in the observation's units. NumPy in, NumPy out."""
        xp, reals = cell.__array_namespace__(), self.spaces.reals
        unit = (
            _like([_reach(real) for real in reals], cell) * self._centred(cell)[..., : len(reals)]
        )
        low, high = (_like([getattr(real, end) or 0 for real in reals], cell) for end in _ENDS)
        unbounded = _like([_reach(real) > 1 for real in reals], cell)
        centres = xp.where(
            unbounded, xp.sinh(INPUT_RANGE * unit), low + (unit + 1) / 2 * (high - low)
        )
        return xp.concat([centres, cell[..., len(reals) :]], axis=-1)

    def centre(self, cell: Coordinates) -> Observations:
        """An observation at each cell's centre."""
        position, count = self.position(cell), len(self.spaces.reals)
        if not self.spaces.digits:
            return enlarged(position, self.images) if self.images else position
        index = position[..., count:] * _like(_strides(self.shape[count:]), cell)
        return jnp.concatenate([position[..., :count], index.sum(-1, keepdims=True)], -1)

    def features(self, cell: Coordinates) -> Float[Array, "*batch features"]:
        """A short description for networks: centres within ±1, small categories one-hot."""
        centred, count = self._centred(cell), len(self.spaces.reals)
        pieces = [centred[..., :count]]
        for axis, size in list(enumerate(self.shape))[count:]:
            small = size <= MAX_ONE_HOT
            pieces.append(jax.nn.one_hot(cell[..., axis], size) if small else centred[..., [axis]])
        return jnp.concatenate(pieces, -1)

    def _centred(self, cell: Coordinates | np.ndarray) -> Any:
        return (2 * cell + 1) / _like(self.shape, cell) - 1


def coverage_grid(spaces: Spaces) -> Grid:
    """The grid on which every method's coverage is measured: on a goal task, of achieved goals."""
    if (goal := spaces.goal) is None:
        return Grid.over(spaces)
    reals = [Real(real.label, 0, 1, bins=1) for real in spaces.reals]
    bins = max(min(round(GOAL_CELLS ** (1 / goal.size)), 32), 2)
    for entry, ends in enumerate(zip(goal.low, goal.high, strict=True), goal.achieved_at):
        reals[entry] = Real(reals[entry].label, *ends, bins)
    return Grid(replace(spaces, reals=tuple(reals)))


_ENDS = ("low", "high")


def _reach(real: Real) -> int:
    return UNBOUNDED_REACH if real.low is None or real.high is None else 1


def _strides(shape: tuple[int, ...]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def _like(per_axis: object, batch: Array | np.ndarray) -> np.ndarray:
    """Constants for the last axis, with as many dimensions as `batch`."""
    return np.array(per_axis, ndmin=batch.ndim)


@final
class Cells(Part):
    """How a part divides observations. What is left as None comes from the task."""

    bins: Bins | tuple[Bins, ...] | None = static(None)
    """Cells along every real entry, or along each."""
    low: tuple[Finite, ...] | None = static(None)
    high: tuple[Finite, ...] | None = static(None)

    def grid(self, spaces: Spaces) -> Grid:
        grid = Grid.over(spaces)
        reals = grid.spaces.reals
        for field in ("bins", *_ENDS):
            values = getattr(self, field)
            if isinstance(values, int):
                # An entry with at most two cells is a flag, which finer cells cannot divide.
                values = [real.bins if real.bins <= 2 else values for real in reals]
            if values is None:
                continue
            if len(values) != len(reals):
                raise InputError(
                    f"cells.{field} has {len(values)} values, and the observation has "
                    f"{len(reals)} real entries."
                )
            reals = [replace(real, **{field: v}) for real, v in zip(reals, values, strict=True)]
        for real in reals:
            if real.low is not None and real.high is not None and real.low >= real.high:
                raise InputError(f"cells.low must be below cells.high for {real.label}.")
        return replace(grid, spaces=replace(grid.spaces, reals=tuple(reals)))
