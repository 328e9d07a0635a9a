"""Train Stable-Baselines3's DQN on the benchmark's work, one seed after another."""

import json
import sys

import torch
from stable_baselines3 import DQN

work = json.loads(sys.argv[1])
torch.set_num_threads(work["threads"])
for seed in work["seeds"]:
    DQN(
        "MlpPolicy",
        work["env"],
        policy_kwargs={"net_arch": work["hidden"], "optimizer_kwargs": {"fused": True}},
        batch_size=work["batch_size"],
        buffer_size=work["buffer_size"],
        learning_starts=work["warmup"],
        train_freq=1,
        gradient_steps=1,
        target_update_interval=work["target_interval"],
        device="cpu",
        seed=seed,
    ).learn(work["steps"])
