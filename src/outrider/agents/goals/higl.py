"""HIGL."""

from typing import Any, NamedTuple, final

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from outrider.agents.goals.adjacency import Adjacency, Embedding, apart
from outrider.agents.goals.base import GoalState, Points, visited
from outrider.agents.goals.corrected import AbstractCorrected, Hierarchy
from outrider.bonuses.distillation import Distillation
from outrider.bonuses.rnd import RND
from outrider.core.goal import distance
from outrider.core.part import static
from outrider.core.random import stream
from outrider.core.spaces import Spaces
from outrider.core.steps import when
from outrider.core.transition import Clock, Observations, Transition
from outrider.core.values import Natural, NonNegative, Positive, PositiveInt, Widths
from outrider.learners.control_networks import Controller, Controls
from outrider.learners.deterministic import Lesson
from outrider.learners.td3 import TD3State
from outrider.planning.landmarks import cut, spread_out
from outrider.planning.paths import END, shortest_paths

QUEUE = 200
NEW_VISITS = 64
SLACK = 1.1


class Guidance(NamedTuple):
    embedding: Embedding
    novelty: Distillation
    queue: Float[Array, "queue width"]
    """The most novel observations, most novel first."""
    scores: Float[Array, " queue"]


@final
class HIGL(AbstractCorrected):
    """HIRO, with subgoals drawn toward the first landmark on the shortest way to the goal.

    Kim, Seo and Shin (2021). Landmarks are states far apart, and the most novel ones.
    """

    adjacency: Adjacency = Adjacency()
    landmarks: PositiveInt = static(20)
    """How many of each kind."""
    samples: PositiveInt = static(1000)
    novelty_hidden: Widths = static((64, 64))
    novelty_outputs: PositiveInt = static(16)
    eviction: NonNegative = 0.2
    """A novel state is forgotten once the robot comes this near it again."""
    cutoff: Positive = 38.0
    direct: NonNegative = 10.0
    """A goal that costs less than this needs no landmark."""
    shift: NonNegative = 2.0
    shift_after: Natural = 60_000
    weight: NonNegative = 20.0

    @property
    def _rnd(self) -> RND:
        return RND(hidden=self.novelty_hidden, outputs=self.novelty_outputs)

    def new_planner(self, spaces: Spaces, low: TD3State, key: PRNGKeyArray) -> Hierarchy:
        assert spaces.goal is not None
        room = max(QUEUE, self.landmarks)
        guidance = Guidance(
            self.adjacency.new(spaces.goal, stream(key, "adjacency")),
            self._rnd.init(spaces, 1, stream(key, "novelty")),
            jnp.zeros((room, spaces.width)),
            jnp.full(room, -1.0),
        )
        return Hierarchy(self.high.new(spaces, key), guidance)

    def track(self, state: GoalState, step: Transition, clock: Clock) -> GoalState:
        state = super().track(state, step, clock)
        guidance, key = state.planner.extra, state.key(clock)
        embedding = when(
            self.due(clock, 0, self.adjacency.interval)[0],
            lambda old: self.adjacency.fitted(old, state.goal, state.low.memory, clock.tick, key),
            guidance.embedding,
        )
        return state._replace(
            planner=state.planner._replace(extra=guidance._replace(embedding=embedding))
        )

    def improve(self, state: GoalState, lesson: Lesson) -> tuple[GoalState, Array]:
        state, loss = super().improve(state, lesson)
        (due, number, key), clock, goal = self.high.turn(state, lesson), lesson.clock, state.goal

        def improved(old: Hierarchy) -> Hierarchy:
            own = self.high_lesson(state, number, clock, key)
            guidance, obs = self._with_novelty(state, old.extra, own, key), own.first.obs
            landmarks = self.chosen(state, guidance, clock, stream(key, "landmarks"))
            shift = jnp.where(clock.tick >= self.shift_after // self.copies, self.shift, 0)
            shift = jnp.minimum(shift, goal.extent / 4)
            wanted = shifted(goal.achieved(obs), self.next_landmarks(state, landmarks, obs), shift)

            def pull(controller: Controller, actions: Controls) -> Array:
                subgoals = self.high.subgoal(goal, obs, actions)
                gaps = apart(guidance.embedding.network, goal, wanted, subgoals)
                return self.weight * own.mean(jnp.maximum(gaps - SLACK, 0))

            return Hierarchy(
                self.high.improve(old.high, own._replace(actor_loss=pull))[0], guidance
            )

        return state._replace(planner=when(due, improved, state.planner)), loss

    def chosen(
        self, state: GoalState, guidance: Guidance, clock: Clock, key: PRNGKeyArray
    ) -> Observations:
        samples = visited(state, clock, self.samples, key)
        spread = samples[spread_out(state.goal.achieved(samples), self.landmarks)]
        known = guidance.scores[: self.landmarks, None] >= 0
        return jnp.concatenate([spread, jnp.where(known, guidance.queue[: self.landmarks], spread)])

    def next_landmarks(self, state: GoalState, landmarks: Observations, obs: Array) -> Points:
        """For each observation, the first landmark toward its goal, or else the goal."""
        brain, goal = state.low.brain, state.goal

        def costs(aimed: Observations) -> Array:
            return -self.low.values(brain.judges(aimed, brain.controller(aimed))).min(0)

        places, goals, direct = goal.achieved(landmarks), goal.desired(obs), costs(obs)
        edges, links, exits = (
            cut(costs(goal.aimed(sources, targets)), self.cutoff)
            for sources, targets in (
                (landmarks[None], places[:, None]),
                (obs[:, None], places[None]),
                (landmarks[None], goals[:, None]),
            )
        )
        nodes, _ = jax.vmap(lambda a, b: shortest_paths(edges, b).entry(a, jnp.inf))(links, exits)
        return jnp.where(((direct < self.direct) | (nodes == END))[:, None], goals, places[nodes])

    def nodes(self, state: GoalState) -> tuple[Any, dict[str, Any]]:
        guidance = state.planner.extra
        queue = guidance.queue[: self.landmarks][guidance.scores[: self.landmarks] >= 0]
        return state.goal.achieved(queue), {}

    def _with_novelty(
        self, state: GoalState, old: Guidance, lesson: Lesson, key: PRNGKeyArray
    ) -> Guidance:
        rnd, goal, tick = self._rnd, state.goal, lesson.clock.tick

        def stateless(obs: Observations) -> Observations:
            return goal.aimed(obs, goal.achieved(obs))  # a new goal is not a new state

        new = stateless(state.low.memory.replay.latest(tick, NEW_VISITS).next_obs)
        steps = lesson.batch.steps._replace(next_obs=stateless(lesson.batch.steps.next_obs))
        novelty = rnd.with_inputs(old.novelty, new, tick)
        novelty = rnd.learn(
            novelty, lesson.batch._replace(steps=steps, weight=jnp.ones_like(steps.reward)), key
        )
        gaps = distance(goal.achieved(old.queue)[None], goal.achieved(new)[:, None]).min(0)
        kept = jnp.where(gaps <= self.eviction, -1, old.scores)
        scores = jnp.concatenate([kept, rnd.errors(novelty.predictor, novelty, new)])
        scores, order = jax.lax.top_k(scores, len(kept))
        return Guidance(old.embedding, novelty, jnp.concatenate([old.queue, new])[order], scores)


def shifted(here: Points, toward: Points, shift: Array | float) -> Points:
    """The point `shift` from here in the landmark's direction."""
    return here + shift * (toward - here) / jnp.maximum(distance(toward, here), 1e-6)[..., None]
