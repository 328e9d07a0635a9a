"""A planner that sets waypoints, over a TD3 that learns to reach them."""

import abc
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from outrider.core.errors import InputError
from outrider.core.goal import Goal
from outrider.core.learner import AbstractLearner, Diagnostics, Rewards
from outrider.core.random import seed_key, stream
from outrider.core.spaces import Spaces
from outrider.core.transition import Batch, Clock, Observations, Transition
from outrider.learners.control_networks import Controller, Controls, Reader
from outrider.learners.deterministic import Lesson
from outrider.learners.hindsight import Episodes, Places, additions
from outrider.learners.td3 import TD3, TD3State

Points = Float[Array, "*batch goal"]

AIMS_KEPT = 400


class Aim(NamedTuple):
    """The record of each step."""

    waypoint: Points
    note: Any = None


class GoalState(NamedTuple):
    low: TD3State
    planner: Any
    course: Any

    @property
    def goal(self) -> Goal:
        return goal_of(self.low.brain.reader)

    def key(self, clock: Clock) -> PRNGKeyArray:
        """For what the planner does with a new step."""
        return jax.random.fold_in(seed_key(self.low.brain.seed), ~clock.tick)


class Guide(NamedTuple):
    """All that acting needs."""

    controller: Controller
    planner: Any

    @property
    def goal(self) -> Goal:
        return goal_of(self.controller.reader)


class Moment(NamedTuple):
    obs: Observations
    first: Bool[Array, " environments"]
    key: PRNGKeyArray
    warm: Array | None = None
    """In training, whether the warm-up is over; None outside it."""


def goal_of(reader: Reader) -> Goal:
    assert reader.spaces.goal is not None
    return reader.spaces.goal


