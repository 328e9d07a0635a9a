"""Train Rejax's PPO on the benchmark's work, its seeds vmapped or one after another.

Rejax clips each element of the gradient rather than its norm, and standardises advantages in
each minibatch rather than once a rollout.
"""

import json
import sys
import time

import jax
import jax.numpy as jnp
from rejax import PPO

work = json.loads(sys.argv[1])
algorithm = PPO.create(
    env=work["env"],
    agent_kwargs={"activation": work["activation"], "hidden_layer_sizes": work["hidden"]},
    total_timesteps=work["steps"],
    eval_freq=work["steps"],
    skip_initial_evaluation=True,
    num_envs=work["environments"],
    num_steps=work["rollout"],
    num_epochs=work["epochs"],
    num_minibatches=work["minibatches"],
    clip_eps=work["clip"],
    learning_rate=work["learning_rate"],
    max_grad_norm=work["max_gradient_norm"],
    gae_lambda=work["gae_lambda"],
).replace(eval_callback=lambda *_: ())


def train(seed: jax.Array) -> tuple[dict, dict]:
    state, _ = algorithm.train(jax.random.PRNGKey(seed))
    return state.actor_ts.params, state.critic_ts.params


seeds = jnp.array(work["seeds"])
train_all = jax.vmap(train) if work["vmap"] else lambda seeds: jax.lax.map(train, seeds)
# Compiled first, so that a short trial's compilation is not scaled up with its training.
compiled = jax.jit(train_all).lower(seeds).compile()
began = time.perf_counter()
jax.block_until_ready(compiled(seeds))
print(f"training seconds: {time.perf_counter() - began}")
