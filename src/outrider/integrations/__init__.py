"""For people who bring their own agent. `sb3` needs Stable-Baselines3, so it is imported apart."""

from outrider.integrations.payer import Payer
from outrider.integrations.wrappers import BonusVectorWrapper, BonusWrapper

__all__ = ["BonusVectorWrapper", "BonusWrapper", "Payer"]
