"""PIG."""

from typing import Any, NamedTuple, final

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from outrider.agents.goals.base import (
    Aim,
    GoalState,
    Guide,
    Moment,
    Points,
    visited,
)
from outrider.agents.goals.roadmap import AbstractRoadmapLearner, Roadmap, Ruler
from outrider.core.goal import Goal, distance
from outrider.core.part import static
from outrider.core.random import stream
from outrider.core.spaces import Spaces
from outrider.core.steps import for_each, when
from outrider.core.transition import Batch, Clock, Observations, Transition
from outrider.core.values import Fraction, NonNegative, Positive, PositiveInt
from outrider.learners.control_networks import Controller, Controls, Critics
from outrider.learners.deterministic import Lesson
from outrider.learners.td3 import TD3, TD3State
from outrider.planning.landmarks import cut, spread_out
from outrider.planning.paths import shortest_paths

Path = Float[Array, "*batch path goal"]

LOSS_MEMORY = 200


class Planner(NamedTuple):
    roadmap: Roadmap
    imitation: Float[Array, ""]
    """The mean of the latest imitation losses."""


class Course(NamedTuple):
    goal: Points
    exits: Float[Array, "environments nodes"]
    costs: Float[Array, "environments nodes"]
    stale: Bool[Array, " environments"]


class Note(NamedTuple):
    goal: Points
    path: Path
    """The waypoints planned, and then the goal again and again."""


