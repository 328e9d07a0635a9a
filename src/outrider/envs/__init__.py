"""Compiled tasks, and the bridge to any Gymnasium environment."""

from typing import TYPE_CHECKING, Any

import gymnasium

from outrider.envs.one_hot import OneHot

if TYPE_CHECKING:
    from outrider.envs.jax_env import JaxEnv

__all__ = ["JaxEnv", "OneHot"]


def __getattr__(name: str) -> Any:
    """`JaxEnv` imports JAX, which `outrider --help` has no use for."""
    if name != "JaxEnv":
        raise AttributeError(f"module 'outrider.envs' has no attribute {name!r}")
    from outrider.envs.jax_env import JaxEnv

    return JaxEnv


gymnasium.register("outrider/DeepSea-v0", "outrider.envs.deep_sea:DeepSeaEnv", reward_threshold=0.9)
gymnasium.register("outrider/Hallway-v0", "outrider.envs.hallway:HallwayEnv")
gymnasium.register(
    "outrider/Pinball-v0", "outrider.envs.pinball.env:PinballEnv", max_episode_steps=10_000
)
gymnasium.register(
    "outrider/FourRooms-v0", "outrider.envs.four_rooms:FourRoomsEnv", max_episode_steps=1000
)
gymnasium.register("outrider/PointMaze-v0", "outrider.envs.goals.point:PointMazeEnv")
gymnasium.register("outrider/AntMaze-v0", "outrider.envs.goals.ant:AntMazeEnv")
gymnasium.register("outrider/ReacherWall-v0", "outrider.envs.goals.reacher:ReacherWallEnv")
