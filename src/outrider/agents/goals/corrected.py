"""What HIRO and HIGL share: a high level that learns from legs with corrected subgoals."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from outrider.agents.goals.base import AbstractGoalLearner, Aim, GoalState, Guide, Moment
from outrider.agents.goals.high_level import HighLevel, Leg, having_seen
from outrider.core.goal import distance
from outrider.core.part import static
from outrider.core.random import stream
from outrider.core.transition import Clock, Transition
from outrider.core.values import Natural, Positive
from outrider.learners.control_networks import Controller, Controls
from outrider.learners.deterministic import Brain, Lesson
from outrider.learners.hindsight import Places
from outrider.learners.td3 import TD3

CANDIDATE_SPREAD = 0.5


class Note(NamedTuple):
    leg: Leg


class Hierarchy(NamedTuple):
    high: Brain
    extra: Any = None


class AbstractCorrected(AbstractGoalLearner):
    low: TD3 = TD3(
        environments=8,
        warmup=4000,
        updates=2,
        gamma=0.95,
        goal_reward="distance",
        relabel=0,
        blind=True,
        loss="huber",
    )
    high: HighLevel = HighLevel(span=10, gamma=0.95, batch_size=64, loss="huber", update_every=4)
    candidates: Natural = static(10)
    """Random subgoals to try in the correction, beside the stored one and the way really gone."""
    corrects: bool = static(True)
    dense: bool = static(True)
    """Pay the high level minus the distance to the goal, as HIRO's paper does, not the reward."""
    reward_scale: Positive = 0.1

    def blank_course(self, guide: Guide, environments: int) -> Leg:
        return self.high.blank_leg(guide.goal, environments)

    def guiding(self, state: GoalState) -> Controller:
        return state.planner.high.controller

    def steer(self, guide: Guide, course: Leg, now: Moment) -> tuple[Leg, Aim]:
        leg = self.high.advance(guide.planner, course, now)
        return leg, Aim(leg.subgoal, Note(leg))

    def track(self, state: GoalState, step: Transition, clock: Clock) -> GoalState:
        high = having_seen(state.planner.high, step)
        return state._replace(planner=state.planner._replace(high=high))

    def high_lesson(
        self, state: GoalState, number: Array, clock: Clock, key: PRNGKeyArray
    ) -> Lesson:
        memory, goal = state.low.memory, state.goal
        legs = self.high.legs(memory, clock, key)
        ticks = legs.start.ticks[:, None] + jnp.arange(self.high.interval)[None]
        end = legs.end.ticks[:, None]
        steps = memory.read(Places(jnp.minimum(ticks, end), legs.start.environments[:, None]))
        first, last = (jax.tree.map(lambda x, n=n: x[:, n], steps) for n in (0, -1))
        action = self.high.action(goal, first.obs, first.record["learner"].waypoint)
        if self.corrects:
            action = self.corrected(state, steps, ticks <= end, action, stream(key, "candidates"))
        away = distance(goal.achieved(steps.next_obs), goal.desired(steps.obs))
        rewards = jnp.where(ticks <= end, -away if self.dense else steps.reward, 0)
        rewards = self.reward_scale * rewards.sum(1, keepdims=True)
        return Lesson(legs.batch(first, last, action), rewards, number, clock)

    def corrected(
        self, state: GoalState, steps: Transition, valid: Array, stored: Controls, key: PRNGKeyArray
    ) -> Controls:
        """The subgoal under which today's low level would come nearest to acting as it did."""
        goal, start = state.goal, steps.obs[:, 0]
        gone = self.high.action(goal, start, goal.achieved(steps.next_obs[:, -1]))[None]
        drawn = gone + CANDIDATE_SPREAD * jax.random.normal(key, (self.candidates, *stored.shape))
        candidates = jnp.concatenate([stored[None], gone, jnp.clip(drawn, -1, 1)])
        choice = self.mismatch(state, steps, valid, candidates).argmin(0)
        return jnp.take_along_axis(candidates, choice[None, :, None], 0)[0]

    def mismatch(
        self, state: GoalState, steps: Transition, valid: Array, candidates: Array
    ) -> Float[Array, "candidates rows"]:
        def of(candidate: Array) -> Array:
            subgoals = self.high.subgoal(state.goal, steps.obs[:, 0], candidate)[:, None]
            actions = state.low.brain.controller(state.goal.aimed(steps.obs, subgoals))
            return (valid * distance(actions, steps.action) ** 2).sum(-1)

        # In turn, so that the activations stay in the cache.
        return jax.lax.map(of, candidates)
