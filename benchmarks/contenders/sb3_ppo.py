"""Train Stable-Baselines3's PPO on the benchmark's work, one seed after another.

It standardises advantages in each minibatch rather than once a rollout.
"""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv


def agent(work: dict[str, Any], seed: int) -> PPO:
    return PPO(
        "MlpPolicy",
        DummyVecEnv([lambda: gymnasium.make(work["env"])] * work["environments"]),
        policy_kwargs={
            "net_arch": {"pi": work["hidden"], "vf": work["hidden"]},
            "activation_fn": {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}[work["activation"]],
            "optimizer_kwargs": {"fused": True},
        },
        n_steps=work["rollout"],
        n_epochs=work["epochs"],
        batch_size=work["environments"] * work["rollout"] // work["minibatches"],
        clip_range=work["clip"],
        clip_range_vf=work["clip"],
        learning_rate=work["learning_rate"],
        max_grad_norm=work["max_gradient_norm"],
        gae_lambda=work["gae_lambda"],
        device="cpu",
        seed=seed,
    )


def train(work: dict[str, Any], callback: Callable[[VecEnv], BaseCallback] | None = None) -> None:
    """Train every seed, and report the seconds that grow with the number of steps."""
    torch.set_num_threads(work["threads"])
    # These checks would run for every minibatch.
    torch.distributions.Distribution.set_default_validate_args(False)
    seconds = 0.0
    for seed in work["seeds"]:
        model = agent(work, seed)
        hook = callback(model.env) if callback else None
        began = time.perf_counter()
        model.learn(work["steps"], hook, log_interval=None)
        seconds += time.perf_counter() - began
    print(f"training seconds: {seconds}")


if __name__ == "__main__":
    train(json.loads(sys.argv[1]))
