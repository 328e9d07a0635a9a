"""Train one of Rejax's agents on the benchmark's work, its seeds vmapped or one after another.

Its PPO clips each element of the gradient rather than its norm, and standardises advantages in
each minibatch rather than once a rollout. Its DQN's and TD3's networks are always 64 x 64.
"""

import functools
import json
import sys
import time
from typing import Any

import jax
import jax.numpy as jnp
import rejax

work: dict[str, Any] = json.loads(sys.argv[1])


def replay() -> dict[str, Any]:
    return {
        "num_envs": 1,
        "batch_size": work["batch_size"],
        "buffer_size": work["buffer_size"],
        "fill_buffer": work["warmup"],
    }


def dqn() -> dict[str, Any]:
    return replay() | {
        "agent_kwargs": {"activation": "relu"},
        "num_epochs": 1,
        "target_update_freq": work["target_interval"],
        "ddqn": False,
    }


def td3() -> dict[str, Any]:
    relu = {"activation": "relu"}
    return replay() | {"actor_kwargs": relu, "critic_kwargs": dict(relu)}


def ppo() -> dict[str, Any]:
    return {
        "agent_kwargs": {"activation": work["activation"], "hidden_layer_sizes": work["hidden"]},
        "num_envs": work["environments"],
        "num_steps": work["rollout"],
        "num_epochs": work["epochs"],
        "num_minibatches": work["minibatches"],
        "clip_eps": work["clip"],
        "learning_rate": work["learning_rate"],
        "max_grad_norm": work["max_gradient_norm"],
        "gae_lambda": work["gae_lambda"],
    }


def environment() -> Any:
    if "Springs" not in work["env"]:
        return work["env"]
    from gymnax_springs import GymnaxSprings

    return GymnaxSprings(continuous="Continuous" in work["env"])


kind, options, networks = {
    "dqn": (rejax.DQN, dqn, ["q_ts"]),
    "td3": (rejax.TD3, td3, ["actor_ts"]),
    "ppo": (rejax.PPO, ppo, ["actor_ts", "critic_ts"]),
}[work["learner"]]
algorithm = kind.create(
    env=environment(),
    total_timesteps=work["steps"],
    eval_freq=work["steps"],
    skip_initial_evaluation=True,
    **options(),
).replace(eval_callback=lambda *_: ())


def train(seed: jax.Array) -> list[dict]:
    state, _ = algorithm.train(jax.random.PRNGKey(seed))
    return [getattr(state, name).params for name in networks]


seeds = jnp.array(work["seeds"])
train_all = jax.vmap(train)
if work["block"] or not work["vmap"]:
    train_all = functools.partial(jax.lax.map, train, batch_size=work["block"])
# Compiled first, so that a short run's compilation is not scaled up with its training.
compiled = jax.jit(train_all).lower(seeds).compile()
began = time.perf_counter()
jax.block_until_ready(compiled(seeds))
print(f"training seconds: {time.perf_counter() - began}")
