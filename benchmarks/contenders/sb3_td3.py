"""Train Stable-Baselines3's TD3 on the benchmark's work, one seed after another."""

import json
import sys
import time

import torch
from stable_baselines3 import TD3

work = json.loads(sys.argv[1])
torch.set_num_threads(work["threads"])
seconds = 0.0
for seed in work["seeds"]:
    model = TD3(
        "MlpPolicy",
        work["env"],
        policy_kwargs={"net_arch": work["hidden"], "optimizer_kwargs": {"fused": True}},
        batch_size=work["batch_size"],
        buffer_size=work["buffer_size"],
        learning_starts=work["warmup"],
        device="cpu",
        seed=seed,
    )
    began = time.perf_counter()
    model.learn(work["steps"], log_interval=None)
    seconds += time.perf_counter() - began
print(f"training seconds: {seconds}")
