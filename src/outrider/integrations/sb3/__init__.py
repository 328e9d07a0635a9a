"""Bonuses for Stable-Baselines3's agents."""

import importlib.util

if importlib.util.find_spec("stable_baselines3") is None:
    raise ModuleNotFoundError("This needs Stable-Baselines3: pip install 'outrider[sb3]'")

from outrider.integrations.sb3.buffer import BonusReplayBuffer
from outrider.integrations.sb3.vec_env import VecBonus

__all__ = ["BonusReplayBuffer", "VecBonus"]
