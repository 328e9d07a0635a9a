"""Playing an environment for a number of steps or until a deadline, and keeping what happened."""

import contextlib
import time
import zlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

import gymnasium
import numpy as np

from outrider.core.errors import InputError
from outrider.envs.record import TaskRecord
from outrider.envs.task import Task

MAX_KEPT = 256
"""Entries whose every value is kept. A wider observation is known by a sample and a checksum."""
MIN_STEPS = 200
"""Fewer say nothing of the entries."""
PUSHES = 32
LARGEST = float(np.finfo(np.float32).max)


class Step(NamedTuple):
    """One step, or with an array in each field, all of a play's."""

    obs: Any
    choice: Any
    """The action's number in the player's own list."""
    reward: Any
    next_obs: Any
    terminated: Any
    truncated: Any
    success: Any
    """Whether it ended an episode that the task calls a success."""
    age: Any
    """Its number within its episode, from 1."""


class Play(NamedTuple):
    steps: Step
    """Their observations hold just the entries in `kept`."""
    kept: np.ndarray
    checksums: np.ndarray
    low: np.ndarray
    high: np.ndarray
    """The extremes of every entry."""

    @property
    def size(self) -> int:
        return len(self.steps.reward)

    @property
    def episodes(self) -> int:
        """The last may be unfinished."""
        return int((self.steps.age == 1).sum())

    @property
    def cuts(self) -> np.ndarray:
        """The lengths of the episodes that were truncated."""
        return self.steps.age[self.steps.truncated & ~self.steps.terminated]

    @property
    def time_limit(self) -> int | None:
        """As it was seen, since an environment may keep one of its own."""
        return max(self.cuts.tolist(), default=None)

    @property
    def lengths(self) -> np.ndarray:
        """Of the episodes that ended."""
        return self.steps.age[self.steps.terminated | self.steps.truncated]


class Player(Protocol):
    def __call__(self, obs: np.ndarray, last: Step | None) -> tuple[int, Any]:
        """Return a number for the action, and the action as `Codec.decode` takes it."""
        ...


def at_random(record: TaskRecord, seed: int) -> Player:
    """Uniform actions. A Box's come from a fixed few, so that each one's effects can be seen."""
    draws, actions = np.random.default_rng([seed, 1]), range(record.spaces.actions)
    if record.spaces.controls:
        pushes = draws.uniform(-1, 1, (PUSHES, record.spaces.controls))
        actions = np.concatenate([pushes, -pushes])  # in pairs, so that they drift nowhere

    def choose(obs: np.ndarray, last: Step | None) -> tuple[int, Any]:
        choice = int(draws.integers(len(actions)))
        return choice, actions[choice]

    return choose


def play(
    task: Task,
    player: Player,
    seed: int,
    limit: int,
    deadline: float,
    until: Callable[[Step], bool] = lambda step: False,
) -> Play:
    """Take at least one step. Stop when another as slow as the slowest would pass `deadline`."""
    width = task.record.spaces.width
    kept = np.sort(np.random.default_rng(0).permutation(width)[:MAX_KEPT])
    low, high = np.full(width, np.inf), np.full(width, -np.inf)
    steps, checksums, slowest, before = [], [], 0.0, 0.0
    with contextlib.closing(task.make()) as env:
        for step in _steps(env, task.record, player, seed):
            steps.append(step._replace(obs=step.obs[kept], next_obs=step.next_obs[kept]))
            checksums.append(zlib.crc32(step.next_obs))
            for obs in (step.obs, step.next_obs):
                low, high = np.minimum(low, obs), np.maximum(high, obs)
            now = time.monotonic()
            # The first two steps bear the costs of starting and compiling, which come only once.
            slowest, before = max(slowest, now - before) if len(steps) > 2 else 0.0, now
            if len(steps) == limit or now + slowest >= deadline or until(step):
                break
    columns = Step(*map(np.array, zip(*steps, strict=True)))
    return Play(columns, kept, np.array(checksums), low, high)


def _steps(env: gymnasium.Env, record: TaskRecord, player: Player, seed: int) -> Iterator[Step]:
    sizes = np.array([category.size for category in record.spaces.categories])
    last, count = None, 0
    while True:
        count += 1
        if last is None or last.terminated or last.truncated:
            with _blamed(f"In the reset before step {count:,}"):
                first, _ = env.reset(seed=None if last else seed)
                obs, age = _encoded(first, record, sizes), 1
        else:
            obs, age = last.next_obs, last.age + 1
        choice, action = player(obs, last)
        with _blamed(f"At step {count:,} (step {age:,} of its episode)"):
            reached, reward, terminated, truncated, info = env.step(record.codec.decode(action))
            if not abs(reward := float(reward)) <= LARGEST:
                raise InputError(f"the reward is {reward}, and must be finite.")
            ending = bool(terminated), bool(truncated)
            success = any(ending) and _judged(record, ending[0], info)
            next_obs = _encoded(reached, record, sizes)
        last = Step(obs, choice, reward, next_obs, *ending, success, age)
        yield last


def _judged(record: TaskRecord, terminated: bool, info: Any) -> bool:
    # By the rule for unknown tasks, a bonus for staying alive would make every fall a success.
    known = terminated and record.success == "terminated"
    return bool(info.get("success", info.get("is_success", known)))


def _encoded(obs: Any, record: TaskRecord, sizes: np.ndarray) -> np.ndarray:
    vector, spaces = record.codec.encode(obs), record.spaces
    bad, choices = ~(np.abs(vector) <= LARGEST), vector[len(spaces.reals) :]
    bad[len(spaces.reals) :] |= (choices < 0) | (choices >= sizes)
    if bad.any():
        entry = int(bad.argmax())
        label = (spaces.reals + spaces.categories)[entry].label
        if entry < len(spaces.reals):
            raise InputError(f"{label} is {vector[entry]}, and must be finite.")
        value = vector[entry] + record.codec.starts[entry - len(spaces.reals)]
        raise InputError(f"{label} is {value:g}, which is not in its discrete space.")
    return vector


@contextlib.contextmanager
def _blamed(when: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{when}: {error}") from error
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"{when}, the environment failed: {cause}") from error
