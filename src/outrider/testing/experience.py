"""Random steps on which to try a part."""

import contextlib
from collections.abc import Iterator

import gymnasium
import jax
import numpy as np

from outrider.core.transition import Transition
from outrider.envs.record import TaskRecord
from outrider.envs.task import Task

# Unlike sizes, so that one axis cannot pass for another.
ENVIRONMENTS, ROWS, COLUMNS = 5, 7, 3
TICKS = 160
SHORTEST = 23
"""Episodes are cut after this many steps, and one more in each further environment."""


def random_steps(task: Task) -> Transition:
    """[ticks, environments] steps, with a prototype's number for each continuous action."""
    lanes = []
    for lane in range(ENVIRONMENTS):
        with contextlib.closing(task.make()) as env:
            lanes.append([np.array(x) for x in zip(*_steps(env, task.record, lane), strict=True)])
    fields = (np.stack(x, 1) for x in zip(*lanes, strict=True))
    return jax.device_get(Transition(*jax.device_put(list(fields))).discrete())


def _steps(env: gymnasium.Env, record: TaskRecord, lane: int) -> Iterator[tuple]:
    draws, codec, spaces = np.random.default_rng(lane), record.codec, record.spaces
    obs, age = codec.encode(env.reset(seed=lane)[0]), 1
    for _ in range(TICKS):
        controls = draws.uniform(-1, 1, spaces.controls)
        action = controls if spaces.controls else int(draws.integers(spaces.actions))
        reached, reward, terminated, truncated, _ = env.step(codec.decode(action))
        next_obs, ending = codec.encode(reached), (terminated, truncated or age == SHORTEST + lane)
        yield obs, action, float(reward), next_obs, *map(bool, ending), age == 1
        obs, age = (codec.encode(env.reset()[0]), 1) if any(ending) else (next_obs, age + 1)
