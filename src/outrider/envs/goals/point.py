"""A point robot in a maze, compiled and in Gymnasium alike."""

from typing import Any, final

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jaxtyping import Array, PRNGKeyArray

from outrider.envs.compiled import AbstractDynamics
from outrider.envs.goals.base import box, within
from outrider.envs.goals.maze import REWARD_RADIUS, Region
from outrider.envs.goals.maze_env import AbstractMazeEnv

RADIUS = 0.5
TOP_SPEED = 0.5
INERTIA = 0.5

State = Any
"""The position, the velocity and the goal, in one vector of NumPy's or JAX's."""


@final
class PointMaze(AbstractDynamics):
    """The velocity goes halfway to `TOP_SPEED * action` at each step.

    The robot moves along x and then along y, each time as far as the walls let the square round
    it. So it slides along a wall, and a corner stops it rather than turning it aside.
    """

    walls: Any
    """Grown by the robot's radius."""
    starts: Region
    goals: Region
    success_radius: Any

    def first(self, uniform: Any) -> State:
        """The first state that six uniform numbers pick."""
        xp = uniform.__array_namespace__()
        starts, goals = (Region(*map(xp.asarray, region)) for region in (self.starts, self.goals))
        position = starts.point(uniform[:3])
        return xp.concat([position, xp.zeros_like(position), goals.point(uniform[3:])])

    def move(self, state: State, action: Any) -> State:
        xp = state.__array_namespace__()
        push = xp.minimum(xp.maximum(action, -1), 1)
        velocity = INERTIA * state[2:4] + (1 - INERTIA) * TOP_SPEED * push
        x, speed_x = _slide(self.walls, 0, state[0], state[1], velocity[0])
        y, speed_y = _slide(self.walls, 1, state[1], x, velocity[1])
        return xp.asarray([x, y, speed_x, speed_y, state[4], state[5]])

    def start(self, key: PRNGKeyArray) -> Array:
        return self.first(jax.random.uniform(key, (6,)))

    def advance(self, state: Array, action: Array, key: PRNGKeyArray) -> tuple[Array, Array, Array]:
        state = self.move(state, action)
        return state, within(state[:2] - state[4:], REWARD_RADIUS) - 1.0, jnp.array(False)

    def observe(self, state: Array) -> Array:
        return jnp.concatenate([state[:2], state[4:], state[:4]])

    def achieved(self, state: Array) -> Array:
        return within(state[:2] - state[4:], self.success_radius)


@final
class PointMazeEnv(AbstractMazeEnv):
    """A disc that observes (x, y, vx, vy) and chooses the velocity to tend to."""

    body_radius = RADIUS
    controls = 2

    def _observed(self) -> spaces.Box:
        low, high = self.maze.interior
        return box([*low, -TOP_SPEED, -TOP_SPEED], [*high, TOP_SPEED, TOP_SPEED])

    def _build(self) -> None:
        walls = self.maze.grown_walls(RADIUS).astype(np.float32)
        success_radius = np.array(self.success_radius, np.float32)
        self.twin = PointMaze(walls, self._starts, self._goals, success_radius)

    def _start(self) -> np.ndarray:
        self._state = self.twin.first(self.np_random.random(6, np.float32))
        return self._state[4:]

    def _move(self, action: np.ndarray) -> None:
        self._state = self.twin.move(self._state, action)

    def _sense(self) -> tuple[np.ndarray, np.ndarray]:
        return self._state[:4].copy(), self._state[:2].copy()

    def _frame(self) -> np.ndarray:
        return self._map(tuple(self._state[:2].tolist()))


def _slide(walls: Any, axis: int, along: Any, across: Any, speed: Any) -> tuple[Any, Any]:
    """The position and the speed along one axis after a move that walls may cut short."""
    xp = along.__array_namespace__()
    low, high = walls[:, 0], walls[:, 1]
    in_line = (low[:, 1 - axis] < across) & (across < high[:, 1 - axis])
    # Stopping at a wall's own coordinate leaves no rounding error to slip through by.
    most = xp.where(in_line & (low[:, axis] >= along), low[:, axis], xp.inf).min()
    least = xp.where(in_line & (high[:, axis] <= along), high[:, axis], -xp.inf).max()
    wanted = along + speed
    reached = xp.minimum(xp.maximum(wanted, least), most)
    return reached, speed * ((least <= wanted) & (wanted <= most))
