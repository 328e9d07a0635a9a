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
from outrider.graph.graph import Graph, Nodes, at


@final
class Count(AbstractCellBonus):
    """Pay `1 / max(1, sqrt(increment * N))` for arriving in a cell visited `N` times.

    After Strehl and Littman (2008), but counts cells, not pairs of a state and an action.
    """

    capacity: PositiveInt = static(65_536)
    increment: Positive = 1.0
    """What a visit adds to a count, and so how fast the bonus decays."""
    derl: bool = static(False)
    """As the DeRL code does: score the cell that was left, in the order of the
    environments, and divide by `increment` too."""

    def init(self, spaces: Spaces, environments: int, key: PRNGKeyArray) -> Graph:
        return Graph.empty(self.cells.grid(spaces), self.capacity)

    def observe(self, state: Graph, step: Transition, clock: Clock, key: PRNGKeyArray) -> Graph:
        if self.derl:
            step = step._replace(next_obs=step.obs, first=jnp.zeros_like(step.first))
        return state.record(step)[0]

    def record(self, state: Graph, step: Transition) -> Array | None:
        """Under `derl`, how many later environments left the same cell in this tick."""
        if not self.derl:
            return None
        keys = state.grid.key(state.grid.coordinates(step.obs))
        return jnp.triu(keys[:, None] == keys[None], 1).sum(-1)

    def reward(self, state: Graph, steps: Transition) -> Float[Array, " steps"]:
        def worth(nodes: Nodes) -> Array:
            visits = at(state.visits, nodes) - (steps.record if self.derl else 0)
            return jax.lax.rsqrt(jnp.maximum(self.increment * visits, 1.0))

        if self.derl:
            return state.score(steps.obs, worth) / self.increment
        return state.score(steps.next_obs, worth)
