"""The Ant in a maze, of Nachum et al. (2018), as Yoon, Lee, Ahn and Ok (2024) set it."""

from typing import Any, final

import numpy as np
from gymnasium import spaces

from outrider.envs.drawing import PIXELS
from outrider.envs.goals import physics
from outrider.envs.goals.maze import REWARD_RADIUS, Maze
from outrider.envs.goals.maze_env import AbstractMazeEnv
from outrider.envs.goals.physics import mujoco
from outrider.envs.goals.views import ABOVE, FROM_SOUTH, Camera, view

RADIUS = 1.25  # from the torso's centre to the tip of a straight leg
FRAME_SKIP = 5
NOISE = 0.1
MIN_WALL_HEIGHT = 2.0
CLOSE_UP = 4.0


@final
class AntMazeEnv(AbstractMazeEnv):
    """Gymnasium's Ant with a fifth of the torque and twice the time step.

    It observes its 15 positions, x and y first, and its 14 velocities.
    """

    body_radius = RADIUS
    controls = 8

    def _observed(self) -> spaces.Box:
        return spaces.Box(-np.inf, np.inf, (29,))

    def _build(self) -> None:
        self.model, self.data = _simulation(self.maze)

    def _start(self) -> np.ndarray:
        random = self.np_random
        mujoco.mj_resetData(self.model, self.data)
        noise = random.uniform(-NOISE, NOISE, self.model.nq)
        if self.maze.narrow:
            noise[:2] = 0
        self.data.qpos += noise
        self.data.qpos[:2] += self._starts.point(random.random(3))
        mujoco.mj_normalizeQuat(self.model, self.data.qpos)
        self.data.qvel = random.normal(0, NOISE, self.model.nv)
        return self._goals.point(random.random(3))

    def _move(self, action: np.ndarray) -> None:
        self.data.ctrl = action
        mujoco.mj_step(self.model, self.data, FRAME_SKIP)

    def _sense(self) -> tuple[np.ndarray, np.ndarray]:
        observed = np.concatenate([self.data.qpos, self.data.qvel], dtype=np.float32)
        return observed, observed[:2].copy()

    def _frame(self) -> np.ndarray:
        """The whole maze, and beside it the Ant close up, from above and from the side."""
        x, y = self.data.qpos[:2]
        whole = self._map((x, y))
        whole = np.pad(whole, [(0, PIXELS - len(whole)), (0, 0), (0, 0)], constant_values=255)
        centre, goal = np.array([x, y, 1]), np.array([*self._goal, 0.0])
        walls = np.pad(self.maze.walls, [(0, 0), (0, 0), (0, 1)])
        ground = np.array([[[x - CLOSE_UP, y, -CLOSE_UP], [x + CLOSE_UP, y, 0]]])
        above, side = (Camera(axes, centre, CLOSE_UP, PIXELS // 2) for axes in (ABOVE, FROM_SOUTH))
        close_ups = [
            view(self.model, self.data, above, walls, goal, REWARD_RADIUS),
            view(self.model, self.data, side, ground, goal, 0),
        ]
        return np.hstack([whole, np.vstack(close_ups)])


def _simulation(maze: Maze) -> tuple[Any, Any]:
    tree = physics.shipped("ant")
    physics.edit(tree, "option", timestep=0.02)
    # For one small robot these cost more time than they save, and the motion is the same.
    physics.add(tree, "option", "flag", midphase="disable", island="disable")
    physics.edit(tree, "default/geom", solimp=(0.8, 0.8, 0.01))
    physics.edit(tree, "actuator/motor", gear=30)
    # Textures take most of the time and the memory that loading needs.
    physics.remove(tree, "asset")
    physics.edit(tree, "worldbody/geom", material="")
    height = max(maze.cell / 2, MIN_WALL_HEIGHT)
    surface = {"friction": (2, 0.1, 0.002)} if maze.narrow else {}
    for low, high in maze.walls:
        physics.add_wall(tree, "worldbody", (*low, 0), (*high, height), **surface)
    return physics.simulation(tree)
