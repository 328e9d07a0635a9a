"""Counts of cells within each environment's episode."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, UInt32

from outrider.core.transition import Observations, Transition
from outrider.graph import Grid

# A longer episode forgets its earliest steps.
REMEMBERED = 1024
_PLACES = np.arange(REMEMBERED)[None]


class EpisodeVisits(eqx.Module):
    """The cells of each episode so far, its first observation's included."""

    grid: Grid = eqx.field(static=True)
    keys: UInt32[Array, "environments remembered"]
    length: Int[Array, " environments"]

    @classmethod
    def empty(cls, grid: Grid, environments: int) -> "EpisodeVisits":
        keys = jnp.zeros((environments, REMEMBERED), jnp.uint32)
        return cls(grid, keys, jnp.zeros(environments, jnp.int32))

    def visit(self, step: Transition) -> tuple["EpisodeVisits", Int[Array, " environments"]]:
        """Add each environment's step, and count its episode's visits to the cell it reached."""
        begun = self._begun(step)
        here = begun.length[:, None] % REMEMBERED == _PLACES
        keys = jnp.where(here, self._keys(step.next_obs), begun.keys)
        visited = EpisodeVisits(self.grid, keys, begun.length + 1)
        return visited, visited._count(step.next_obs)

    def visits_to_source(self, step: Transition) -> Int[Array, " environments"]:
        """Each episode's visits to the cell that its new step leaves."""
        return self._begun(step)._count(step.obs)

    def _begun(self, step: Transition) -> "EpisodeVisits":
        keys = jnp.where(step.first[:, None], self._keys(step.obs), self.keys)
        return EpisodeVisits(self.grid, keys, jnp.where(step.first, 1, self.length))

    def _count(self, obs: Observations) -> Int[Array, " environments"]:
        return ((self.keys == self._keys(obs)) & (self.length[:, None] > _PLACES)).sum(-1)

    def _keys(self, obs: Observations) -> UInt32[Array, "environments 1"]:
        return self.grid.key(self.grid.coordinates(obs))[:, None]
