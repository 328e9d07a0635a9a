"""The interface through which the loop steps environments."""

import abc
from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

Observations = Float[Array, "seeds environments width"]
Flags = Bool[Array, "seeds environments"]
Place = Callable[[int, int], str]
"""Words for where a fault arose, from the environment's number and the ticks since a check."""


class Outcome(NamedTuple):
    """What one step led to."""

    next_obs: Observations
    """The true successor."""
    reward: Float[Array, "seeds environments"]
    terminated: Flags
    truncated: Flags
    success: Flags
    """Whether the episode that ends with this step was a success."""
    obs: Observations
    """Where the next step starts: `next_obs`, or a new episode's first observation."""


class AbstractEnvironments(eqx.Module):
    """A batch of environments, which reset themselves when their episodes end."""

    @abc.abstractmethod
    def reset(self, keys: PRNGKeyArray, active: Flags) -> tuple[Any, Observations]:
        """Start an episode for each key. What inactive environments return is meaningless."""

    @abc.abstractmethod
    def step(
        self,
        state: Any,
        actions: Int[Array, "seeds environments"],
        keys: PRNGKeyArray,
        active: Flags,
    ) -> tuple[Any, Outcome]:
        """Step each environment. What inactive ones return is meaningless."""

    def check(self, place: Place) -> None:
        """Raise whatever an environment raised inside compiled code."""

    def close(self) -> None:
        """Release what the environments hold."""
