"""Find out why an agent never learns on an environment of your own.

python examples/diagnose.py [SECONDS]
"""

import sys
from typing import Any

import gymnasium
import numpy as np

import outrider


class Conveyor(gymnasium.Env):
    """Push a parcel 30 metres against a belt. One sensor is in microns, and one is unplugged."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (3,))
    action_space = gymnasium.spaces.Discrete(3)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.metres = self.time = 0
        return self.sensors(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        self.metres, self.time = max(self.metres + (1 if action == 0 else -1), 0), self.time + 1
        delivered = self.metres == 30
        return self.sensors(), float(delivered), delivered, self.time == 100, {}

    def sensors(self) -> np.ndarray:
        return np.array([self.metres, 1e6 * self.metres, self.np_random.normal()], np.float32)


diagnosis = outrider.diagnose(Conveyor, seconds=float(sys.argv[1]) if sys.argv[1:] else 30)
print(diagnosis)
