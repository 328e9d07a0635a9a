"""A fixed potential for each subgoal achieved."""

from typing import ClassVar, final

from jaxtyping import Array, Float, PRNGKeyArray

from outrider.core.shaper import Potentials
from outrider.core.spaces import Spaces
from outrider.core.transition import Clock, Transition
from outrider.shaping.series import AbstractGivenSubgoals, Move, Tracker


@final
class StaticSubgoals(AbstractGivenSubgoals[Tracker]):
    """Shape by a potential of `scale` for each subgoal achieved (Okudo and Yamada, 2021)."""

    name: ClassVar[str] = "static-subgoals"

    def init(self, spaces: Spaces, environments: int, key: PRNGKeyArray) -> Tracker:
        return self.tracker(spaces, environments, key)

    def record(self, state: Tracker, step: Transition) -> Move:
        return state.move(step)

    def observe(self, state: Tracker, step: Transition, clock: Clock, key: PRNGKeyArray) -> Tracker:
        return state.moved(step, step.record)

    def potentials(self, state: Tracker, steps: Transition) -> Potentials:
        return state.counts(steps)

    def gauges(self, state: Tracker) -> dict[str, Float[Array, ""]]:
        return state.gauges()
