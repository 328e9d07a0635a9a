"""A potential that lasts for the one step that achieves a subgoal."""

from typing import ClassVar, NamedTuple, final

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from outrider.core.shaper import Potentials
from outrider.core.spaces import Spaces
from outrider.core.transition import Clock, Transition
from outrider.shaping.series import AbstractGivenSubgoals, Tracker


class NaiveState(NamedTuple):
    tracker: Tracker
    achieving: Bool[Array, " environments"]


@final
class NaiveSubgoals(AbstractGivenSubgoals[NaiveState]):
    """Pay `gamma * scale` for the next subgoal, and take `scale` back a step later.

    The naive baseline of Okudo and Yamada (2021).
    """

    name: ClassVar[str] = "naive-subgoals"

    def init(self, spaces: Spaces, environments: int, key: PRNGKeyArray) -> NaiveState:
        return NaiveState(self.tracker(spaces, environments, key), jnp.zeros(environments, bool))

    def census(self, spaces: Spaces) -> None:
        """Its potential is not of the count."""

    def record(self, state: NaiveState, step: Transition) -> tuple[Array, Array]:
        before, after = state.tracker.move(step)
        return state.achieving & ~step.first, after > before

    def observe(
        self, state: NaiveState, step: Transition, clock: Clock, key: PRNGKeyArray
    ) -> NaiveState:
        return NaiveState(state.tracker.moved(step, state.tracker.move(step)), step.record[1])

    def potentials(self, state: NaiveState, steps: Transition) -> Potentials:
        return steps.record[0].astype(float), steps.record[1].astype(float)

    def gauges(self, state: NaiveState) -> dict[str, Float[Array, ""]]:
        return state.tracker.gauges()
