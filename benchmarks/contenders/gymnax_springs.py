"""The ring of springs as a gymnax environment, for Rejax."""

from typing import Any

import jax
import jax.numpy as jnp
import springs
from flax import struct
from gymnax.environments import environment, spaces


@struct.dataclass
class State(environment.EnvState):
    ring: jax.Array


class GymnaxSprings(environment.Environment):
    def __init__(self, continuous: bool) -> None:
        self._continuous = continuous

    @property
    def default_params(self) -> environment.EnvParams:
        return environment.EnvParams(max_steps_in_episode=springs.TIME_LIMIT)

    def reset_env(self, key: jax.Array, params: Any) -> tuple[jax.Array, State]:
        ring = jax.random.uniform(key, (2 * springs.MASSES,), minval=-0.1, maxval=0.1)
        return ring, State(time=0, ring=ring)

    def step_env(self, key: jax.Array, state: State, action: jax.Array, params: Any) -> tuple:
        ring, far = springs.advance(jnp, state.ring, action)
        ended = far | (state.time + 1 >= springs.TIME_LIMIT)
        return ring, State(time=state.time + 1, ring=ring), jnp.float32(far), ended, {}

    def action_space(self, params: Any = None) -> Any:
        if self._continuous:
            return spaces.Box(-1, 1, (springs.MOTORS,))
        return spaces.Discrete(len(springs.PUSHES))

    def observation_space(self, params: Any = None) -> spaces.Box:
        return spaces.Box(-3, 3, (2 * springs.MASSES,))
