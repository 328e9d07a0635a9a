"""The count bonus."""

from typing import final

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from outrider.bonuses.on_graph import AbstractCellBonus
from outrider.core.part import static
from outrider.core.spaces import Spaces
from outrider.core.transition import Clock, Transition
from outrider.core.values import Positive, PositiveInt
from outrider.graph.graph import Graph, at


@final
class Count(AbstractCellBonus):
    """Pay `1 / max(1, sqrt(increment * N))` for arriving in a cell visited `N` times.

    After Strehl and Littman (2008), but counts cells, not pairs of a state and an action.
    """

    capacity: PositiveInt = static(65_536)
    increment: Positive = 1.0
    """What a visit adds to a count, and so how fast the bonus decays."""
    derl: bool = static(False)
    """As the DeRL code does: score the cell that was left, once, in the order of the
    environments, and divide by `increment` too."""

    def init(self, spaces: Spaces, environments: int, key: PRNGKeyArray) -> Graph:
        return Graph.empty(self.cells.grid(spaces), self.capacity)

    def observe(self, state: Graph, step: Transition, clock: Clock, key: PRNGKeyArray) -> Graph:
        if self.derl:
            # The record read the table, and must be finished before the table is written.
            state, _ = jax.lax.optimization_barrier((state, step.record))
            step = step._replace(next_obs=step.obs, first=jnp.zeros_like(step.first))
        return state.record(step)[0]

    def record(self, state: Graph, step: Transition) -> Array | None:
        if not self.derl:
            return None
        nodes, keys = state.find(step.obs), state.grid.key(state.grid.coordinates(step.obs))
        earlier = jnp.where(nodes == state.overflow, 0, at(state.visits, nodes))
        worth = self._worth(earlier + jnp.tril(keys[:, None] == keys[None]).sum(-1))
        no_room = (nodes == state.overflow) & (state.size == state.overflow)
        return jax.lax.optimization_barrier(jnp.where(no_room, 0, worth / self.increment))

    def reward(self, state: Graph, steps: Transition) -> Float[Array, " steps"]:
        if self.derl:
            return steps.record
        return state.score(steps.next_obs, lambda nodes: self._worth(at(state.visits, nodes)))

    def _worth(self, visits: Array) -> Array:
        return jax.lax.rsqrt(jnp.maximum(self.increment * visits, 1.0))
