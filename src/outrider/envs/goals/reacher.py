"""Reacher3D with a wall, of Yoon, Lee, Ahn and Ok (2024), built from Gymnasium's Pusher."""

from typing import Any, final

import numpy as np
from gymnasium import spaces

from outrider.envs.drawing import PIXELS
from outrider.envs.goals import physics
from outrider.envs.goals.base import AbstractGoalEnv, Goals, box
from outrider.envs.goals.physics import mujoco
from outrider.envs.goals.views import ABOVE, FROM_EAST, Camera, view

BASE = (0, -0.188, 0)
GOAL = (0, 0.4, 0)
WALL = np.array([[-1, 0.1, -1], [1, 0.3, 0.1]])
REACH = ((-1, -1.2, -1), (1, 1, 1))  # the base is off centre, so the hand passes y = -1
HAND = 0.16828
TORQUE = 20
FRAME_SKIP = 2

_JOINTS = {
    "shoulder_pan": {"damping": 10},
    "shoulder_lift": {"damping": 10},
    "upper_arm_roll": {"damping": 0.1, "range": (-3.9, 0.8)},
    "elbow_flex": {"damping": 1},
    "forearm_roll": {"damping": 0.1, "limited": "false"},
    "wrist_flex": {"damping": 0.1, "range": (-2.094, 0)},
    "wrist_roll": {"damping": 0.1, "limited": "false"},
}


@final
class ReacherWallEnv(AbstractGoalEnv):
    """An arm that must bring its hand over a wall, which stops only its two fingers.

    It observes its 7 angles and their velocities. A "uniform" goal is where the hand is in a
    uniformly drawn pose that is clear of the wall, and a uniform start is such a pose.
    """

    reward_radius = success_radius = 0.25
    time_limit = 100
    scenery = None

    def __init__(
        self, goals: Goals = "fixed", test_goals: Goals = "fixed", render_mode: str | None = None
    ) -> None:
        observed = spaces.Box(-np.inf, np.inf, (14,))
        super().__init__(observed, box(*REACH), 7, goals, test_goals, render_mode)
        self.model, self.data = _simulation()

    def _start(self) -> np.ndarray:
        goal = np.array(GOAL) if self.goals == "fixed" else self._take_any_pose()
        mujoco.mj_resetData(self.model, self.data)
        if self.goals == "uniform-start":
            self._take_any_pose()
        return goal

    def _take_any_pose(self) -> np.ndarray:
        """Draw poses until one is clear of the wall, and return where the hand is."""
        ranges = np.where(self.model.jnt_limited[:, None], self.model.jnt_range, (-np.pi, np.pi))
        while True:
            self.data.qpos = self.np_random.uniform(*ranges.T)
            mujoco.mj_fwdPosition(self.model, self.data)
            if not self.data.ncon:
                return self.data.site_xpos[0].copy()

    def _move(self, action: np.ndarray) -> None:
        self.data.ctrl = action
        mujoco.mj_step(self.model, self.data, FRAME_SKIP)

    def _sense(self) -> tuple[np.ndarray, np.ndarray]:
        mujoco.mj_kinematics(self.model, self.data)  # a step leaves the hand's site behind
        observed = np.concatenate([self.data.qpos, self.data.qvel], dtype=np.float32)
        return observed, self.data.site_xpos[0].astype(np.float32)

    def _frame(self) -> np.ndarray:
        """The arm from above, and along the wall."""
        cameras = [Camera(axes, np.array(BASE), 2.4, PIXELS) for axes in (ABOVE, FROM_EAST)]
        scene = WALL[None], self._goal, self.success_radius
        return np.hstack([view(self.model, self.data, camera, *scene) for camera in cameras])


def _simulation() -> tuple[Any, Any]:
    tree, wrist = physics.shipped("pusher"), ".//body[@name='r_wrist_roll_link']"
    props = ["worldbody/geom", "worldbody/body[@name='object']", "worldbody/body[@name='goal']"]
    physics.remove(tree, *props, f"{wrist}/geom", f"{wrist}/body")
    physics.edit(tree, "option", integrator="RK4")
    physics.edit(tree, "default/geom", density=1000)
    physics.edit(tree, "worldbody/body", pos=BASE)
    physics.edit(tree, "actuator/motor", gear=TORQUE, ctrlrange=(-1, 1))
    for joint, settings in _JOINTS.items():
        physics.edit(tree, f".//joint[@name='r_{joint}_joint']", **settings)
    for name, side in ("left_finger", 0.03), ("right_finger", -0.03):
        ends = (0.077, side, 0, 0.26, side, 0)
        physics.add(
            tree, wrist, "geom", name=name, type="capsule", fromto=ends, size=0.01, contype=1
        )
    physics.add(tree, wrist, "site", name="hand", pos=(HAND, 0, 0))
    physics.add_wall(tree, "worldbody", *WALL, name="wall")
    return physics.simulation(tree)
