"""Learned potentials over a fixed aggregation."""

from typing import Annotated, Any, ClassVar, final

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, PRNGKeyArray
from msgspec import Meta

from outrider.core.errors import InputError
from outrider.core.networks import unit_reals
from outrider.core.part import static
from outrider.core.spaces import Category, Real, Spaces
from outrider.core.transition import Observations, Transition
from outrider.shaping.dimensions import Dimensions, along, every_dimension, map_dimensions, numbered
from outrider.shaping.functions import applied, resolved
from outrider.shaping.learned import AbstractLearnedPotential, LearnedState
from outrider.shaping.series import Move

MAX_STATES = 10_000
_SETTING = "sarsa-rs.function"


class Aggregation(eqx.Module):
    spaces: Spaces = eqx.field(static=True)
    dimensions: tuple[int, ...] = eqx.field(static=True)


@final
class SarsaRS(AbstractLearnedPotential):
    """Shape by the learned value of each region of a coarse, fixed map.

    Grześ and Kudenko (2010). The regions are a grid, or what `groups` or `function` say.
    """

    name: ClassVar[str] = "sarsa-rs"

    bins: Annotated[int, Meta(ge=1, le=MAX_STATES)] | None = static(None)
    """Regions along each dimension, or with a `function`, in all; three by default."""
    dimensions: Dimensions | None = static(None)
    """By default the map's two."""
    groups: tuple[Annotated[int, Meta(ge=0, lt=MAX_STATES)], ...] = static(())
    """The region of each value of a discrete observation, unless another setting is given."""
    function: Any = static(None)
    """From one observation to its region, from 0 to `bins - 1`."""

    def __post_init__(self) -> None:
        if self.function is not None:
            self.function = resolved(self.function, _SETTING)
        super().__post_init__()

    @property
    def _bins(self) -> int:
        return self.bins or 3

    @property
    def _grouped(self) -> bool:
        return bool(self.groups) and not (self.bins or self.dimensions or self.function)

    def init(self, spaces: Spaces, environments: int, key: PRNGKeyArray) -> LearnedState:
        dimensions = numbered(spaces, self.dimensions or map_dimensions(spaces))
        states = self._bins ** len(dimensions)
        if self.function:
            states = self._bins
        elif self._grouped:
            states = max(self.groups) + 1
            if spaces.reals or [x.size for x in spaces.categories] != [len(self.groups)]:
                raise InputError("sarsa-rs.groups needs one entry for each discrete observation.")
        if states > MAX_STATES:
            raise InputError(f"sarsa-rs has {states:,} regions, and the limit is {MAX_STATES:,}.")
        state = LearnedState.empty(Aggregation(spaces, dimensions), states, environments)
        self.move(state, Transition.blank(spaces, environments))
        return state

    def move(self, state: LearnedState, steps: Transition) -> Move:
        return Move(*(self._region(state.abstraction, x) for x in (steps.obs, steps.next_obs)))

    def _region(self, aggregation: Aggregation, obs: Observations) -> Int[Array, " steps"]:
        if self.function:
            return jnp.clip(applied(self.function, obs, _SETTING).astype(int), 0, self._bins - 1)
        if self._grouped:
            return jnp.array(self.groups)[obs[:, 0].astype(int)]
        spaces, dimensions = aggregation.spaces, aggregation.dimensions
        ranges = tuple(_as_real(every_dimension(spaces)[number]) for number in dimensions)
        shares = unit_reals(ranges, along(spaces, dimensions, obs))
        cell = jnp.clip(shares * self._bins, 0, self._bins - 1).astype(int)
        return (cell * self._bins ** np.arange(len(dimensions))[None]).sum(-1)


def _as_real(axis: Real | Category) -> Real:
    return Real(axis.label, -0.5, axis.size - 0.5) if isinstance(axis, Category) else axis
