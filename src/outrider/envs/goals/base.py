"""Gymnasium's goal convention, as all of Outrider's goal tasks follow it."""

import abc
import math
from typing import Any, Literal

import gymnasium
import numpy as np
from gymnasium import spaces

from outrider.core.errors import InputError
from outrider.core.values import checked

Goals = Literal["fixed", "uniform", "uniform-start"]
Observation = dict[str, np.ndarray]


class AbstractGoalEnv(gymnasium.Env, abc.ABC):
    """Pays 0 within `reward_radius` of the goal and -1 elsewhere, until `time_limit`.

    `goals` is "fixed" for the task's own, "uniform" for goals all over free space, or
    "uniform-start" to spread the starts too. `test_goals` is the value of `goals` to evaluate on.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 30}  # noqa: RUF012
    reward_radius: float
    success_radius: float
    time_limit: int

    def __init__(
        self,
        observed: spaces.Box,
        reach: spaces.Box,
        actions: int,
        goals: Goals,
        test_goals: Goals,
        render_mode: str | None,
    ) -> None:
        self.goals = checked("goals", goals, Goals)
        self.test_goals = checked("test_goals", test_goals, Goals)
        self.render_mode = checked("render_mode", render_mode, Literal["rgb_array", None])
        self.action_space = spaces.Box(-1, 1, (actions,))
        # A compiled twin lays its observations out in this order.
        self.observation_space = spaces.Dict(
            achieved_goal=reach, desired_goal=box(reach.low, reach.high), observation=observed
        )
        self._time = None

    @abc.abstractmethod
    def _start(self) -> np.ndarray:
        """Place the robot, and return the episode's goal."""

    @abc.abstractmethod
    def _move(self, action: np.ndarray) -> None:
        """Take one step. Actions beyond ±1 count as ±1."""

    @abc.abstractmethod
    def _sense(self) -> tuple[np.ndarray, np.ndarray]:
        """New single-precision arrays of the observation and the achieved goal."""

    @abc.abstractmethod
    def _frame(self) -> np.ndarray:
        """An RGB image of the present state."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._time, self._goal = 0, self._start().astype(np.float32)
        return self._observe()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._time is None:
            raise gymnasium.error.ResetNeeded("Call reset before the first step of an episode.")
        action = np.asarray(action, np.float32)
        if action.shape != self.action_space.shape or not math.isfinite(sum(action.tolist())):
            raise InputError(f"The action {action!r} is not in {self.action_space}.")
        self._move(action)
        self._time += 1
        obs, info = self._observe()
        reward = float(self.compute_reward(obs["achieved_goal"], self._goal, info))
        return obs, reward, False, self._time >= self.time_limit, info

    def render(self) -> Any:
        if self._time is None:
            raise gymnasium.error.ResetNeeded("Call reset before render.")
        return self._frame() if self.render_mode else None

    def compute_reward(self, achieved_goal: Any, desired_goal: Any, info: Any) -> Any:
        return within(np.subtract(achieved_goal, desired_goal), self.reward_radius) - 1.0

    def compute_terminated(self, achieved_goal: Any, desired_goal: Any, info: Any) -> Any:
        return np.zeros(np.subtract(achieved_goal, desired_goal).shape[:-1], bool)[()]

    def compute_truncated(self, achieved_goal: Any, desired_goal: Any, info: Any) -> Any:
        """Never: only time truncates, whatever the goal."""
        return self.compute_terminated(achieved_goal, desired_goal, info)

    def _observe(self) -> tuple[Observation, dict[str, Any]]:
        observed, achieved = self._sense()
        obs = {
            "observation": observed,
            "achieved_goal": achieved,
            "desired_goal": self._goal.copy(),
        }
        return obs, {"success": bool(within(achieved - self._goal, self.success_radius))}


def within(offset: Any, radius: Any) -> Any:
    """Whether each offset, NumPy's or JAX's, is no longer than `radius`."""
    return (offset * offset).sum(-1) <= radius * radius


def box(low: Any, high: Any) -> spaces.Box:
    return spaces.Box(np.array(low, np.float32), np.array(high, np.float32))
