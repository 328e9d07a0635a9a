"""TD3, with hindsight relabelling on goal tasks."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, final

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray
from msgspec import Meta

from outrider.core.errors import InputError
from outrider.core.goal import Goal, distance
from outrider.core.learner import AbstractLearner, Diagnostics, Rewards
from outrider.core.part import filled, static
from outrider.core.random import stream
from outrider.core.spaces import Spaces
from outrider.core.transition import Batch, Clock, Observations, Transition
from outrider.core.values import Copies, Fraction, Natural, Positive, PositiveFraction, PositiveInt
from outrider.learners.control_networks import Controller, Controls
from outrider.learners.deterministic import AbstractDeterministic, Brain, Lesson
from outrider.learners.hindsight import Episodes, additions

# An offset of this many radii reads as one.
UNIT_RADII = 4
PROGRESS_GAIN = 5.0


class TD3State(NamedTuple):
    brain: Brain
    memory: Episodes


@final
class TD3(AbstractDeterministic, AbstractLearner[TD3State]):
    """Learn continuous actions with twin critics, and on a goal task from goals met by the way.

    Hindsight relabelling (Andrychowicz et al., 2017) swaps a step's goal for one that its episode
    achieved later, and works out its reward and termination anew.
    """

    discrete: ClassVar[bool] = False
    continuous: ClassVar[bool] = True

    n_step: Annotated[int, Meta(ge=1, le=100)] = static(1)
    buffer_size: PositiveInt = static(500_000)
    environments: Copies = static(1)
    warmup: Natural = 1000
    """Steps of uniform actions, without updates."""
    update_interval: PositiveInt = 1
    """Ticks between rounds of `updates` updates. A tick is one step of every environment."""
    updates: Natural = 1
    action_scale: PositiveFraction = 1.0
    """The share of the action range that it uses."""
    goal_reward: Literal["sparse", "distance", "progress", "task"] = static("sparse")
    """0 within `radius` and else -1; minus the distance; the sparse one plus the distance gained;
    or the task's own, which cannot be relabelled."""
    radius: Positive | None = static(None)
    """By default the one that the task's `compute_reward` has."""
    relabel: Fraction = 0.8
    relabel_window: PositiveInt = 50

    @property
    def copies(self) -> int:
        return self.environments

    def reach(self, spaces: Spaces) -> float:
        """How near counts as having reached a goal."""
        if radius := self.radius or (spaces.goal and spaces.goal.radius):
            return radius
        raise InputError(
            "The task's compute_reward does not pay one value within a radius of the goal and a "
            "lower one beyond. Set the learner's radius, or for td3, goal_reward=task."
        )

    def init(self, spaces: Spaces, example: Transition, key: PRNGKeyArray) -> TD3State:
        if self.buffer_size < self.environments:
            raise InputError("The learner's buffer_size must be at least its environments.")
        if self.step_counts and (added := additions(example)):
            raise InputError(
                f"Critics of step counts cannot hold {added[0]}. Turn step_counts off."
            )
        relabelled = spaces.goal and self.goal_reward != "task"
        unit = UNIT_RADII * self.reach(spaces) if relabelled else 1.0
        memory = Episodes.empty(example, self.buffer_size // self.environments)
        return TD3State(self.brain(spaces, spaces.controls, unit, key), memory)

    def warm(self, clock: Clock) -> Array:
        return clock.tick >= self.warmup // self.environments

    def act(
        self, state: TD3State, obs: Observations, first: Array, clock: Clock, key: PRNGKeyArray
    ) -> tuple[TD3State, Controls, None]:
        actions = self.explore(state.brain.controller(obs), self.warm(clock), key)
        return state, self.action_scale * actions, None

    def remember(self, state: TD3State, step: Transition, clock: Clock) -> TD3State:
        brain = state.brain._replace(reader=state.brain.reader.having_seen(step.next_obs))
        step = step._replace(action=step.action / self.action_scale)
        return TD3State(brain, state.memory.write(clock.tick, step))

    def updates_by(self, ticks: Int[Array, ""]) -> Int[Array, ""]:
        past_warmup = jnp.maximum(ticks - self.warmup // self.environments, 0)
        return past_warmup // self.update_interval * self.updates

    def sample(
        self,
        state: TD3State,
        clock: Clock,
        key: PRNGKeyArray,
        aims: Callable[[Transition], Array] | None = None,
        radius: Array | None = None,
    ) -> Batch:
        """A planner passes `aims`, the goals that it set. Reaching those ends nothing."""
        memory, spaces = state.memory, state.brain.reader.spaces
        places = memory.draw(clock.tick, self.batch_size, key)
        batch = memory.runs(clock.tick, places, self.n_step)
        if (goal := spaces.goal) is None or self.goal_reward == "task":
            return batch
        steps, later = batch.steps, memory.later(places, self.relabel_window, stream(key, "later"))
        own = (aims(steps) if aims else goal.desired(steps.obs))[:, 0]
        swapped = jax.random.uniform(stream(key, "swapped"), (len(own), 1)) < self.relabel
        goals = jnp.where(swapped, goal.achieved(later.next_obs), own)[:, None]
        radii = goal.radius or self.reach(spaces), self.reach(spaces) if radius is None else radius
        aimed = self._toward(goal, radii, steps, goals, final=not aims)
        # Nothing follows the step that ends a row, for whichever goal.
        ended = jnp.cumsum(aimed.terminated, 1) > aimed.terminated
        return Batch(aimed, jnp.where(ended, 0, batch.weight))

    def _toward(
        self, goal: Goal, radii: tuple[Any, Any], steps: Transition, goals: Array, final: bool
    ) -> Transition:
        """The steps as they would have been with these goals. `radii` are the task's and theirs."""
        task_radius, radius = radii
        here, there = goal.achieved(steps.obs), goal.achieved(steps.next_obs)
        left = distance(there, goals)
        reward = -left if self.goal_reward == "distance" else (left <= radius) - 1.0
        if self.goal_reward == "progress":
            reward += PROGRESS_GAIN * (distance(here, goals) - left) / radius
        won = (distance(there, goal.desired(steps.obs)) <= 1.001 * task_radius) & goal.terminates
        arrives = (left <= radius) & (goal.terminates and final)
        # An end for another cause, such as a fall, must not look like a way out of the costs.
        failed = steps.terminated & ~won & ~arrives
        return steps._replace(
            obs=goal.aimed(steps.obs, goals),
            next_obs=goal.aimed(steps.next_obs, goals),
            reward=jnp.where(failed, jnp.minimum(reward, 0) / (1 - self.gamma), reward),
            terminated=arrives | failed,
        )

    def update(
        self, state: TD3State, batch: Batch, rewards: Rewards, number: Array, clock: Clock
    ) -> tuple[TD3State, Diagnostics]:
        # The floor bounds the task's own returns, and not those with a bonus or shaping.
        learner = filled(self, "floor", None) if additions(batch.steps) else self
        brain, loss = learner.improve(state.brain, Lesson(batch, rewards, number, clock))
        return state._replace(brain=brain), {"loss": loss}

    def weights(self, state: TD3State) -> Controller:
        return state.brain.controller

    def scores(self, weights: Controller, obs: Observations) -> Float[Array, "*batch controls"]:
        """Its actions, for want of a choice to score."""
        return self.action_scale * weights(obs)

    def greedy(self, weights: Controller, scores: Controls) -> Controls:
        return scores

    def exploit(
        self, weights: Controller, memory: Any, obs: Observations, key: PRNGKeyArray
    ) -> tuple[Any, Controls]:
        return memory, self.scores(weights, obs)

    def draw(
        self, weights: Controller, memory: Any, obs: Observations, key: PRNGKeyArray
    ) -> tuple[Any, Controls]:
        return memory, self.action_scale * self.explore(weights(obs), jnp.array(True), key)
