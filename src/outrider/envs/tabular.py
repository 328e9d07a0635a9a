"""Compiled twins of Gymnasium's toy-text tasks, from their own transition tables."""

from typing import Any, final

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from outrider.envs.compiled import AbstractDynamics


@final
class Tabular(AbstractDynamics):
    """Draws from the lists of (probability, next state, reward, terminated) in `env.P`."""

    starts: np.ndarray
    """The cumulative probability of starting in each state."""
    outcomes: np.ndarray
    """[state, action, outcome, field], with the probabilities made cumulative."""

    def __init__(self, env: Any) -> None:
        states, actions = env.observation_space.n, env.action_space.n
        most = max(len(listed) for by_action in env.P.values() for listed in by_action.values())
        outcomes = np.zeros((states, actions, most, 4))
        for state, action in np.ndindex(states, actions):
            listed = env.P[state][action]
            outcomes[state, action, : len(listed)] = listed
        outcomes[..., 0] = _cumulative(outcomes[..., 0])
        self.outcomes = outcomes.astype(np.float32)
        self.starts = _cumulative(env.initial_state_distrib).astype(np.float32)

    def start(self, key: PRNGKeyArray) -> Array:
        return _draw(self.starts, key)

    def advance(self, state: Array, action: Array, key: PRNGKeyArray) -> tuple[Array, Array, Array]:
        outcomes = jnp.asarray(self.outcomes)[state, action]
        _, state, reward, terminated = outcomes[_draw(outcomes[:, 0], key)]
        return state.astype(jnp.int32), reward, terminated > 0

    def observe(self, state: Array) -> Array:
        return state.astype(jnp.float32)[None]


def _cumulative(probabilities: np.ndarray) -> np.ndarray:
    """Running sums that end at exactly one."""
    sums = np.cumsum(probabilities, -1)
    return sums / sums[..., -1:]


def _draw(cumulative: Array | np.ndarray, key: PRNGKeyArray) -> Array:
    return (jax.random.uniform(key) >= cumulative).sum()
