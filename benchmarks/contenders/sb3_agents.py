"""Train one of Stable-Baselines3's agents on the benchmark's work, one seed after another.

Its PPO standardises advantages in each minibatch rather than once a rollout.
"""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import torch
from stable_baselines3 import A2C, DQN, PPO, TD3
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

Work = dict[str, Any]
_FUSED = {"optimizer_class": torch.optim.Adam, "optimizer_kwargs": {"fused": True}}


def td3(work: Work) -> Work:
    return {
        "policy_kwargs": {"net_arch": work["hidden"], **_FUSED},
        "batch_size": work["batch_size"],
        "buffer_size": work["buffer_size"],
        "learning_starts": work["warmup"],
        "train_freq": 1,
        "gradient_steps": 1,
    }


def dqn(work: Work) -> Work:
    return td3(work) | {"target_update_interval": work["target_interval"]}


def a2c(work: Work) -> Work:
    return {
        "policy_kwargs": {
            "net_arch": {"pi": work["hidden"], "vf": work["hidden"]},
            "activation_fn": {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}[work["activation"]],
            **_FUSED,
        },
        "n_steps": work["rollout"],
        "learning_rate": work["learning_rate"],
        "max_grad_norm": work["max_gradient_norm"],
        "gae_lambda": work["gae_lambda"],
    }


def ppo(work: Work) -> Work:
    return a2c(work) | {
        "n_epochs": work["epochs"],
        "batch_size": work["environments"] * work["rollout"] // work["minibatches"],
        "clip_range": work["clip"],
        "clip_range_vf": work["clip"],
    }


AGENTS = {"dqn": (DQN, dqn), "td3": (TD3, td3), "a2c": (A2C, a2c), "ppo": (PPO, ppo)}


def train(work: Work, callback: Callable[[VecEnv], BaseCallback] | None = None) -> None:
    """Train every seed, and report the seconds that grow with the number of steps."""
    torch.set_num_threads(work["threads"])
    # These checks would run for every minibatch.
    torch.distributions.Distribution.set_default_validate_args(False)
    (kind, options), seconds = AGENTS[work["learner"]], 0.0
    for seed in work["seeds"]:
        envs = DummyVecEnv([lambda: gymnasium.make(work["env"])] * work.get("environments", 1))
        model = kind("MlpPolicy", envs, device="cpu", seed=seed, **options(work))
        hook = callback(envs) if callback else None
        began = time.perf_counter()
        model.learn(work["steps"], hook, log_interval=None)
        seconds += time.perf_counter() - began
    print(f"training seconds: {seconds}")


if __name__ == "__main__":
    train(json.loads(sys.argv[1]))
