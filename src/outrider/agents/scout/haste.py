"""Noticing a task whose one reward shrinks with the time taken, as MiniGrid's does."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from outrider.core.steps import either
from outrider.core.transition import Transition

ENOUGH = 3
DOUBT = 3
"""How many outings in favour one outing against cancels."""


class Haste(NamedTuple):
    """Time is not observed, so such a reward looks noisy. Under a discount near one, a policy then
    dawdles in the hope of an ending that happened to pay more."""

    steps: Int[Array, ""]
    reward: Float[Array, ""]
    """These two are of the latest outing that was paid at its end alone."""
    evidence: Int[Array, ""]
    shortest: Int[Array, ""]

    @classmethod
    def empty(cls) -> "Haste":
        return cls(jnp.int32(0), jnp.zeros(()), jnp.int32(0), jnp.int32(2**30))

    @property
    def rewarded(self) -> Bool[Array, ""]:
        return self.evidence >= ENOUGH

    def after(self, step: Transition, steps: Any, earned: Array) -> "Haste":
        """With a step that brings its outing to this length and return."""
        (reward,), later = step.reward, steps - self.steps
        vote = jnp.where(later * (reward - self.reward) < 0, 1, -DOUBT)
        evidence = self.evidence + jnp.where((self.steps > 0) & (later != 0), vote, 0)
        paid = step.terminated[0] & (reward > 0) & (earned == reward)
        return either(paid, Haste(steps, reward, evidence, jnp.minimum(self.shortest, steps)), self)
