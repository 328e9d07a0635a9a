"""Tasks that played no part in choosing scout's defaults."""

from typing import Any

import bsuite
import gymnasium
import numpy as np
from gymnasium import spaces

Step = tuple[Any, float, bool, bool, dict[str, Any]]


def minigrid(name: str) -> gymnasium.Env:
    """The agent's own partial view, without the mission's text."""
    env = gymnasium.make(f"minigrid:MiniGrid-{name}-v0")
    return gymnasium.wrappers.FilterObservation(env, ["image", "direction"])


class Bsuite(gymnasium.Env):
    """A bsuite task, with nothing said of its observation but its shape."""

    def __init__(self, task: str) -> None:
        name, _ = task.split("/")
        self._env = bsuite.load(name, dict(bsuite.sweep.SETTINGS[task]))
        self.observation_space = spaces.Box(-np.inf, np.inf, self._env.observation_spec().shape)
        self.action_space = spaces.Discrete(self._env.action_spec().num_values)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        if seed is not None:
            self._env._rng.seed(seed)  # bsuite takes a seed only when a task is made
        return self._env.reset().observation, {}

    def step(self, action: int) -> Step:
        result = self._env.step(action)
        return result.observation, result.reward, result.last(), False, {}


class Vault(gymnasium.Env):
    """Twelve dials, each with one right action of five, numbered from 10.

    A wrong action ends the episode with 5, and the last right one with 1,000. One move in ten has
    no effect. The observation also holds a coin and a thermometer, which mean nothing.
    """

    action_space = spaces.Discrete(5, start=10)
    observation_space = spaces.Dict(
        dial=spaces.Discrete(13, start=1), coin=spaces.Discrete(2), heat=spaces.Box(250, 350, ())
    )
    code = np.random.default_rng(3).integers(10, 15, 12)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        self.dial = 0
        return self._observation(), {}

    def step(self, action: int) -> Step:
        moved, right = self.np_random.random() >= 0.1, action == self.code[self.dial]
        self.dial += int(moved and right)
        reward = 1000.0 if self.dial == len(self.code) else 5.0 * (moved and not right)
        return self._observation(), reward, reward > 0, False, {}

    def _observation(self) -> dict[str, Any]:
        coin, heat = self.np_random.integers(2), self.np_random.uniform(250, 350)
        return {"dial": self.dial + 1, "coin": coin, "heat": np.float32(heat)}


class Puck(gymnasium.Env):
    """Push a sliding puck, measured in millimetres, to a far corner within 120 steps.

    Arriving pays 0.01 and leaving the table ends the episode. Each push costs 0.00001.
    """

    action_space = spaces.Discrete(5)
    observation_space = spaces.Box(-np.inf, np.inf, (4,))
    pushes = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]]) * 4.0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        self.place, self.speed, self.time = self.np_random.uniform(80, 120, 2), np.zeros(2), 0
        return np.float32([*self.place, *self.speed]), {}

    def step(self, action: int) -> Step:
        self.speed = 0.9 * self.speed + self.pushes[action]
        self.place, self.time = self.place + self.speed, self.time + 1
        arrived = bool(np.hypot(*(self.place - 850)) < 100)
        ended = arrived or bool((np.abs(self.place - 500) > 500).any())
        reward = 0.01 * arrived - 1e-5 * (action > 0)
        return np.float32([*self.place, *self.speed]), reward, ended, self.time >= 120, {}
