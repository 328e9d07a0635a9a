"""What every robot in a maze shares."""

import abc
import os
from typing import ClassVar

import numpy as np
from gymnasium import spaces

from outrider.core.scenery import Disc, Point
from outrider.envs.drawing import frame
from outrider.envs.goals.base import AbstractGoalEnv, Goals, box
from outrider.envs.goals.maze import REWARD_RADIUS, load_maze


class AbstractMazeEnv(AbstractGoalEnv):
    """`maze` is a name, a text map or the path of one, and `cell` is the width of its cells."""

    reward_radius = REWARD_RADIUS
    body_radius: ClassVar[float]
    controls: ClassVar[int]

    def __init__(
        self,
        maze: str | os.PathLike[str] = "u",
        goals: Goals = "fixed",
        test_goals: Goals = "fixed",
        cell: float | None = None,
        time_limit: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.maze = load_maze(maze, cell, time_limit)
        reach = box(*self.maze.interior)
        super().__init__(self._observed(), reach, self.controls, goals, test_goals, render_mode)
        self.time_limit, self.success_radius = self.maze.time_limit, self.maze.success_radius
        self.scenery = self.maze.scenery(self.body_radius)
        self._starts, self._goals = self.maze.regions(self.goals, self.body_radius)
        self._build()

    @abc.abstractmethod
    def _observed(self) -> spaces.Box:
        """The space of what the robot senses."""

    @abc.abstractmethod
    def _build(self) -> None:
        """Make the robot and its walls."""

    def _map(self, body: Point) -> np.ndarray:
        """The whole maze from above."""
        x, y = self._goal.tolist()
        return frame(self.scenery, body, (Disc(x, y, self.success_radius),))