@final
class PIG(AbstractRoadmapLearner):
    """Plan over landmarks, and teach the policy to act for the goal as it would for each of them.

    Kim, Seo, Ahn, Son and Shin (2023). Imitation pairs each path with the goal that it was planned
    for; their code pairs it with the relabelled one.
    """

    low: TD3 = TD3(
        environments=8,
        warmup=4000,
        updates=2,
        step_counts=True,
        floor=80,
        critics=1,
        actor_interval=1,
        target_noise=0,
        relabel=5 / 6,
        relabel_window=200,
    )
    graph_interval: PositiveInt = 4800
    landmarks: PositiveInt = static(400)
    samples: PositiveInt = static(500)
    cutoff: Positive = 38.0
    direct: NonNegative = 10.0
    """A goal fewer steps away than this needs no plan."""
    planned_share: Fraction = 0.5
    sharpness: NonNegative = 0.9
    """Each next waypoint is drawn from the softmax of minus this times the cost through it."""
    path: PositiveInt = static(10)
    imitation_weight: NonNegative = 0.9
    skipping: NonNegative = 0.011
    """It skips a waypoint with probability this over the imitation loss."""

    def new_planner(self, spaces: Spaces, low: TD3State, key: PRNGKeyArray) -> Planner:
        return Planner(Roadmap.empty(spaces, self.landmarks), jnp.ones(()))

    def guiding(self, state: GoalState) -> tuple[Planner, Any]:
        return state.planner, state.low.brain.critics.online

    def blank_course(self, guide: Guide, environments: int) -> Course:
        table = jnp.full((environments, self.landmarks), jnp.inf, float)
        goals = jnp.zeros((environments, guide.goal.size))
        return Course(goals, table, table, jnp.ones(environments, bool))

    def steer(self, guide: Guide, course: Course, now: Moment) -> tuple[Course, Aim]:
        (roadmap, imitation), critics = guide.planner
        ruler = Ruler(guide.controller, Critics(guide.controller.reader, critics))
        goals = guide.goal.desired(now.obs)

        def planned(n: Array, old: Course) -> Course:
            exits = cut(roadmap.exits(ruler, goals[n]), self.cutoff)
            costs = shortest_paths(roadmap.edges, exits).costs
            return old._replace(exits=old.exits.at[n].set(exits), costs=old.costs.at[n].set(costs))

        course = for_each(course.stale | (goals != course.goal).any(-1), planned, course)
        course = course._replace(goal=goals, stale=jnp.zeros_like(now.first))
        keys = jax.random.split(now.key, len(goals))
        paths = jax.vmap(lambda *one: self._path(guide.goal, ruler, roadmap, *one))(
            now.obs, course.exits, course.costs, keys
        )
        draws = jax.random.uniform(stream(now.key, "skips"), (len(goals), self.path))
        skips = (draws[:, 1:] * imitation < self.skipping).cumprod(-1).sum(-1)
        waypoints = paths[jnp.arange(len(goals)), skips]
        if now.warm is not None:
            waypoints = jnp.where(draws[:, :1] < self.planned_share, waypoints, goals)
        return course, Aim(waypoints, Note(goals, paths))

    def track(self, state: GoalState, step: Transition, clock: Clock) -> GoalState:
        due = self.graph_due(clock)

        def rebuilt(_: Roadmap) -> Roadmap:
            brain, used = state.low.brain, jnp.ones(self.landmarks, bool)
            samples = visited(state, clock, max(self.samples, self.landmarks), state.key(clock))
            states = samples[spread_out(state.goal.achieved(samples), self.landmarks)]
            ruler = Ruler(brain.controller, brain.judges)
            return Roadmap.of(ruler, states, used, lambda lengths: cut(lengths, self.cutoff))

        planner = state.planner._replace(roadmap=when(due, rebuilt, state.planner.roadmap))
        return GoalState(state.low, planner, state.course._replace(stale=state.course.stale | due))

    def sample(self, state: GoalState, clock: Clock, key: PRNGKeyArray) -> Batch:
        return self.low.sample(state.low, clock, key, lambda steps: state.goal.desired(steps.obs))

    def improve(self, state: GoalState, lesson: Lesson) -> tuple[GoalState, Array]:
        first, goal, controller = lesson.first, state.goal, state.low.brain.controller
        note = first.record["learner"].note
        taught = controller(goal.aimed(first.obs[:, None], note.path))

        def imitation(controller: Controller) -> Array:
            return imitation_loss(controller(goal.aimed(first.obs, note.goal)), taught, note)

        def arrival(critics: Critics) -> Array:
            there = goal.aimed(first.obs, goal.achieved(first.next_obs))
            return (self.low.values(critics(there, first.action)) ** 2).mean()

        lesson = lesson._replace(
            actor_loss=lambda controller, _: self.imitation_weight * imitation(controller),
            critic_loss=arrival,
        )
        mean = state.planner.imitation
        planner = state.planner._replace(
            imitation=mean + (imitation(controller) - mean) / LOSS_MEMORY
        )
        return super().improve(state._replace(planner=planner), lesson)

    def _path(
        self,
        goal: Goal,
        ruler: Ruler,
        roadmap: Roadmap,
        obs: Observations,
        exits: Array,
        costs: Array,
        key: PRNGKeyArray,
    ) -> Path:
        """The goal counts as one more node, the last, from which there is no way on."""
        desired, count = goal.desired(obs), self.landmarks
        direct = ruler(obs[None], desired[None])[0]
        links = jnp.where(direct < self.direct, jnp.inf, roadmap.links(ruler, obs))
        noise = jax.random.gumbel(key, (self.path, count + 1))

        def onward(options: Array, noise: Array) -> tuple[Array, Array]:
            node = jnp.argmax(noise - self.sharpness * (options + jnp.append(costs, 0)))
            edges = jnp.append(roadmap.edges[:, node], exits[node])
            return jnp.where(node == count, jnp.full(count + 1, jnp.inf).at[-1].set(0), edges), node

        _, nodes = jax.lax.scan(onward, cut(jnp.append(links, direct), self.cutoff), noise)
        return jnp.vstack([roadmap.places(goal), desired])[nodes]


def imitation_loss(
    actions: Controls, taught: Float[Array, "rows path controls"], note: Note
) -> Float[Array, ""]:
    """The mean squared distance from the action for the goal to those for its waypoints."""
    real = distance(note.path, note.goal[:, None]) > 0
    squares = ((actions[:, None] - taught) ** 2).sum(-1)
    return ((real * squares).sum(-1) / jnp.minimum(real.sum(-1) + 1, real.shape[-1])).mean()
