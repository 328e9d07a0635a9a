"""DHRL."""

from typing import Any, NamedTuple, final

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from outrider.agents.goals.base import (
    Aim,
    GoalState,
    Guide,
    Moment,
    Points,
    visited,
    waypoints,
)
from outrider.agents.goals.high_level import HighLevel, Leg, having_seen
from outrider.agents.goals.roadmap import AbstractRoadmapLearner, Roadmap, Ruler
from outrider.core.goal import distance
from outrider.core.part import filled, static
from outrider.core.random import stream
from outrider.core.spaces import Spaces
from outrider.core.steps import for_each, when
from outrider.core.transition import Clock, Transition
from outrider.core.values import Fraction, NonNegative, Positive
from outrider.learners.control_networks import Controller, Critics
from outrider.learners.deterministic import Brain, Lesson, Trained
from outrider.learners.td3 import TD3, TD3State
from outrider.planning.landmarks import CUT, cut, farthest_points
from outrider.planning.paths import END, shortest_paths

PATH = 24
FAR_CUTOFFS = 3
NEAREST_SLACK = 1.2
FRONTIER_RADII = 6


class Planner(NamedTuple):
    high: Brain
    counters: Trained
    """Critics of the steps to a goal, trained on achieved goals alone."""
    roadmap: Roadmap


class Course(NamedTuple):
    leg: Leg
    goal: Points
    path: Float[Array, "environments path goal"]
    allowances: Float[Array, "environments path"]
    """The steps that each waypoint may take."""
    stage: Int[Array, " environments"]
    timer: Int[Array, " environments"]
    far: Bool[Array, " environments"]


class Note(NamedTuple):
    leg: Leg
    far: Bool[Array, " environments"]
    """Whether the subgoal lay far from every node when it was chosen."""


