"""Experience, and the time at which it happens."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from outrider.core.controls import nearest_prototype
from outrider.core.spaces import Spaces

Observations = Float[Array, "*batch width"]


class Transition(NamedTuple):
    """Steps in an environment. `next_obs` is the true successor, never a reset's observation."""

    obs: Observations
    action: Int[Array, "*batch"] | Float[Array, "*batch controls"]
    reward: Float[Array, "*batch"]
    next_obs: Observations
    terminated: Bool[Array, "*batch"]
    truncated: Bool[Array, "*batch"]
    first: Bool[Array, "*batch"]
    """Whether `obs` began its episode."""
    record: Any = None
    """What the receiving part stored with the step when it happened."""

    @classmethod
    def blank(cls, spaces: Spaces, environments: int) -> "Transition":
        """Zeros in the shape of one step of every environment."""
        obs = jnp.zeros((environments, spaces.width))
        no = jnp.zeros(environments, bool)
        action = jnp.zeros((environments, spaces.controls)) if spaces.controls else no.astype(int)
        return cls(obs, action, no.astype(jnp.float32), obs, no, no, no)

    def discrete(self) -> "Transition":
        """The steps with a prototype's number in place of each continuous action."""
        if self.action.ndim == self.reward.ndim:
            return self
        return self._replace(action=nearest_prototype(self.action))


class Batch(NamedTuple):
    """What a learner drew from its memory for one update.

    Each row holds the steps behind one target: the n steps of an n-step return, or the possible
    outcomes of one action in a model. `weight` is zero where a row has no step.
    """

    steps: Transition
    weight: Float[Array, "rows columns"]

    def flat(self) -> Transition:
        """The steps along one axis."""
        size = self.weight.size
        return jax.tree.map(lambda leaf: leaf.reshape(size, *leaf.shape[2:]), self.steps)


class Clock(NamedTuple):
    """How far one seed has come."""

    tick: Int[Array, ""]
    """Steps that each environment took before this one. Shared by all seeds, so never batched."""
    episode: Int[Array, ""]
    """Episodes that this seed has finished."""
    progress: Float[Array, ""]
    """The share of its budget that this seed has spent, from 0 to 1."""
    horizon: Float[Array, ""] | float = 0.0
    """The budget in steps, or a guess if it is in episodes. Shared by all seeds."""
