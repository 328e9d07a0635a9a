"""Selection by upper confidence bounds."""

from typing import final

import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from outrider.core.learner import Actions
from outrider.core.part import static
from outrider.core.random import best
from outrider.core.selector import AbstractSelector, Choice
from outrider.core.spaces import Spaces
from outrider.core.transition import Clock, Transition
from outrider.core.values import NonNegative, PositiveInt
from outrider.graph import Cells, Graph
from outrider.graph.graph import at


@final
class UCB(AbstractSelector[Graph]):
    """Maximise `Q + scale * sqrt(2 ln(1 + N(i)) / n(i, a))` in cell `i`, untried actions first.

    UCB1 of Auer et al. (2002), with each cell as its own bandit.
    """

    scale: NonNegative = 1.0
    cells: Cells = Cells()
    capacity: PositiveInt = static(65_536)

    def init(self, spaces: Spaces, environments: int) -> Graph:
        return Graph.empty(self.cells.grid(spaces), self.capacity, actions=spaces.actions)

    def bounds(self, state: Graph, choice: Choice) -> Float[Array, "environments actions"]:
        nodes = state.find(choice.obs)
        tries = at(state.tries, nodes)
        visits = at(state.visits, nodes) + choice.first  # a start is recorded with its step
        width = jnp.sqrt(2 * jnp.log1p(visits)[:, None] / jnp.maximum(tries, 1))
        bounds = jnp.where(tries == 0, jnp.inf, choice.values[:, 0] + self.scale * width)
        # A full graph cannot count new cells, which would stay untried and random for ever.
        uncounted = (nodes == state.overflow) & (state.size == state.overflow)
        return jnp.where(uncounted[:, None], choice.values[:, 0], bounds)

    def select(
        self, state: Graph, choice: Choice, clock: Clock, key: PRNGKeyArray
    ) -> tuple[Graph, Actions]:
        return state, best(key, self.bounds(state, choice))

    def observe(self, state: Graph, step: Transition) -> Graph:
        return state.record(step)[0]