@final
class DHRL(AbstractRoadmapLearner):
    """A high level sets far subgoals, and a graph of visited states leads the low level there.

    Lee, Kim, Jang and Kim (2022). A subgoal's distance from the graph is judged when it is chosen,
    not each time it is replayed.
    """

    low: TD3 = TD3(environments=8, warmup=4000, updates=2, step_counts=True, floor=80)
    high: HighLevel = HighLevel(interval=40, step_counts=True, floor=80, update_every=4)
    least_gap: NonNegative = 10.0
    """No further node is added once every sample is within this many steps of one."""
    tested_share: Fraction = 0.2
    """Of replayed legs, those that keep their subgoal; the rest take the place really reached."""
    miss: Positive = 2.0
    """In radii, by how much a subgoal must be missed to count as missed."""
    miss_cost: NonNegative = 1.3
    far_cost: NonNegative = 5.0
    frontier_goals: bool = static(False)
    """Swap a training goal that the graph already reaches for a place near a far node."""

    def new_planner(self, spaces: Spaces, low: TD3State, key: PRNGKeyArray) -> Planner:
        counters = self.low.new_critics(low.brain.reader, spaces.controls, stream(key, "counters"))
        return Planner(self.high.new(spaces, key), counters, Roadmap.empty(spaces, self.landmarks))

    def guiding(self, state: GoalState) -> tuple[Controller, Any, Roadmap]:
        high, counters, roadmap = state.planner
        return high.controller, counters.online, roadmap

    def blank_course(self, guide: Guide, environments: int) -> Course:
        leg = self.high.blank_leg(guide.goal, environments)
        path = jnp.zeros((environments, PATH, guide.goal.size))
        return Course(leg, leg.subgoal, path, path[..., 0], leg.phase, leg.phase, leg.phase > 0)

    def steer(self, guide: Guide, course: Course, now: Moment) -> tuple[Course, Aim]:
        goal, rows, (high, _, _) = guide.goal, jnp.arange(len(now.obs)), guide.planner
        course = course._replace(
            goal=jnp.where(now.first[:, None], goal.desired(now.obs), course.goal)
        )
        if self.frontier_goals and now.warm is not None:
            course = for_each(now.first, lambda n, old: self._shifted(guide, old, n, now), course)
            now = now._replace(obs=goal.aimed(now.obs, course.goal))
        gap = distance(goal.achieved(now.obs), course.path[rows, course.stage])
        radius = self.low.reach(guide.controller.reader.spaces)
        onward = (gap <= radius) | (course.timer >= course.allowances[rows, course.stage])
        course = course._replace(
            leg=self.high.advance(high, course.leg, now),
            stage=jnp.minimum(course.stage + onward, PATH - 1),
            timer=jnp.where(onward, 0, course.timer) + 1,
        )
        new = course.leg.phase == 0
        course = for_each(new, lambda n, old: self._planned(guide, old, n, now.obs[n]), course)
        return course, Aim(course.path[rows, course.stage], Note(course.leg, course.far))

    def track(self, state: GoalState, step: Transition, clock: Clock) -> GoalState:
        high, counters, roadmap = state.planner
        roadmap = when(self.graph_due(clock), lambda _: self._roadmap(state, clock), roadmap)
        return state._replace(planner=Planner(having_seen(high, step), counters, roadmap))

    def improve(self, state: GoalState, lesson: Lesson) -> tuple[GoalState, Array]:
        (high, counters, roadmap), clock = state.planner, lesson.clock
        due, number, key = self.high.turn(state, lesson)
        draw = jax.random.fold_in(stream(key, "counters"), lesson.number)
        batch = filled(self.low, "relabel", 1.0).sample(state.low, clock, draw, waypoints)
        achieved = Lesson(batch, batch.steps.reward, lesson.number, clock)
        counters, _ = self.low.improve_critics(state.low.brain, counters, achieved, 1e9)
        state, loss = super().improve(state, lesson)

        def improved(high: Brain) -> Brain:
            return self.high.improve(high, self.high_lesson(state, number, clock, key))[0]

        return state._replace(planner=Planner(when(due, improved, high), counters, roadmap)), loss

    def high_lesson(
        self, state: GoalState, number: Array, clock: Clock, key: PRNGKeyArray
    ) -> Lesson:
        memory, goal = state.low.memory, state.goal
        radius = self.low.reach(state.low.brain.reader.spaces)
        legs = self.high.legs(memory, clock, key)
        first, last = memory.read(legs.start), memory.read(legs.end)
        later = memory.later(legs.end, len(memory.last), stream(key, "later"))
        goals, arrival = goal.achieved(later.next_obs), goal.achieved(last.next_obs)
        note = first.record["learner"].note
        tested = jax.random.uniform(stream(key, "tested"), note.far.shape) < self.tested_share
        missed = tested & (distance(arrival, note.leg.subgoal) > self.miss * radius)
        costs = jnp.where(missed, self.miss_cost, distance(arrival, goals) > radius)
        costs = jnp.where(tested & note.far, self.far_cost, costs)
        subgoals = jnp.where(tested[:, None], note.leg.subgoal, arrival)
        batch = legs.batch(
            first._replace(obs=goal.aimed(first.obs, goals)),
            last._replace(next_obs=goal.aimed(last.next_obs, goals), terminated=tested & False),
            self.high.action(goal, first.obs, subgoals),
        )
        return Lesson(batch, -costs[:, None], number, clock)

    def _ruler(self, guide: Guide) -> Ruler:
        _, counters, _ = guide.planner
        return Ruler(guide.controller, Critics(guide.controller.reader, counters))

    def _roadmap(self, state: GoalState, clock: Clock) -> Roadmap:
        ruler = self._ruler(self.weights(state))
        samples = visited(state, clock, self.samples, state.key(clock))
        places = state.goal.achieved(samples)
        picks, gaps = farthest_points(
            lambda n: ruler(samples[n][None], places), self.samples, self.landmarks
        )
        used = (gaps >= self.least_gap) | (jnp.arange(self.landmarks) < self.landmarks // 10)
        return Roadmap.of(ruler, samples[picks], used, self._trusted)

    def _trusted(self, lengths: Array) -> Array:
        """Edges below the cutoff, and each node's shortest, along the first axis."""
        return cut(lengths, jnp.maximum(self.cutoff, NEAREST_SLACK * lengths.min(0, keepdims=True)))

    def _planned(self, guide: Guide, course: Course, n: Array, obs: Array) -> Course:
        ruler, (_, _, roadmap), subgoal = self._ruler(guide), guide.planner, course.leg.subgoal[n]
        links, exits = roadmap.links(ruler, obs), roadmap.exits(ruler, subgoal)
        routes = shortest_paths(roadmap.edges, self._trusted(exits))
        direct = cut(ruler(obs[None], subgoal[None])[0], self.cutoff)
        nodes = routes.walk(routes.entry(self._trusted(links), direct)[0], PATH).at[-1].set(END)
        lengths = jnp.append(links[nodes[0]], roadmap.lengths[nodes[1:], nodes[:-1]])
        path = jnp.where(nodes[:, None] == END, subgoal[None], roadmap.places(guide.goal)[nodes])
        far = roadmap.used.any() & (exits.min() > FAR_CUTOFFS * self.cutoff)
        return course._replace(
            path=course.path.at[n].set(path),
            allowances=course.allowances.at[n].set(jnp.where(nodes == END, 0, lengths)),
            stage=course.stage.at[n].set(0),
            timer=course.timer.at[n].set(1),
            far=course.far.at[n].set(far),
        )

    def _shifted(self, guide: Guide, course: Course, n: Array, now: Moment) -> Course:
        ruler, (_, _, roadmap) = self._ruler(guide), guide.planner
        key = jax.random.fold_in(now.key, n)
        links = self._trusted(roadmap.links(ruler, now.obs[n]))
        costs = shortest_paths(roadmap.edges.T, links).costs
        joined = costs < CUT * self.cutoff
        connected = (joined & (roadmap.exits(ruler, course.goal[n]) < self.cutoff)).any()
        node = jax.random.categorical(key, jnp.where(joined, jnp.log(costs), -jnp.inf))
        spread = FRONTIER_RADII * self.low.reach(guide.controller.reader.spaces)
        jitter = spread * jax.random.uniform(stream(key, "jitter"), (guide.goal.size,), minval=-1)
        goal = jnp.where(connected, roadmap.places(guide.goal)[node] + jitter, course.goal[n])
        return course._replace(goal=course.goal.at[n].set(goal))
