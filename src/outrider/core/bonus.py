"""The interface of an intrinsic reward."""

import abc
from dataclasses import KW_ONLY
from typing import Any, Generic, TypeVar

import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from outrider.core.part import Part
from outrider.core.spaces import Spaces
from outrider.core.transition import Batch, Clock, Transition
from outrider.core.values import Finite, Fraction, NonNegative

State = TypeVar("State")


class AbstractBonus(Part, Generic[State]):
    """A reward that the learner trains on beside the task's: `task_weight * r + weight * b`.

    Replay holds only the task's reward, and `reward` is called on every sampled batch, so a
    bonus is never stale. What cannot be worked out later belongs in `record`. An on-policy
    learner trains on each bonus as it stood just after its step was observed.
    """

    _: KW_ONLY
    scale: Finite = 1.0
    fade: Fraction = 0.5
    """The last share of the budget, over which the bonus falls linearly to zero."""
    decay: Fraction = 1.0
    """A factor applied once for each finished episode."""
    task_weight: NonNegative = 1.0

    @abc.abstractmethod
    def init(self, spaces: Spaces, environments: int, key: PRNGKeyArray) -> State:
        """Return the state before any experience. Raise `InputError` if the task does not suit."""

    @abc.abstractmethod
    def reward(self, state: State, steps: Transition) -> Float[Array, " steps"]:
        """Score steps without learning from them."""

    def paid(self, state: State, step: Transition) -> Float[Array, " environments"]:
        """Score each environment's new step, just after it was observed."""
        return self.reward(state, step)

    def record(self, state: State, step: Transition) -> Any:
        """What to store with each environment's new step; it comes back as `steps.record`."""
        return None

    def observe(self, state: State, step: Transition, clock: Clock, key: PRNGKeyArray) -> State:
        """Take in each environment's new step."""
        return state

    def learn(self, state: State, batch: Batch, key: PRNGKeyArray) -> State:
        """Train on a batch that has just been scored for the learner."""
        return state

    def gauges(self, state: State) -> dict[str, Float[Array, ""]]:
        """Numbers to log at the end of every episode."""
        return {}

    def weight(self, clock: Clock) -> Float[Array, ""]:
        """`scale`, after fading and decay."""
        left = 1 - clock.progress
        faded = jnp.where(left < self.fade, left / jnp.maximum(self.fade, 1e-9), 1)
        return self.scale * faded * self.decay ** clock.episode.astype(jnp.float32)
