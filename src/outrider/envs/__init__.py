"""Compiled tasks, and the bridge to any Gymnasium environment."""

import gymnasium

from outrider.envs.one_hot import OneHot

__all__ = ["OneHot"]

gymnasium.register("outrider/DeepSea-v0", "outrider.envs.deep_sea:DeepSeaEnv", reward_threshold=0.9)
gymnasium.register("outrider/Hallway-v0", "outrider.envs.hallway:HallwayEnv")
