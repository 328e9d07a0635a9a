"""Stable-Baselines3's DQN and PPO on MountainCar-v0, with and without a bonus.

    python benchmarks/sb3_wrapper.py learning [--whole 3] [--raw] [--arms wrapper buffer]
    python benchmarks/sb3_wrapper.py slowdown

Every hyperparameter is the library's default. Times are the process's CPU time, on one thread.
"""

import argparse
import os
import time
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from outrider.integrations import BonusWrapper
from outrider.integrations.sb3 import BonusReplayBuffer, VecBonus

TASK, STEPS = "MountainCar-v0", 50_000
AGENTS = {"dqn": DQN, "ppo": PPO}
ARMS = ("none", "wrapper", "vec", "buffer")
TURNS = {"dqn": 256, "ppo": 2048}


class Goals(gymnasium.Wrapper):
    """Notes the steps at which the car reached the goal."""

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        self.steps, self.goals = 0, []

    def step(self, action: Any) -> Any:
        outcome = self.env.step(action)
        self.steps += 1
        if outcome[2] and self.steps <= STEPS:  # PPO finishes its last rollout
            self.goals.append(self.steps)
        return outcome


def model_for(agent: str, arm: str, bonus: str, seed: int, raw: bool) -> tuple[Any, Goals]:
    goals = Goals(gymnasium.make(TASK))
    options: dict[str, Any] = {"bonus": bonus, "steps": STEPS, "seed": seed}
    env = BonusWrapper(Monitor(goals), **options) if arm == "wrapper" else Monitor(goals)
    venv = DummyVecEnv([lambda: env])
    venv = VecBonus(venv, **options) if arm == "vec" else venv
    venv = venv if raw else VecNormalize(venv, norm_reward=False)
    buffer = {"replay_buffer_class": BonusReplayBuffer, "replay_buffer_kwargs": options}
    extra = buffer if arm == "buffer" else {}
    model = AGENTS[agent]("MlpPolicy", venv, seed=seed, device="cpu", **extra)
    model.set_logger(Logger(None, []))  # or each call of `learn` makes a folder
    return model, goals


def greedy_return(model: Any, seed: int) -> float:
    venv = make_vec_env(TASK, 10, seed=10_000 + 10 * seed)
    if trained := model.get_vec_normalize_env():
        venv = VecNormalize(venv, training=False, norm_reward=False)
        venv.obs_rms = trained.obs_rms
    return float(np.mean(evaluate_policy(model, venv, 10, return_episode_rewards=True)[0]))


def one_run(agent: str, arm: str, seed: int, arguments: argparse.Namespace) -> int | None:
    """Train and report one seed, and return the step of its first goal."""
    began, whole = time.process_time(), seed in arguments.seeds[: arguments.whole]
    model, env = model_for(agent, arm, arguments.bonuses[0], seed, arguments.raw)
    model.learn(STEPS, callback=lambda *_: whole or not env.goals)
    first = min(env.goals, default=None)
    line = f"{agent} {arm} seed {seed}: {time.process_time() - began:.1f} s, first goal {first}"
    if whole or not first:
        line += f", {len(env.goals)} goals, greedy return {greedy_return(model, seed):.0f}"
    print(line, flush=True)
    return first


def learning(agent: str, arm: str, arguments: argparse.Namespace) -> None:
    firsts = [one_run(agent, arm, seed, arguments) for seed in arguments.seeds]
    reached = sorted(filter(None, firsts))
    print(f"{agent} {arm}: goal in {len(reached)} of {len(firsts)} seeds, at {reached}\n")


def slowdown(agent: str, arms: list[str], arguments: argparse.Namespace) -> None:
    """The arms take short turns, so that all meet the same load. The first turn compiles."""
    names = [("none", "")] + [(arm, x) for arm in arms if arm != "none" for x in arguments.bonuses]
    models, seconds, turn = {}, {name: [] for name in names}, TURNS[agent]
    for _ in range(1 + arguments.steps // turn):
        for name in names:
            began = time.process_time()
            if name not in models:
                models[name] = model_for(agent, *name, seed=0, raw=arguments.raw)[0]
            models[name].learn(turn, reset_num_timesteps=False)
            seconds[name].append(time.process_time() - began)
    plain = np.mean(seconds[names[0]][1:])
    for name, (first, *rest) in seconds.items():
        own = np.mean(rest)
        print(
            f"{agent} {' '.join(name)}: {own / turn * 1e6:.0f} µs a step, {own / plain - 1:+.0%}, "
            f"and {first - own:.1f} s to start"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["learning", "slowdown"])
    parser.add_argument("--agents", nargs="+", choices=AGENTS, default=list(AGENTS))
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=["none", "wrapper"])
    parser.add_argument("--bonuses", nargs="+", default=["count"], help="learning uses the first")
    parser.add_argument("--seeds", nargs="+", type=int, default=range(10))
    parser.add_argument("--whole", type=int, help="seeds after this many stop at their first goal")
    parser.add_argument("--steps", type=int, default=16_384, help="for slowdown")
    parser.add_argument("--raw", action="store_true", help="leave VecNormalize out")
    arguments = parser.parse_args()
    os.environ["PJRT_NPROC"] = "1"
    torch.set_num_threads(1)
    for agent in arguments.agents:
        arms = [arm for arm in arguments.arms if (agent, arm) != ("ppo", "buffer")]
        if arguments.measure == "slowdown":
            slowdown(agent, arms, arguments)
        else:
            for arm in arms:
                learning(agent, arm, arguments)


if __name__ == "__main__":
    main()
