"""Epsilon-greedy selection."""

from typing import ClassVar, Literal, final

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from outrider.core.learner import Actions
from outrider.core.part import static
from outrider.core.random import best, stream
from outrider.core.selector import AbstractSelector, Choice
from outrider.core.transition import Clock
from outrider.core.values import Fraction, PositiveFraction


@final
class EpsilonGreedy(AbstractSelector[None]):
    """Act at random with a probability that falls from `start` to `end`; the default selector."""

    name: ClassVar[str] = "epsilon"

    start: Fraction = 1.0
    end: Fraction = 0.05
    schedule: Literal["linear", "geometric", "per-episode"] = static("linear")
    span: PositiveFraction = 0.1
    """The share of the budget that a linear or geometric schedule takes."""
    decay: Fraction = 0.99
    """The per-episode schedule's factor."""

    def probability(self, clock: Clock) -> Float[Array, ""]:
        if self.schedule == "per-episode":
            decayed = self.start * self.decay ** clock.episode.astype(jnp.float32)
            return jnp.maximum(decayed, self.end)
        done = jnp.minimum(clock.progress / self.span, 1)
        if self.schedule == "geometric":
            return self.start ** (1 - done) * self.end**done
        return self.start + done * (self.end - self.start)

    def select(
        self, state: None, choice: Choice, clock: Clock, key: PRNGKeyArray
    ) -> tuple[None, Actions]:
        explore = jax.random.uniform(key, (len(choice.values), 1)) < self.probability(clock)
        # With every value level, the tie-break is the uniform draw.
        return state, best(stream(key, "ties"), jnp.where(explore, 0, choice.values[:, 0]))
