"""Batches of environments that run inside the compiled loop."""

import abc
from typing import Any, NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from outrider.core.random import stream
from outrider.envs.base import AbstractEnvironments, Flags, Observations, Outcome
from outrider.envs.success import Rule, succeeded


class AbstractDynamics(eqx.Module):
    """One environment as pure functions, without its time limit."""

    @abc.abstractmethod
    def start(self, key: PRNGKeyArray) -> Any:
        """Draw an episode's first state."""

    @abc.abstractmethod
    def advance(
        self, state: Any, action: Int[Array, ""], key: PRNGKeyArray
    ) -> tuple[Any, Float[Array, ""], Bool[Array, ""]]:
        """Return the next state, the reward and whether the task has terminated."""

    def observe(self, state: Any) -> Float[Array, " width"]:
        return state

    def achieved(self, state: Any) -> Bool[Array, ""] | None:
        """What `info["success"]` would say in this state; None leaves it to the task's rule."""
        return None


class Episode(NamedTuple):
    state: Any
    length: Int[Array, ""]


@final
class Compiled(AbstractEnvironments):
    """Gives dynamics a time limit and resets, and maps them over seeds and environments."""

    dynamics: AbstractDynamics
    time_limit: int | None
    success: Rule = eqx.field(static=True)

    def reset(self, keys: PRNGKeyArray, active: Flags) -> tuple[Episode, Observations]:
        return jax.vmap(jax.vmap(self._reset))(keys)

    def step(
        self, state: Episode, actions: Array, keys: PRNGKeyArray, active: Flags
    ) -> tuple[Episode, Outcome]:
        return jax.vmap(jax.vmap(self._step))(state, actions, keys)

    def _reset(self, key: PRNGKeyArray) -> tuple[Episode, Array]:
        state = self.dynamics.start(key)
        return Episode(state, jnp.zeros((), jnp.int32)), self.dynamics.observe(state)

    def _step(self, episode: Episode, action: Array, key: PRNGKeyArray) -> tuple[Episode, Outcome]:
        state, reward, terminated = self.dynamics.advance(
            episode.state, action, stream(key, "step")
        )
        length = episode.length + 1
        truncated = jnp.array(False) if self.time_limit is None else length >= self.time_limit
        next_obs = self.dynamics.observe(state)
        episode, obs = jax.tree.map(
            lambda fresh, going: jnp.where(terminated | truncated, fresh, going),
            self._reset(key),
            (Episode(state, length), next_obs),
        )
        if (success := self.dynamics.achieved(state)) is None:
            success = succeeded(self.success, reward, terminated, truncated)
        return episode, Outcome(next_obs, reward, terminated, truncated, success, obs)
