"""BEAG's time on the Ant, over that of its bare physics and its matrix products on one core."""

import itertools
import os
import time

import gymnasium
import mujoco
import numpy as np
from threadpoolctl import threadpool_limits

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


def operations(run: outrider.Run) -> float:
    """Of all the run's products: a forward pass, and as much again for each kind of gradient."""
    low = {path.removeprefix("learner.low."): value for path, value in run.settings.items()}
    inputs, controls = 27 + 2, 8  # the body without its position, and the offset to the waypoint

    def layers(*widths: int) -> list[int]:
        return [2 * rows * columns for rows, columns in itertools.pairwise(widths)]

    actor = layers(inputs, *low["hidden"], controls)
    critic = layers(inputs + controls, *low["hidden"], 1)
    targets = sum(actor) + 2 * sum(critic)
    critics = 2 * (3 * sum(critic) - critic[0])
    policy = (3 * sum(actor) - actor[0] + 2 * sum(critic)) / low["actor_interval"]
    updates = (STEPS - low["warmup"]) * low["updates"] / low["environments"]
    return updates * low["batch_size"] * (targets + critics + policy) + STEPS * sum(actor)


def operations_a_second() -> float:
    """The best of several large products in NumPy's BLAS."""
    matrix, seconds = np.ones((1024, 1024), np.float32), []
    for _ in range(20):
        began = time.perf_counter()
        matrix @ matrix
        seconds.append(time.perf_counter() - began)
    return 2 * 1024**3 / min(seconds)


def ratio() -> float:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})  # the worker inherits it
    run = outrider.train(ANT, "beag", steps=STEPS, evaluations=0, workers=1, progress=False)
    os.sched_setaffinity(0, cores)
    (block,) = run.record.blocks
    with threadpool_limits(1):
        rate = operations_a_second()
    physics, products = STEPS * physics_seconds(run), operations(run) / rate
    print(
        f"BEAG on the Ant, {STEPS:,} steps: {block.training_seconds:.1f} s, and "
        f"{block.compile_seconds:.1f} s to compile. Physics {physics:.1f} s; products "
        f"{products:.1f} s at {rate / 1e9:.0f} GFLOP/s."
    )
    return block.training_seconds / (physics + products)
