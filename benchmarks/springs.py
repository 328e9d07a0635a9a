"""The speed table's large task, on which nothing was tuned: a ring of 32 masses joined by springs.

It imports only Gymnasium and NumPy, so that the peers can use it too.
"""

import time
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

MASSES, MOTORS, TIME_LIMIT = 32, 4, 200
OBSERVATIONS = spaces.Box(-3, 3, (2 * MASSES,))
# Rest, or one motor in one direction.
PUSHES = np.concatenate([np.zeros((1, MOTORS)), np.eye(MOTORS), -np.eye(MOTORS)], dtype=np.float32)
_SPREAD = np.repeat(np.eye(MOTORS, dtype=np.float32), MASSES // MOTORS, axis=1)


def action_space(continuous: bool) -> spaces.Space:
    return spaces.Box(-1, 1, (MOTORS,)) if continuous else spaces.Discrete(len(PUSHES))


def advance(xp: Any, state: Any, action: Any) -> tuple[Any, Any]:
    """The next state, and whether the first mass has swung far out. `xp` is NumPy or JAX's."""
    push = action if xp.ndim(action) else xp.asarray(PUSHES)[action]
    position, velocity = state[:MASSES], state[MASSES:]
    ring = xp.concatenate([position[-1:], position, position[:1]])
    force = ring[:-2] + ring[2:] - 3 * position + 0.2 * push @ _SPREAD
    velocity = 0.99 * velocity + 0.2 * force
    state = xp.clip(xp.concatenate([position + 0.2 * velocity, velocity]), -3, 3)
    return state, state[0] > 1


class Springs(gymnasium.Env):
    observation_space = OBSERVATIONS

    def __init__(self, continuous: bool = False, seconds: float = 0) -> None:
        """With `seconds`, each step keeps a core busy for that long, as a slow simulator would."""
        self.action_space, self._seconds = action_space(continuous), seconds

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        self._state = self.np_random.uniform(-0.1, 0.1, 2 * MASSES).astype(np.float32)
        return self._state, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        done = time.perf_counter() + self._seconds
        while time.perf_counter() < done:
            pass
        self._state, far = advance(np, self._state, action)
        return self._state, float(far), bool(far), False, {}


for name, continuous in (("Springs-v0", False), ("SpringsContinuous-v0", True)):
    gymnasium.register(
        name, Springs, max_episode_steps=TIME_LIMIT, kwargs={"continuous": continuous}
    )
