"""The Python side of the bridge: Gymnasium environments, stepped by rows of commands."""

import contextlib
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from outrider.core.errors import InputError, OutriderError
from outrider.envs.layout import Matrices, check_matrices, matrices
from outrider.envs.record import TaskRecord
from outrider.envs.success import succeeded

IDLE = -1
SCALARS = 5
"""A reply's row is the reward, terminated, truncated, success and a zero; the true successor; and
the observation from which the next step starts."""


class Fault(NamedTuple):
    """What stopped an environment. It is text, so that it can cross XLA and processes."""

    lane: int
    message: str
    traceback: str = ""

    @classmethod
    def of(cls, lane: int, error: BaseException) -> "Fault":
        if isinstance(error, OutriderError):
            return cls(lane, str(error))
        trace = "".join(traceback.format_exception(error))
        return cls(lane, f"{type(error).__name__}: {error}", trace)


class Host:
    """Environments by lane, each made when it is first needed."""

    def __init__(self, make: Callable[[], gymnasium.Env], record: TaskRecord) -> None:
        self._make, self._codec, self._record = make, record.codec, record
        self._sizes = np.array([category.size for category in record.spaces.categories])
        self._envs: dict[int, gymnasium.Env] = {}
        self._matrices: Matrices = []

    def serve(self, resetting: bool, request: np.ndarray) -> np.ndarray | Fault:
        """A lane's command is a seed, an action or `IDLE`; the bits of its controls follow."""
        commands = actions = request[:, 0].tolist()
        if self._codec.action_bounds and not resetting:
            actions = request[:, 1:].view(np.float32)
        rows = np.zeros((len(commands), SCALARS + 2 * self._codec.width), np.float32)
        obey = self._reset if resetting else self._step
        for lane, command in enumerate(commands):
            if command != IDLE:
                try:
                    obey(lane, actions[lane], rows[lane])
                except BaseException as error:
                    return Fault.of(lane, error)
        return self._invalid(rows) or rows

    def close(self) -> None:
        """Close every environment, even if one of them raises."""
        with contextlib.ExitStack() as closing:
            while self._envs:
                closing.callback(self._envs.popitem()[1].close)

    def _reset(self, lane: int, seed: int | None, row: np.ndarray) -> None:
        if lane not in self._envs:
            env = self._make()
            if any(env.unwrapped is other.unwrapped for other in self._envs.values()):
                raise InputError("The environment function must make a new one at every call.")
            self._envs[lane], self._matrices = env, matrices(env.observation_space)
        row[-self._codec.width :] = self._encoded(self._envs[lane].reset(seed=seed)[0])

    def _step(self, lane: int, action: Any, row: np.ndarray) -> None:
        obs, reward, terminated, truncated, info = self._envs[lane].step(self._codec.decode(action))
        width = self._codec.width
        row[:1] = reward  # which may be an array of one
        row[SCALARS:-width] = row[-width:] = self._encoded(obs)
        if terminated or truncated:
            ending = bool(terminated), bool(truncated)
            judged = succeeded(self._record.success, reward, *ending)
            row[1:4] = *ending, bool(info.get("success", info.get("is_success", judged)))
            self._reset(lane, None, row)

    def _encoded(self, obs: Any) -> np.ndarray:
        check_matrices(obs, self._matrices)
        return self._codec.encode(obs)

    def _invalid(self, rows: np.ndarray) -> Fault | None:
        if not np.isfinite(rows).all():
            lane, column = np.argwhere(~np.isfinite(rows))[0].tolist()
            what = "an observation" if column else "a reward"
            return Fault(lane, f"The environment returned {what} that is not finite.")
        if len(self._sizes):
            both = rows[:, SCALARS:].reshape(len(rows), 2, -1)[..., -len(self._sizes) :]
            if (outside := (both < 0) | (both >= self._sizes)).any():
                lane = int(np.argwhere(outside)[0, 0])
                return Fault(lane, "The environment returned an observation outside its space.")
        return None
