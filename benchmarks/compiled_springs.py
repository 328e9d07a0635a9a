"""The ring of springs as a JAX environment for Outrider, under the same ids with `Jax` in front."""

import gymnasium
import jax
import jax.numpy as jnp
import springs

from outrider.envs import JaxEnv


class JaxSprings(JaxEnv):
    observation_space = springs.OBSERVATIONS
    action_space = springs.action_space(continuous=False)
    time_limit = springs.TIME_LIMIT

    def start(self, key: jax.Array) -> jax.Array:
        return jax.random.uniform(key, (2 * springs.MASSES,), minval=-0.1, maxval=0.1)

    def advance(self, state: jax.Array, action: jax.Array, key: jax.Array) -> tuple:
        state, far = springs.advance(jnp, state, action)
        return state, jnp.float32(far), far


class JaxSpringsContinuous(JaxSprings):
    action_space = springs.action_space(continuous=True)


for env in (JaxSprings, JaxSpringsContinuous):
    gymnasium.register(f"{env.__name__}-v0", env)
