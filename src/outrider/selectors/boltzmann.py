"""Boltzmann selection."""

from typing import final

import jax
from jaxtyping import Array, Float, PRNGKeyArray

from outrider.core.learner import Actions
from outrider.core.selector import AbstractSelector, Choice
from outrider.core.transition import Clock
from outrider.core.values import Positive


@final
class Boltzmann(AbstractSelector[None]):
    """Sample from `softmax(Q / T)` as the temperature `T` falls geometrically over the run."""

    start: Positive = 1.0
    end: Positive = 0.05
    scale: Positive = 1.0
    """Multiplies the whole schedule, to suit the size of the task's values."""

    def temperature(self, clock: Clock) -> Float[Array, ""]:
        return self.scale * self.start * (self.end / self.start) ** clock.progress

    def select(
        self, state: None, choice: Choice, clock: Clock, key: PRNGKeyArray
    ) -> tuple[None, Actions]:
        return state, jax.random.categorical(key, choice.values[:, 0] / self.temperature(clock))
