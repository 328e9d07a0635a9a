"""BEAG."""

import dataclasses
from pathlib import Path
from typing import Any, final

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from outrider.agents.goals.base import (
    AbstractGoalLearner,
    Aim,
    GoalState,
    Guide,
    Moment,
    visited,
    waypoints,
)
from outrider.agents.goals.walker import DIGEST, read_walker, with_weights
from outrider.core.errors import InputError
from outrider.core.learner import Diagnostics
from outrider.core.part import attached, static
from outrider.core.spaces import Spaces
from outrider.core.steps import when
from outrider.core.transition import Batch, Clock, Transition
from outrider.core.values import Natural, PositiveInt
from outrider.learners.deterministic import Lesson
from outrider.learners.td3 import TD3, TD3State
from outrider.planning.breadth_first import BreadthFirst, Chart, Course
from outrider.planning.paths import END

CREDITED_VISITS = 6000


@final
class BEAG(AbstractGoalLearner):
    """Plan over a grid of waypoints, drop those that fail, and refine the grid where it is stuck.

    Yoon, Lee, Ahn and Ok (2024). There is no learned high level, distance or map of walls.
    """

    low: TD3 = TD3(
        environments=8, warmup=4000, updates=2, gamma=0.97, floor=33, n_step=3, blind=True, sight=4
    )
    grid: BreadthFirst = BreadthFirst()
    trust_after: Natural = 0
    """Steps before attempts count, beyond the warm-up: a poor walker would block free nodes."""
    review_interval: PositiveInt = 9000
    """Steps between checks for a stall."""
    walker: str | None = static(None)
    """The folder of another run, whose low level is taken over and frozen."""
    pretrained: dict[str, Any] | None = attached()

    def __post_init__(self) -> None:
        self.walker = str(self.walker) if isinstance(self.walker, Path) else self.walker
        super().__post_init__()
        if self.walker and not self.walker.startswith(DIGEST):
            self.walker, self.pretrained, settings = read_walker(Path(self.walker))
            self.low = dataclasses.replace(self.low, **settings)
            self.trust_after = 0

    def new_planner(self, spaces: Spaces, low: TD3State, key: PRNGKeyArray) -> Chart:
        assert spaces.goal is not None
        if self.pretrained:
            with_weights(low.brain.controller, self.pretrained)  # refuses another robot's
        return self.grid.chart(spaces.goal, self.low.reach(spaces), key)

    def blank_course(self, guide: Guide, environments: int) -> Course:
        return self.grid.blank_course(guide.planner, environments)

    def steer(self, guide: Guide, course: Course, now: Moment) -> tuple[Course, Aim]:
        here, goals = guide.goal.achieved(now.obs), guide.goal.desired(now.obs)
        training = now.warm is not None
        course, aims = self.grid.steer(guide.planner, course, here, goals, now.first, training)
        return course, Aim(aims)

    def init(self, spaces: Spaces, example: Transition, key: PRNGKeyArray) -> GoalState:
        return self._with_walker(super().init(spaces, example, key))

    def track(self, state: GoalState, step: Transition, clock: Clock) -> GoalState:
        if self.walker and not self.pretrained:
            raise InputError(f"learner.walker takes a run's folder, not the name {self.walker!r}.")
        key = state.key(clock)
        due, since = self.due(clock, self.trust_after, self.review_interval)
        counted = jnp.where((since > 0) | state.course.succeeded, state.course.concluded, END)
        course = state.course._replace(concluded=counted)
        chart, course = self.grid.learn(state.planner, course, due & (since > 0), key)

        def credit(chart: Chart) -> Chart:
            visits = state.goal.achieved(visited(state, clock, CREDITED_VISITS, key))
            return self.grid.credited(chart, visits)

        return self._with_walker(GoalState(state.low, when(since == 0, credit, chart), course))

    def sample(self, state: GoalState, clock: Clock, key: PRNGKeyArray) -> Batch:
        """The low level must learn to come as near as the grid asks."""
        reach = self.low.reach(state.low.brain.reader.spaces)
        radius = None if self.low.radius else jnp.minimum(state.planner.radius, reach)
        return self.low.sample(state.low, clock, key, waypoints, radius)

    def improve(self, state: GoalState, lesson: Lesson) -> tuple[GoalState, Any]:
        return (state, jnp.zeros(())) if self.walker else super().improve(state, lesson)

    def gauges(self, state: GoalState) -> Diagnostics:
        lattice = state.planner.lattice
        kinds = lattice.spacings > 0, lattice.successes > 0, lattice.blocked(self.grid.patience)
        counts = jnp.stack(kinds).astype(float) @ jnp.ones(len(lattice.spacings))
        return dict(zip(("nodes", "reached", "blocked"), counts, strict=True))

    def nodes(self, state: GoalState) -> tuple[Any, dict[str, Any]]:
        lattice = state.planner.lattice
        columns = {
            "reached": lattice.successes > 0,
            "blocked": lattice.blocked(self.grid.patience),
            "spacing": lattice.spacings * lattice.unit,
            "attempts": lattice.attempts,
        }
        used = lattice.spacings > 0
        return lattice.positions[used], {name: x[used] for name, x in columns.items()}

    def _with_walker(self, state: GoalState) -> GoalState:
        """Put back even the input statistics, which every step would move."""
        if not self.pretrained:
            return state
        brain = state.low.brain
        reader, actor = with_weights(brain.controller, self.pretrained)
        brain = brain._replace(reader=reader, actor=brain.actor._replace(online=actor))
        return eqx.tree_at(lambda x: x.low.brain, state, brain)
