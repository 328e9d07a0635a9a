"""A second TD3, which acts once in several steps by choosing a subgoal."""

from typing import Annotated, NamedTuple, final

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, PRNGKeyArray
from msgspec import Meta

from outrider.agents.goals.base import GoalState, Moment, Points, goal_of
from outrider.core.goal import Goal
from outrider.core.part import static
from outrider.core.random import seed_key
from outrider.core.spaces import Spaces
from outrider.core.transition import Batch, Clock, Observations, Transition
from outrider.core.values import Positive, PositiveInt
from outrider.learners.control_networks import Controller, Controls
from outrider.learners.deterministic import AbstractDeterministic, Brain, Lesson
from outrider.learners.hindsight import Episodes, Places


class Leg(NamedTuple):
    """The steps under one subgoal. Each step's record holds its own, so legs need no replay."""

    subgoal: Points
    phase: Int[Array, " environments"]
    """Steps since the subgoal was chosen."""


class Legs(NamedTuple):
    start: Places
    end: Places
    whole: Bool[Array, " rows"]
    """False where the leg is under way, or has partly left the ring."""

    def batch(self, first: Transition, last: Transition, action: Controls) -> Batch:
        """Each leg as one step."""
        steps = last._replace(obs=first.obs, action=action, record=None)
        return Batch(jax.tree.map(lambda x: x[:, None], steps), self.whole[:, None].astype(float))


@final
class HighLevel(AbstractDeterministic):
    interval: Annotated[int, Meta(ge=1, le=1000)] = static(10)
    """Steps under each subgoal."""
    span: Positive | None = None
    """Subgoals are offsets of up to this along each axis; None is anywhere in the goals' box."""
    update_every: PositiveInt = 10
    """Updates of the low level between its own."""

    def new(self, spaces: Spaces, key: PRNGKeyArray) -> Brain:
        assert spaces.goal is not None
        return self.brain(spaces, spaces.goal.size, spaces.goal.extent / 4, key)

    def blank_leg(self, goal: Goal, environments: int) -> Leg:
        return Leg(jnp.zeros((environments, goal.size)), jnp.zeros(environments, int))

    def advance(self, controller: Controller, leg: Leg, now: Moment) -> Leg:
        """A subgoal stays where it is in the maze while the robot moves."""
        action = controller(now.obs)
        if now.warm is not None:
            action = self.explore(action, now.warm, now.key)
        phase = jnp.where(now.first, 0, (leg.phase + 1) % self.interval)
        chosen = self.subgoal(goal_of(controller.reader), now.obs, action)
        return Leg(jnp.where(phase[:, None] == 0, chosen, leg.subgoal), phase)

    def subgoal(self, goal: Goal, obs: Observations, action: Controls) -> Points:
        if self.span is None:
            return goal.from_unit(action)
        return goal.achieved(obs) + jnp.minimum(self.span, goal.extent) * action

    def action(self, goal: Goal, obs: Observations, subgoal: Points) -> Controls:
        """The action that chooses `subgoal`, or the nearest that there is."""
        if self.span is None:
            return jnp.clip(goal.unit(subgoal), -1, 1)
        return jnp.clip((subgoal - goal.achieved(obs)) / jnp.minimum(self.span, goal.extent), -1, 1)

    def legs(self, memory: Episodes, clock: Clock, key: PRNGKeyArray) -> Legs:
        places = memory.draw(clock.tick, self.batch_size, key)
        start = places.ticks - memory.read(places).record["learner"].note.leg.phase
        (last, over), oldest = memory.ends(places), memory.oldest(clock.tick)
        end = start + self.interval - 1
        return Legs(
            places._replace(ticks=jnp.maximum(start, oldest)),
            places._replace(ticks=jnp.minimum(end, last)),
            (start >= oldest) & (over | (end <= last)),
        )

    def turn(self, state: GoalState, lesson: Lesson) -> tuple[Array, Array, PRNGKeyArray]:
        """Whether an update is due with this one of the low level, its number and its key."""
        number = lesson.number // self.update_every
        key = jax.random.fold_in(seed_key(~state.low.brain.seed), number)
        return lesson.number % self.update_every == 0, number, key


def having_seen(brain: Brain, step: Transition) -> Brain:
    return brain._replace(reader=brain.reader.having_seen(step.next_obs))
