"""A bonus for actions whose outcome is uncertain."""

from typing import ClassVar, final

import jax.numpy as jnp
from jax.scipy.special import entr
from jaxtyping import Array, Float, PRNGKeyArray

from outrider.bonuses.on_graph import AbstractCellBonus
from outrider.core.part import static
from outrider.core.spaces import Spaces
from outrider.core.transition import Transition
from outrider.core.values import PositiveInt
from outrider.graph.graph import Graph, at


@final
class TransitionEntropy(AbstractCellBonus):
    """Pay the entropy of `P(j | i, a)`, the cells seen to follow this action in this cell."""

    name: ClassVar[str] = "transition-entropy"

    capacity: PositiveInt = static(4096)
    slots: PositiveInt = static(8)

    def init(self, spaces: Spaces, environments: int, key: PRNGKeyArray) -> Graph:
        grid = self.cells.grid(spaces)
        return Graph.empty(grid, self.capacity, actions=spaces.actions, slots=self.slots)

    def reward(self, state: Graph, steps: Transition) -> Float[Array, " steps"]:
        counts = at(state.counts, state.find(steps.obs), steps.action)
        return entr(counts / jnp.maximum(counts.sum(-1, keepdims=True), 1)).sum(-1)
