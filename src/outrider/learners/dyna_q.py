"""Dyna-Q over the transition graph."""

import dataclasses
from typing import Annotated, Any, ClassVar, NamedTuple, final

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray
from msgspec import Meta

from outrider.core.errors import InputError
from outrider.core.learner import Actions, Diagnostics, Rewards
from outrider.core.part import Part, static
from outrider.core.random import indices
from outrider.core.selector import AbstractValueLearner, Choice
from outrider.core.shaper import AbstractShaper
from outrider.core.spaces import Spaces
from outrider.core.transition import Batch, Clock, Observations, Transition
from outrider.core.values import Fraction, PositiveInt
from outrider.graph.cells import Cells
from outrider.graph.graph import Graph, at, put


class Table(NamedTuple):
    graph: Graph
    values: Float[Array, "nodes actions"]


class DynaState(NamedTuple):
    table: Table
    pairs: Int[Array, " pairs"]
    """Each tried `node * actions + action`, in order of first try."""
    latest: Int[Array, ""]
    selector: Any
    records: dict[str, Any]
    """What shapers stored with the latest try of each pair."""


@final
class DynaQ(AbstractValueLearner[DynaState]):
    """Back up the latest step's pair and `planning_steps` tried pairs, in turn, on a count model.

    A backup is `Q(s, a) = R(s, a) + gamma * sum P(s' | s, a) max Q(s', .)`. Sutton (1990), with
    the expected backups of Saydaliev and Ould Bay (2024). Termination leads to a state worth
    zero. Untried pairs stay at zero, which explores wherever rewards are negative.
    """

    name: ClassVar[str] = "dyna-q"

    gamma: Fraction = 0.99
    planning_steps: Annotated[int, Meta(ge=0, le=10_000)] = static(5)
    cells: Cells = Cells()
    capacity: PositiveInt = static(16_384)
    slots: PositiveInt = static(12)

    @property
    def diagnostics(self) -> tuple[str, ...]:
        return ("update_size",)

    def admit(self, bonus: Part, recorded: bool) -> None:
        if recorded and not isinstance(bonus, AbstractShaper):
            raise InputError(f"dyna-q keeps a model, not steps, so it cannot replay {bonus.name}.")

    def init(self, spaces: Spaces, example: Transition, key: PRNGKeyArray) -> DynaState:
        if self.selector.ensemble:
            raise InputError(f"{self.selector.name} needs value heads, and dyna-q has one table.")
        grid = self.cells.grid(spaces)
        graph = Graph.empty(
            grid, self.capacity, actions=spaces.actions, slots=self.slots, outcomes=True
        )
        return DynaState(
            Table(graph, jnp.zeros(graph.tries.shape)),
            pairs=jnp.zeros(graph.tries.size, jnp.int32),
            latest=jnp.zeros((), jnp.int32),
            selector=self.selector.init(spaces, 1),
            records=jax.tree.map(lambda x: x.repeat(graph.tries.size, 0), example.record),
        )

    def act(
        self, state: DynaState, obs: Observations, first: Array, clock: Clock, key: PRNGKeyArray
    ) -> tuple[DynaState, Actions, None]:
        choice = Choice(self.scores(state.table, obs)[:, None], obs, first)
        selector, actions = self.selector.select(state.selector, choice, clock, key)
        return state._replace(selector=selector), actions, None

    def remember(self, state: DynaState, step: Transition, clock: Clock) -> DynaState:
        graph, _ = state.table.graph.record(step)
        pair = (graph.find(step.obs) * graph.tries.shape[1] + step.action)[0]
        # The write lands past the list's end, and becomes part of it only if the pair was new.
        pairs = put(state.pairs, (state.table.graph.pair_count,), pair)
        selector = self.selector.observe(state.selector, step)
        records = jax.tree.map(lambda x, new: put(x, (pair,), new[0]), state.records, step.record)
        return DynaState(Table(graph, state.table.values), pairs, pair, selector, records)

    def updates_by(self, ticks: Int[Array, ""]) -> Int[Array, ""]:
        return ticks

    def sample(self, state: DynaState, clock: Clock, key: PRNGKeyArray) -> Batch:
        """One row a pair: its successors, then termination, weighted by their probabilities."""
        graph = state.table.graph
        drawn = at(state.pairs, indices(key, (self.planning_steps,), graph.pair_count))
        pairs = jnp.concatenate([state.latest[None], drawn])
        nodes, actions = jnp.divmod(pairs, graph.tries.shape[1])
        reward, ending = jnp.split(at(graph.outcomes, nodes, actions), 2, -1)
        counts = at(graph.counts, nodes, actions)
        going_on = (1 - ending) * counts / jnp.maximum(counts.sum(-1, keepdims=True), 1)
        weight = jnp.concatenate([going_on, 1 - going_on.sum(-1, keepdims=True)], -1)
        successors = jnp.concatenate([at(graph.successors, nodes, actions), nodes[:, None]], -1)
        sources, actions, reward, terminated = jnp.broadcast_arrays(
            nodes[:, None], actions[:, None], reward, jnp.arange(self.slots + 1)[None] == self.slots
        )
        obs, next_obs = (graph.grid.centre(at(graph.cells, x)) for x in (sources, successors))
        no = jnp.zeros_like(terminated)
        record = jax.tree.map(
            lambda x: at(x, jnp.broadcast_to(pairs[:, None], sources.shape)), state.records
        )
        record["learner"] = sources, successors
        return Batch(Transition(obs, actions, reward, next_obs, terminated, no, no, record), weight)

    def update(
        self, state: DynaState, batch: Batch, rewards: Rewards, number: Array, clock: Clock
    ) -> tuple[DynaState, Diagnostics]:
        sources, successors = batch.steps.record["learner"]
        reward = (batch.weight * rewards).sum(-1)
        discount = jnp.where(batch.steps.terminated, 0, self.gamma * batch.weight)

        def back_up(values: Array, row: tuple[Array, ...]) -> tuple[Array, Array]:
            node, action, reward, discount, successors = row
            new = reward + (discount * self.selector.backup(at(values, successors))).sum()
            new = jnp.where(node == state.table.graph.overflow, 0, new)
            new, old = jax.lax.optimization_barrier((new, at(values, node, action)))
            return put(values, (node, action), new), jnp.abs(new - old)

        rows = sources[:, 0], batch.steps.action[:, 0], reward, discount, successors
        values, changes = jax.lax.scan(back_up, state.table.values, rows)
        return state._replace(table=state.table._replace(values=values)), {
            "update_size": changes[0]
        }

    def weights(self, state: DynaState) -> Table:
        model = dict.fromkeys(("tries", "successors", "counts", "outcomes"))
        return state.table._replace(graph=dataclasses.replace(state.table.graph, **model))

    def scores(self, weights: Table, obs: Observations) -> Float[Array, "*batch actions"]:
        return at(weights.values, weights.graph.find(obs))
