"""HIRO."""

from typing import final

from jaxtyping import Array, PRNGKeyArray

from outrider.agents.goals.base import GoalState
from outrider.agents.goals.corrected import AbstractCorrected, Hierarchy
from outrider.core.spaces import Spaces
from outrider.core.steps import when
from outrider.learners.deterministic import Brain, Lesson
from outrider.learners.td3 import TD3State


@final
class HIRO(AbstractCorrected):
    """A high level sets offsets to reach, and replays each with the one that best explains it.

    Nachum, Gu, Lee and Levine (2018), with subgoals in the goal space alone, as in HIGL's code.
    """

    def new_planner(self, spaces: Spaces, low: TD3State, key: PRNGKeyArray) -> Hierarchy:
        return Hierarchy(self.high.new(spaces, key))

    def improve(self, state: GoalState, lesson: Lesson) -> tuple[GoalState, Array]:
        state, loss = super().improve(state, lesson)
        due, number, key = self.high.turn(state, lesson)

        def improved(high: Brain) -> Brain:
            return self.high.improve(high, self.high_lesson(state, number, lesson.clock, key))[0]

        return state._replace(planner=Hierarchy(when(due, improved, state.planner.high))), loss
