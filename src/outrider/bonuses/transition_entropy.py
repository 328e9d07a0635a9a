"""A bonus for actions whose outcome is uncertain."""

from typing import ClassVar, final

import jax.numpy as jnp
from jax.scipy.special import entr
from jaxtyping import Array, Float, PRNGKeyArray

from outrider.bonuses.on_graph import AbstractCellBonus, AbstractEdgeBonus
from outrider.core.spaces import Spaces
from outrider.core.transition import Transition
from outrider.graph.graph import Graph, at


@final
class TransitionEntropy(AbstractEdgeBonus[Graph], AbstractCellBonus):
    """Pay the entropy of `P(j | i, a)`, the cells seen to follow this action in this cell."""

    name: ClassVar[str] = "transition-entropy"

    def init(self, spaces: Spaces, environments: int, key: PRNGKeyArray) -> Graph:
        return self.empty_graph(spaces, degree=False)

    def reward(self, state: Graph, steps: Transition) -> Float[Array, " steps"]:
        counts = at(state.counts, state.find(steps.obs), steps.action)
        return entr(counts / jnp.maximum(counts.sum(-1, keepdims=True), 1)).sum(-1)
