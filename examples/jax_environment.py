"""An environment written in JAX trains compiled, with no Python in the loop.

python examples/jax_environment.py [STEPS]
"""

import sys

import jax
import jax.numpy as jnp
from gymnasium import spaces

import outrider


class Ladder(outrider.envs.JaxEnv):
    """Climb with action 1, and slip one time in twenty. Action 0 falls to the ground."""

    observation_space = spaces.Discrete(20)
    action_space = spaces.Discrete(2)
    time_limit = 60

    def start(self, key: jax.Array) -> jax.Array:
        return jnp.int32(0)

    def advance(self, state: jax.Array, action: jax.Array, key: jax.Array) -> tuple:
        held = jax.random.bernoulli(key, 0.95)
        rung = jnp.where(action == 1, state + held, 0)
        return rung, jnp.float32(rung == 19), rung == 19


steps = int(sys.argv[1]) if len(sys.argv) > 1 else 2_000
run = outrider.train(Ladder, steps=steps)
success = run.evaluations["success"].iloc[-1]
print(
    f"Compiled: {run.record.task.compiled}. The policy reaches the top {success:.0%} of the time."
)
