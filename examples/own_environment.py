"""Train on a Gymnasium environment as it is: a picture, a sensor, text, and a Box of actions.

python examples/own_environment.py [STEPS]
"""

import sys
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TimeLimit

import outrider

SIDE = 12


class Darkroom(gymnasium.Env):
    """Steer a dot to the far corner. Nothing pays but getting there."""

    observation_space = spaces.Dict(
        camera=spaces.Box(0, 255, (SIDE, SIDE, 1), np.uint8),
        battery=spaces.Box(0.0, np.inf),
        order=spaces.Text(20),
    )
    action_space = spaces.Box(-1.0, 1.0, (2,))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        self.place = np.zeros(2, int)
        return self.observation(), {}

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        self.place = np.clip(self.place + action.round().astype(int), 0, SIDE - 1)
        arrived = bool((self.place == SIDE - 1).all())
        return self.observation(), float(arrived), arrived, False, {}

    def observation(self) -> dict:
        camera = np.zeros((SIDE, SIDE, 1), np.uint8)
        camera[*self.place] = 255
        return {"camera": camera, "battery": np.full(1, 12, np.float32), "order": "leave"}


steps = int(sys.argv[1]) if len(sys.argv) > 1 else 2_000
# One update a step is enough here. By default, a run this short would take 16.
quick = {"learner.exploiter.total_updates": 0}
run = outrider.train(lambda: TimeLimit(Darkroom(), 40), steps=steps, settings=quick)
print(f"The policy reaches the corner {run.evaluations['success'].iloc[-1]:.0%} of the time.")
