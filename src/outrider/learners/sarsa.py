"""Tabular SARSA."""

from typing import Any, ClassVar, final

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from outrider.core.errors import InputError
from outrider.core.learner import Actions, Diagnostics, Rewards
from outrider.core.part import static
from outrider.core.selector import AbstractValueLearner, Choice
from outrider.core.spaces import Spaces
from outrider.core.transition import Batch, Clock, Observations, Transition
from outrider.core.values import Positive, PositiveFraction, PositiveInt
from outrider.graph.cells import Cells
from outrider.graph.graph import Graph, at, put
from outrider.learners.dyna_q import Table
from outrider.learners.online import AbstractOnlineLearner, OnlineState

State = OnlineState[Table]


@final
class Sarsa(AbstractOnlineLearner[Table], AbstractValueLearner[State]):
    """Move `Q(s, a)` toward `r + gamma * Q(s', a')`, with `a'` drawn from the policy.

    Rummery and Niranjan (1994). Unless a selector is added, it acts by `softmax(Q / T)`.
    """

    needs_selector: ClassVar[bool] = False

    learning_rate: PositiveFraction = 0.25
    temperature: Positive = 0.01
    cells: Cells = Cells()
    capacity: PositiveInt = static(16_384)

    def init(self, spaces: Spaces, example: Transition, key: PRNGKeyArray) -> State:
        if self.selector and self.selector.ensemble:
            raise InputError(f"{self.selector.name} needs value heads, and sarsa has one table.")
        graph = Graph.empty(self.cells.grid(spaces), self.capacity)
        table = Table(graph, jnp.zeros((len(graph.visits), spaces.actions)))
        selector = self.selector and self.selector.init(spaces, 1)
        return OnlineState(table, example, jax.random.bits(key), selector)

    def act(
        self, state: State, obs: Observations, first: Array, clock: Clock, key: PRNGKeyArray
    ) -> tuple[State, Actions, None]:
        choice = Choice(self.scores(state.weights, obs)[:, None], obs, first)
        selector, actions = self._select(state, choice, clock, key)
        return state._replace(selector=selector), actions, None

    def remember(self, state: State, step: Transition, clock: Clock) -> State:
        table = state.weights._replace(graph=state.weights.graph.record(step)[0])
        selector = self.selector and self.selector.observe(state.selector, step)
        return OnlineState(table, step, state.seed, selector)

    def update(
        self, state: State, batch: Batch, rewards: Rewards, number: Array, clock: Clock
    ) -> tuple[State, Diagnostics]:
        step, (graph, values) = batch.flat(), state.weights
        node, action = graph.find(step.obs)[0], step.action[0]
        old, following = at(values, node, action), self.scores(state.weights, step.next_obs)
        choice = Choice(following[:, None], step.next_obs, jnp.zeros(1, bool))
        _, (drawn,) = self._select(state, choice, clock, state.key(clock))
        error = self.target(step, rewards[0], following[:, drawn]) - old
        new = jnp.where(node == graph.overflow, 0, old + self.learning_rate * error)
        new, error = jax.lax.optimization_barrier((new, error))
        table = Table(graph, put(values, (node, action), new))
        return state._replace(weights=table), {"td_error": jnp.abs(error)}

    def scores(self, weights: Table, obs: Observations) -> Float[Array, "*batch actions"]:
        return at(weights.values, weights.graph.find(obs))

    def draw(
        self, weights: Table, memory: Any, obs: Observations, key: PRNGKeyArray
    ) -> tuple[Any, Actions]:
        return memory, jax.random.categorical(key, self.scores(weights, obs) / self.temperature)

    def _select(
        self, state: State, choice: Choice, clock: Clock, key: PRNGKeyArray
    ) -> tuple[Any, Actions]:
        if self.selector:
            return self.selector.select(state.selector, choice, clock, key)
        return None, jax.random.categorical(key, choice.values[:, 0] / self.temperature)
