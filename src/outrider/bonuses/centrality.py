"""The reward of the GNN-IRL paper, equation for equation."""

from typing import final

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from outrider.bonuses.on_graph import AbstractCellBonus, AbstractEdgeBonus
from outrider.core.spaces import Spaces
from outrider.core.transition import Transition
from outrider.core.values import Finite, Fraction, NonNegative
from outrider.graph.graph import Graph, Nodes, at


@final
class Centrality(AbstractEdgeBonus[Graph], AbstractCellBonus):
    """Pay `alpha * C(j) + beta / degree(j)` for arriving at node `j`; the paper's own equations.

    Pandian, Thirunavukarasu and Nagarajan (2025). `C(i)` is node `i`'s share of all transition
    probability, which comes to its share of the tried actions. No equation there uses the GNN, so
    none runs here. `scale` and `task_weight` are the paper's x and y.
    """

    scale: Finite = eqx.field(default=0.7, kw_only=True)
    task_weight: NonNegative = eqx.field(default=0.3, kw_only=True)
    decay: Fraction = eqx.field(default=0.96, kw_only=True)
    fade: Fraction = eqx.field(default=0.0, kw_only=True)
    alpha: NonNegative = 0.5
    beta: NonNegative = 0.5

    def init(self, spaces: Spaces, environments: int, key: PRNGKeyArray) -> Graph:
        return self.empty_graph(spaces, degree=True)

    def reward(self, state: Graph, steps: Transition) -> Float[Array, " steps"]:
        def worth(nodes: Nodes) -> Array:
            centrality = (at(state.tries, nodes) > 0).sum(-1) / jnp.maximum(state.pair_count, 1)
            return self.alpha * centrality + self.beta * state.isolation(nodes)

        return state.score(steps.next_obs, worth)
