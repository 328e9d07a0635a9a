"""Train Rejax's TD3 on the benchmark's work, its seeds vmapped or one after another."""

import json
import sys

import jax
import jax.numpy as jnp
from rejax import TD3

work = json.loads(sys.argv[1])
algorithm = TD3.create(
    env=work["env"],
    actor_kwargs={"activation": "relu"},  # Rejax's networks are always 64 x 64.
    critic_kwargs={"activation": "relu"},
    total_timesteps=work["steps"],
    eval_freq=work["steps"],
    skip_initial_evaluation=True,
    num_envs=1,
    batch_size=work["batch_size"],
    buffer_size=work["buffer_size"],
    fill_buffer=work["warmup"],
).replace(eval_callback=lambda *_: ())


def train(seed: jax.Array) -> dict:
    state, _ = algorithm.train(jax.random.PRNGKey(seed))
    return state.actor_ts.params


seeds = jnp.array(work["seeds"])
if work["vmap"]:
    jax.block_until_ready(jax.jit(jax.vmap(train))(seeds))
else:
    jax.block_until_ready(jax.jit(lambda seeds: jax.lax.map(train, seeds))(seeds))
