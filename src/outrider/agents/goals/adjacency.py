"""An embedding of goals in which those a few steps apart lie within one of each other."""

from typing import NamedTuple, final

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from outrider.core.adam import adam
from outrider.core.goal import Goal
from outrider.core.networks import Network
from outrider.core.part import Part, static
from outrider.core.random import stream
from outrider.core.spaces import Spaces
from outrider.core.steps import gradient_step, optimiser_state
from outrider.core.values import Natural, Positive, PositiveInt, Widths
from outrider.learners.hindsight import Episodes

MAX_CELLS = 4096
MIN_SIDE = 8
PAIRS = 50_000
NEAR, FAR = 1.0, 1.2


class Embedding(NamedTuple):
    network: Network
    optimiser: optax.OptState


def apart(network: Network, goal: Goal, one: Array, other: Array) -> Float[Array, " rows"]:
    offsets = network(2 * goal.unit(one)) - network(2 * goal.unit(other))
    return jnp.sqrt((offsets**2).sum(-1) + 1e-8)


@final
class Adjacency(Part):
    """Zhang et al. (2020). Cells are adjacent if replay holds a way between them of few steps."""

    hidden: Widths = static((128, 128, 128))
    outputs: PositiveInt = static(32)
    cell: Positive = static(1.0)
    """The width of a cell, within what gives 8 a side and 4,096 in all."""
    steps: PositiveInt = 5
    interval: PositiveInt = 50_000
    """Steps between fits."""
    updates: Natural = 1000
    batch_size: PositiveInt = static(64)
    learning_rate: Positive = 2e-4

    def new(self, goal: Goal, key: PRNGKeyArray) -> Embedding:
        network = Network(Spaces.of_reals(goal.size), self.hidden, self.outputs, key, False)
        return Embedding(network, optimiser_state(adam(self.learning_rate), network))

    def fitted(
        self, embedding: Embedding, goal: Goal, memory: Episodes, tick: Array, key: PRNGKeyArray
    ) -> Embedding:
        places = memory.draw(tick, PAIRS, key)
        later = memory.later(places, self.steps - 1, stream(key, "later"))
        (one, one_cell), (other, other_cell) = (
            self._cells(goal, goal.achieved(obs))
            for obs in (memory.read(places).obs, later.next_obs)
        )
        adjacent = jnp.eye(int(self._shape(goal).prod()), dtype=bool)
        adjacent = adjacent.at[one_cell, other_cell].set(True).at[other_cell, one_cell].set(True)

        def update(number: Array, old: Embedding) -> Embedding:
            draw = jax.random.fold_in(stream(key, "pairs"), number)
            own, stranger = jax.random.randint(draw, (2, self.batch_size // 2), 0, PAIRS)
            left, right = jnp.concatenate([own, own]), jnp.concatenate([own, stranger])

            def loss(network: Network) -> Array:
                gaps = apart(network, goal, one[left], other[right])
                near = adjacent[one_cell[left], other_cell[right]]
                return jnp.maximum(jnp.where(near, gaps - NEAR, FAR - gaps), 0).mean()

            return Embedding(*gradient_step(adam(self.learning_rate), loss, *old)[:2])

        return jax.lax.fori_loop(0, self.updates, update, embedding)

    def _shape(self, goal: Goal) -> np.ndarray:
        extent = np.subtract(goal.high, goal.low)
        most = max(int(MAX_CELLS ** (1 / goal.size) + 1e-9), 1)
        return np.clip(np.round(extent / self.cell), min(MIN_SIDE, most), most).astype(int)

    def _cells(self, goal: Goal, points: Array) -> tuple[Array, Array]:
        """Each point's cell: its centre and its number."""
        shape = self._shape(goal)
        cells = jnp.clip((goal.unit(points) + 1) / 2 * shape[None], 0, shape[None] - 1).astype(int)
        numbers = jnp.ravel_multi_index(tuple(cells.T), shape.tolist(), mode="clip")
        return goal.from_unit((2 * cells + 1) / shape[None] - 1), numbers
