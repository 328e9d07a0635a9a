"""Shaping from subgoals that a person gives."""

from typing import final

from outrider.shaping.aggregation import AbstractAggregation
from outrider.shaping.learned import LearnedState
from outrider.shaping.series import AbstractGivenSubgoals


@final
class Subgoals(AbstractGivenSubgoals[LearnedState], AbstractAggregation):
    """Shape by the learned value of having achieved each of your subgoals, in order.

    Dynamic trajectory aggregation (Okudo and Yamada, 2021). Values start at zero, so it does
    nothing until the task has paid something.
    """
