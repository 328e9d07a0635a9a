"""Pinball as a task: compiled, and in Gymnasium."""

from os import PathLike
from pathlib import Path
from typing import Any, final

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jaxtyping import Array, PRNGKeyArray

from outrider.core.errors import InputError
from outrider.core.scenery import Scenery
from outrider.core.values import Fraction, checked
from outrider.envs.compiled import AbstractDynamics
from outrider.envs.drawing import frame
from outrider.envs.pinball.layout import own_layout, read_layout
from outrider.envs.pinball.physics import ACTIONS, COAST, TOP_SPEED, Table

PRIZE = 10_000.0


@final
class Pinball(AbstractDynamics):
    """The state is the ball's position and velocity."""

    table: Table
    origin: np.ndarray
    noise: float
    cost: float

    def start(self, key: PRNGKeyArray) -> Array:
        return jnp.asarray(self.origin)

    def advance(self, state: Array, action: Array, key: PRNGKeyArray) -> tuple[Array, Array, Array]:
        return self.play(state, action, jax.random.uniform(key))

    def play(self, state: Any, action: Any, draw: Any) -> tuple[Any, Any, Any]:
        """One step, in NumPy or JAX. A `draw` below the noise also picks the new action."""
        xp = state.__array_namespace__()
        action = xp.where(draw < self.noise, ACTIONS * draw // (self.noise + 1e-9), action)
        state, holed = self.table.move(state, action)
        return state, xp.where(holed, PRIZE, self.cost * xp.where(action == COAST, -1, -5)), holed


class PinballEnv(gymnasium.Env):
    """Steer a ball among obstacles into a hole, which pays 10,000.

    The actions thrust along +x, -y, -x and +y, or coast; with probability `noise` a random one is
    taken instead. With `step_costs`, thrust costs 5 and coasting 1. `layout` is a .cfg file.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 30}  # noqa: RUF012

    def __init__(
        self,
        layout: str | PathLike[str] | None = None,
        noise: float = 0.1,
        step_costs: bool = False,
        render_mode: str | None = None,
    ) -> None:
        self.scenery: Scenery = own_layout() if layout is None else read_layout(Path(layout))
        self.twin = Pinball(
            Table(self.scenery),
            np.array([*self.scenery.start[:2], 0, 0]),
            checked("noise", noise, Fraction),
            float(checked("step_costs", step_costs, bool)),
        )
        self.render_mode, self.state = render_mode, self.twin.origin
        self.action_space = spaces.Discrete(ACTIONS)
        high = np.array([1, 1, TOP_SPEED, TOP_SPEED])
        self.observation_space = spaces.Box(high * [0, 0, -1, -1], high, dtype=np.float64)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = self.twin.origin
        return self.state.copy(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action):
            raise InputError(f"The action {action!r} is not in {self.action_space}.")
        self.state, reward, holed = self.twin.play(self.state, action, self.np_random.random())
        return self.state.copy(), float(reward), bool(holed), False, {"success": bool(holed)}

    def render(self) -> Any:
        return frame(self.scenery, (self.state[0], self.state[1])) if self.render_mode else None
