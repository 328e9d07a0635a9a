"""Scout: an explorer that plans on a map, and policies that learn the task from its steps."""

import dataclasses
import math
from typing import Any, ClassVar, Literal, NamedTuple, final

import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from outrider.agents.scout.arbiter import (
    BEST,
    EXPECTED,
    EXPLORER,
    NETWORK,
    Arbiter,
    ArbiterState,
    Situation,
)
from outrider.agents.scout.atlas import Atlas, rebuilt, survey_due, surveyed
from outrider.agents.scout.exploiter import Exploiter, ExploiterState, Inputs
from outrider.agents.scout.layout import Layout
from outrider.core.errors import InputError
from outrider.core.learner import AbstractLearner, Actions, Diagnostics, Rewards, dithered
from outrider.core.part import static
from outrider.core.random import best, stream
from outrider.core.spaces import Spaces
from outrider.core.steps import when
from outrider.core.transition import Batch, Clock, Observations, Transition
from outrider.core.values import PositiveInt
from outrider.graph.frame import Frame
from outrider.graph.graph import Graph, at
from outrider.learners.dqn import QFunction
from outrider.planning import Explorer, Survey, Tables
from outrider.planning.explorer import ExplorerState, Moment
from outrider.planning.tables import UNKNOWN

MAX_NETWORK_INPUTS = 16_384


class ScoutState(NamedTuple):
    atlas: Atlas
    explorer: ExplorerState
    tables: Tables
    exploiter: ExploiterState
    arbiter: ArbiterState
    layout: Layout


class Policies(NamedTuple):
    leader: Int[Array, ""]
    network: tuple[QFunction, Inputs] | None
    frame: Frame
    graph: Graph
    expected: Float[Array, "nodes actions"]
    best: Float[Array, "nodes actions"]
    layout: Layout


