"""BEAG's time on the Ant, over that of its bare physics and its matrix products on one core."""

import os
import time

import gymnasium
import mujoco
from floor import operations, operations_a_second

import outrider
from outrider.envs.goals.ant import FRAME_SKIP

ANT, STEPS = "outrider/AntMaze-v0", 100_000


def physics_seconds(run: outrider.Run) -> float:
    """For one step, replaying what the trained policy does."""
    env, policy, seconds, steps = gymnasium.make(ANT).unwrapped, run.policy(), 0.0, 0
    for seed in range(5):
        (obs, _), actions = env.reset(seed=seed), []
        policy.reset()
        for _ in range(env.time_limit):
            actions.append(policy(obs))
            obs, *_ = env.step(actions[-1])
        env.reset(seed=seed)
        began = time.perf_counter()
        for action in actions:
            env.data.ctrl = action
            mujoco.mj_step(env.model, env.data, FRAME_SKIP)
        seconds, steps = seconds + time.perf_counter() - began, steps + len(actions)
    return seconds / steps


def ratio() -> float:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})  # the worker inherits it
    run = outrider.train(ANT, "beag", steps=STEPS, evaluations=0, workers=1, progress=False)
    os.sched_setaffinity(0, cores)
    (block,) = run.record.blocks
    rate = operations_a_second()
    physics, products = STEPS * physics_seconds(run), operations(ANT, "beag", STEPS, {}, {}) / rate
    print(
        f"BEAG on the Ant, {STEPS:,} steps: {block.training_seconds:.1f} s, and "
        f"{block.compile_seconds:.1f} s to compile. Physics {physics:.1f} s; products "
        f"{products:.1f} s at {rate / 1e9:.0f} GFLOP/s."
    )
    return block.training_seconds / (physics + products)
