"""The action distributions of stochastic policies."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import log_ndtr
from jaxtyping import Array, Float, PRNGKeyArray

_LOG_ROOT_TAU = math.log(math.tau) / 2


def taken(per_action: Float[Array, "*batch actions"], actions: Array) -> Float[Array, "*batch"]:
    """The entry of each action, without a gather, whose gradient is slow."""
    return (per_action * jax.nn.one_hot(actions, per_action.shape[-1])).sum(-1)


class Categorical(NamedTuple):
    logs: Float[Array, "*batch actions"]
    """Log-probabilities."""

    def sample(self, key: PRNGKeyArray) -> Array:
        return jax.random.categorical(key, self.logs)

    def log_probability(self, actions: Array) -> Float[Array, "*batch"]:
        return taken(self.logs, actions)

    def entropy(self) -> Float[Array, "*batch"]:
        return -(jnp.exp(self.logs) * self.logs).sum(-1)

    def divergence(self, other: "Distribution") -> Float[Array, "*batch"]:
        """`KL(self || other)`, summed exactly over the actions."""
        assert isinstance(other, Categorical)
        return (jnp.exp(self.logs) * (self.logs - other.logs)).sum(-1)


class ClippedNormal(NamedTuple):
    """Normal draws cut to ±1, where each bound has its tail's mass (Fujita and Maeda, 2018).

    The entropy and the divergence are those of the draws before the cut.
    """

    mean: Float[Array, "*batch controls"]
    log_deviation: Float[Array, "*batch controls"]

    def sample(self, key: PRNGKeyArray) -> Array:
        noise = jnp.exp(self.log_deviation) * jax.random.normal(key, self.mean.shape)
        return jnp.clip(self.mean + noise, -1, 1)

    def log_probability(self, actions: Array) -> Float[Array, "*batch"]:
        z = (actions - self.mean) * jnp.exp(-self.log_deviation)
        density = -(z**2) / 2 - self.log_deviation - _LOG_ROOT_TAU
        return jnp.where(jnp.abs(actions) < 1, density, log_ndtr(-actions * z)).sum(-1)

    def entropy(self) -> Float[Array, "*batch"]:
        return (self.log_deviation + _LOG_ROOT_TAU + 0.5).sum(-1)

    def divergence(self, other: "Distribution") -> Float[Array, "*batch"]:
        assert isinstance(other, ClippedNormal)
        wider = self.log_deviation - other.log_deviation
        apart = (self.mean - other.mean) * jnp.exp(-other.log_deviation)
        return ((jnp.exp(2 * wider) + apart**2 - 1) / 2 - wider).sum(-1)


Distribution = Categorical | ClippedNormal