@final
class Scout(AbstractLearner[ScoutState]):
    """Map the task breadth first, and learn it from every step taken; needs no tuning."""

    continuous: ClassVar[bool] = True

    cells: Survey = Survey()
    explorer: Explorer = Explorer()
    exploiter: Exploiter = Exploiter()
    arbiter: Arbiter = Arbiter()
    policies: tuple[Literal["network", "expected", "best"], ...] = static(
        ("network", "expected", "best")
    )
    pairs: PositiveInt = static(262_144)
    """How many pairs of a cell and an action the graph has room for."""

    def init(self, spaces: Spaces, example: Transition, key: PRNGKeyArray) -> ScoutState:
        if not self.policies:
            raise InputError("learner.policies needs at least one of network, expected and best.")
        if self.exploiter.dqn.environments > 1 or self.exploiter.dqn.frozen_targets:
            raise InputError("scout steps one environment for each seed, and freezes no targets.")
        nodes = max(self.pairs // spaces.actions, 16)
        states = math.inf if spaces.reals else math.prod(c.size for c in spaces.categories)
        wanted = states > nodes and spaces.inputs - len(spaces.reals) <= MAX_NETWORK_INPUTS
        network = "network" in self.policies and (wanted or len(self.policies) == 1)
        if not network and (added := [name for name in example.record if name != "learner"]):
            raise InputError(
                f"scout solves a task this small in tables, exactly, so {added[0]} would have no "
                "effect. Leave it out, or try sarsa or dqn."
            )
        layout = Layout(spaces, network, states > nodes or spaces.width > 1)
        atlas = Atlas.empty(layout, int(min(nodes, max(2 * states, 16))))
        return ScoutState(
            atlas,
            self.explorer.init(atlas.graph),
            Tables.empty(atlas.graph),
            self.exploiter.init(spaces, example.discrete(), key, network),
            self.arbiter.init(self._eligible(layout).index(True)),
            layout,
        )

    def discount(self, state: ScoutState) -> Array:
        return jnp.minimum(self.exploiter.dqn.gamma, state.arbiter.gamma)

    def blank_record(self) -> Array:
        """Whether the network chose the action."""
        return jnp.zeros(1, bool)

    def act(
        self, state: ScoutState, obs: Observations, first: Array, clock: Clock, key: PRNGKeyArray
    ) -> tuple[ScoutState, Actions, Array]:
        atlas, driver, values = state.atlas, state.arbiter.driver, state.tables.values
        (node,) = atlas.node(state.layout.sketch(obs))
        # A map that seemed whole has led to an untried action, as a rare start does.
        binned, untried = atlas.frame.binned.any(), at(atlas.graph.tries, node).min() == 0
        surprised = state.explorer.dry & untried & ~binned & (driver != NETWORK)
        driver = jnp.where(surprised, EXPLORER, driver)
        state = state._replace(arbiter=state.arbiter._replace(driver=driver))
        now = Moment(node, driver == EXPLORER, state.arbiter.steps == 0, binned)
        explorer, action, resting = self.explorer.act(
            state.explorer.reopened(surprised), atlas.graph, now, key
        )
        driver = jnp.where(
            now.driving & resting, EXPECTED if "expected" in self.policies else BEST, driver
        )
        for policy, table in ((EXPECTED, values.expected), (BEST, values.best)):
            action = jnp.where(driver == policy, best(key, at(table, node)), action)
        if state.layout.network:
            (chosen,) = self.exploiter.act(
                state.exploiter, obs, first, clock, stream(key, "network")
            )
            action = jnp.where(driver == NETWORK, chosen, action)
        actions = state.layout.action(action[None])
        return state._replace(explorer=explorer), actions, (driver == NETWORK)[None]

    def remember(self, state: ScoutState, step: Transition, clock: Clock) -> ScoutState:
        step = step.discrete()
        atlas, sketched = state.atlas, state.layout.sketched(step)
        between = atlas.frame.in_cells(sketched)
        atlas = Atlas(atlas.frame, atlas.extent.including(sketched), atlas.graph.record(between)[0])
        revisited = 5 * atlas.graph.size < 2 * clock.tick
        # Pictures that lead to different places are partial views, by which a model is misled.
        partial = state.explorer.random & bool(state.layout.spaces.images)
        exact = (~atlas.frame.binned.any() & revisited & ~partial) | (not state.layout.network)
        eligible = jnp.array(self._eligible(state.layout))
        now = Situation(eligible, exact, state.explorer.finished, clock.progress)
        arbiter = self.arbiter.observe(state.arbiter, step, now)
        tables = state.tables.with_step(atlas.graph, between, arbiter.steps == 0, clock.tick)
        state = state._replace(
            atlas=atlas,
            arbiter=arbiter,
            tables=tables.swept(atlas.graph, arbiter.gamma),
            exploiter=self.exploiter.remember(state.exploiter, step, clock),
        )
        if not state.layout.surveyed:
            return state
        return when(survey_due(clock.tick), lambda old: self._remapped(old, clock.tick), state)

    def updates_by(self, ticks: Int[Array, ""]) -> Int[Array, ""]:
        return self.exploiter.dqn.updates_by(ticks)

    def updates_due(self, clock: Clock) -> tuple[Int[Array, ""], Int[Array, ""]]:
        done, due = super().updates_due(clock)
        repeats = self.exploiter.repeats(clock.horizon)
        return done * repeats, due * repeats

    def sample(self, state: ScoutState, clock: Clock, key: PRNGKeyArray) -> Batch:
        return self.exploiter.sample(state.exploiter, clock, key)

    def update(
        self, state: ScoutState, batch: Batch, rewards: Rewards, number: Array, clock: Clock
    ) -> tuple[ScoutState, Diagnostics]:
        if not state.layout.network:
            return state, {"loss": jnp.zeros(())}
        exploiter, diagnostics = self.exploiter.update(
            state.exploiter, batch, rewards, self.discount(state), clock
        )
        return state._replace(exploiter=exploiter), diagnostics

    def gauges(self, state: ScoutState) -> Diagnostics:
        found = {
            "nodes": state.atlas.graph.size,
            "leader": state.arbiter.leader,
            "round": state.explorer.round.level,
            "noise": (~state.atlas.frame.used).sum(),
        }
        return {name: value.astype(jnp.float32) for name, value in found.items()}

    def weights(self, state: ScoutState) -> Policies:
        exploiter, (frame, _, graph) = state.exploiter, state.atlas
        network = self.exploiter.learner.weights(exploiter.dqn), exploiter.inputs
        model = dict.fromkeys(("tries", "successors", "counts", "outcomes", "cells"))
        return Policies(
            state.arbiter.leader,
            network if state.layout.network else None,
            frame,
            dataclasses.replace(graph, **model),
            state.tables.values.expected,
            state.tables.values.best,
            state.layout,
        )

    def scores(self, weights: Policies, obs: Observations) -> Float[Array, "*batch actions"]:
        nodes = weights.graph.find(weights.frame.cell(weights.layout.sketch(obs)))
        scores = jnp.where(
            weights.leader == BEST, at(weights.best, nodes), at(weights.expected, nodes)
        )
        known = (nodes != weights.graph.overflow) & (scores.max(-1) > UNKNOWN)
        if weights.network is None:
            return jnp.where(known[..., None], scores, 0)
        tabled = known & (weights.leader != NETWORK)
        return jnp.where(tabled[..., None], scores, self.exploiter.scores(weights.network, obs))

    def greedy(self, weights: Policies, scores: Float[Array, "*batch actions"]) -> Array:
        return weights.layout.action(scores.argmax(-1))

    def exploit(
        self, weights: Policies, memory: Any, obs: Observations, key: PRNGKeyArray
    ) -> tuple[Any, Actions]:
        return memory, weights.layout.action(best(key, self.scores(weights, obs)))

    def draw(
        self, weights: Policies, memory: Any, obs: Observations, key: PRNGKeyArray
    ) -> tuple[Any, Actions]:
        scores = self.scores(weights, obs)
        return memory, weights.layout.action(dithered(key, best(key, scores), scores.shape[-1]))

    def _eligible(self, layout: Layout) -> list[bool]:
        return [layout.network, "expected" in self.policies, "best" in self.policies]

    def _remapped(self, state: ScoutState, tick: Array) -> ScoutState:
        atlas, exploiter = state.atlas, state.exploiter
        replay, dry = exploiter.dqn.replay, state.explorer.dry
        frame, extent, changed = surveyed(self.cells, atlas, replay, state.layout, dry, tick)
        graph, values = rebuilt(atlas, state.tables.values, frame, replay, state.layout, tick)
        return state._replace(
            atlas=Atlas(frame, extent, graph),
            explorer=state.explorer.remapped(changed),
            tables=state.tables._replace(values=values),
            exploiter=self.exploiter.reading(exploiter, state.layout.read(frame.used)),
        )
