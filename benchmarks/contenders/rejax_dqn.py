"""Train Rejax's DQN on the benchmark's work, its seeds vmapped or one after another."""

import json
import sys

import jax
import jax.numpy as jnp
from rejax import DQN

work = json.loads(sys.argv[1])
algorithm = DQN.create(
    env=work["env"],
    agent_kwargs={"activation": "relu"},  # Rejax's network is always 64 x 64.
    total_timesteps=work["steps"],
    eval_freq=work["steps"],
    skip_initial_evaluation=True,
    num_envs=1,
    num_epochs=1,
    batch_size=work["batch_size"],
    buffer_size=work["buffer_size"],
    fill_buffer=work["warmup"],
    target_update_freq=work["target_interval"],
    ddqn=False,
).replace(eval_callback=lambda *_: ())


def train(seed: jax.Array) -> dict:
    state, _ = algorithm.train(jax.random.PRNGKey(seed))
    return state.q_ts.params


seeds = jnp.array(work["seeds"])
if work["vmap"]:
    jax.block_until_ready(jax.jit(jax.vmap(train))(seeds))
else:
    jax.block_until_ready(jax.jit(lambda seeds: jax.lax.map(train, seeds))(seeds))