class AbstractGoalLearner(AbstractLearner[GoalState]):
    """Replay keeps the task's own goal and reward; each step's waypoint is in its record."""

    discrete: ClassVar[bool] = False
    continuous: ClassVar[bool] = True
    counts_steps: ClassVar[bool] = False

    low: TD3

    @abc.abstractmethod
    def new_planner(self, spaces: Spaces, low: TD3State, key: PRNGKeyArray) -> Any:
        """The planner before any experience."""

    @abc.abstractmethod
    def blank_course(self, guide: Guide, environments: int) -> Any:
        """What each environment's episode keeps from step to step."""

    @abc.abstractmethod
    def steer(self, guide: Guide, course: Any, now: Moment) -> tuple[Any, Aim]:
        """Choose each environment's waypoint."""

    def guiding(self, state: GoalState) -> Any:
        """The part of the planner that `steer` needs."""
        return state.planner

    def track(self, state: GoalState, step: Transition, clock: Clock) -> GoalState:
        """Let the planner take in the step, which is in replay by now."""
        return state

    def improve(self, state: GoalState, lesson: Lesson) -> tuple[GoalState, Array]:
        """Make one update of the low level, and those of the planner that fall due with it."""
        brain, loss = self.low.improve(state.low.brain, lesson)
        return state._replace(low=state.low._replace(brain=brain)), loss

    def nodes(self, state: GoalState) -> tuple[Any, dict[str, Any]] | None:
        """Its graph's positions, and further columns that describe them."""
        return None

    def due(self, clock: Clock, after: int, interval: int) -> tuple[Array, Array]:
        """Whether work is due that starts `after` steps past the warm-up, and the ticks since."""
        since = clock.tick - (self.low.warmup + after) // self.copies
        return (since >= 0) & (since % jnp.maximum(interval // self.copies, 1) == 0), since

    @property
    def copies(self) -> int:
        return self.low.copies

    def init(self, spaces: Spaces, example: Transition, key: PRNGKeyArray) -> GoalState:
        self._check(spaces, example)
        low = self.low.init(spaces, example, key)
        state = GoalState(low, self.new_planner(spaces, low, stream(key, "planner")), None)
        course = self.blank_course(guide := self.weights(state), self.copies)
        # Replay needs room for each step's aim, whose shape only steering can tell.
        now = Moment(example.obs, example.first, key, jnp.array(True))
        _, aim = jax.eval_shape(lambda: self.steer(guide, course, now))
        example = example._replace(record=example.record | {"learner": aim})
        memory = Episodes.empty(example, len(low.memory.replay.rows))
        return GoalState(low._replace(memory=memory), state.planner, course)

    def act(
        self, state: GoalState, obs: Observations, first: Array, clock: Clock, key: PRNGKeyArray
    ) -> tuple[GoalState, Controls, Aim]:
        now = Moment(obs, first, stream(key, "planner"), self.low.warm(clock))
        course, aim = self.steer(self.weights(state), state.course, now)
        aimed = state.goal.aimed(obs, aim.waypoint)
        _, actions, _ = self.low.act(state.low, aimed, first, clock, key)
        return state._replace(course=course), actions, aim

    def remember(self, state: GoalState, step: Transition, clock: Clock) -> GoalState:
        low = self.low.remember(state.low, step, clock)
        return self.track(state._replace(low=low), step, clock)

    def updates_by(self, ticks: Int[Array, ""]) -> Int[Array, ""]:
        return self.low.updates_by(ticks)

    def sample(self, state: GoalState, clock: Clock, key: PRNGKeyArray) -> Batch:
        return self.low.sample(state.low, clock, key, waypoints)

    def update(
        self, state: GoalState, batch: Batch, rewards: Rewards, number: Array, clock: Clock
    ) -> tuple[GoalState, Diagnostics]:
        state, loss = self.improve(state, Lesson(batch, rewards, number, clock))
        return state, {"loss": loss}

    def weights(self, state: GoalState) -> Guide:
        return Guide(state.low.brain.controller, self.guiding(state))

    def scores(self, weights: Guide, obs: Observations) -> Controls:
        return self.low.scores(weights.controller, obs)

    def first_memory(self, weights: Guide, environments: int) -> Any:
        return self.blank_course(weights, environments), jnp.ones(environments, bool)

    def exploit(
        self, weights: Guide, memory: Any, obs: Observations, key: PRNGKeyArray
    ) -> tuple[Any, Controls]:
        return self._play(self.low.exploit, weights, memory, obs, key)

    def draw(
        self, weights: Guide, memory: Any, obs: Observations, key: PRNGKeyArray
    ) -> tuple[Any, Controls]:
        return self._play(self.low.draw, weights, memory, obs, key)

    def maps(self, state: GoalState, since: int, ticks: int) -> dict[str, dict[str, Any]]:
        """Its graph, and where it was heading at evenly spread steps from tick `since` on."""
        memory, goal = jax.device_put(state.low.memory), state.goal
        since = max(since, ticks - len(memory.replay.rows))
        # A stride of a fraction keeps out of time with episodes and environments.
        when = np.linspace(since, ticks - 1, AIMS_KEPT).astype(int)
        steps = memory.read(Places(jnp.asarray(when), jnp.arange(AIMS_KEPT) % self.copies))
        here, there = np.asarray(goal.achieved(steps.obs)), np.asarray(waypoints(steps))
        tables = {"aims": _plane(here) | {f"to_{k}": x for k, x in _plane(there).items()}}
        if graph := self.nodes(state):
            tables["waypoints"] = _plane(np.asarray(graph[0])) | graph[1]
        return tables

    def _check(self, spaces: Spaces, example: Transition) -> None:
        if spaces.goal is None:
            raise InputError(
                f"{self.name} needs a task with Gymnasium's goal convention: a Dict of "
                "observation, achieved_goal and desired_goal, and compute_reward. Else try td3."
            )
        if added := additions(example):
            raise InputError(f"{self.name} rewards its waypoints alone. Add {added[0]} to td3.")
        if self.counts_steps and not (self.low.step_counts and self.low.goal_reward == "sparse"):
            raise InputError(f"{self.name} measures ways by step_counts of a sparse goal_reward.")
        if self.low.goal_reward == "task":
            raise InputError("The task does not reward waypoints, so goal_reward cannot be task.")

    def _play(
        self, act: Any, guide: Guide, memory: Any, obs: Observations, key: PRNGKeyArray
    ) -> tuple[Any, Controls]:
        course, first = memory
        course, aim = self.steer(guide, course, Moment(obs, first, stream(key, "planner")))
        _, actions = act(guide.controller, None, guide.goal.aimed(obs, aim.waypoint), key)
        return (course, jnp.zeros_like(first)), actions


def waypoints(steps: Transition) -> Points:
    return steps.record["learner"].waypoint


def visited(state: GoalState, clock: Clock, count: int, key: PRNGKeyArray) -> Observations:
    """Observations drawn from replay."""
    memory = state.low.memory
    return memory.read(memory.draw(clock.tick, count, key)).next_obs


def _plane(points: np.ndarray) -> dict[str, np.ndarray]:
    return {"x": points[:, 0], "y": points[:, 1] if points.shape[1] > 1 else 0 * points[:, 0]}
