"""For people who bring their own agent. `sb3` needs Stable-Baselines3, so it is imported apart."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from outrider.integrations.payer import Payer
    from outrider.integrations.wrappers import BonusVectorWrapper, BonusWrapper

__all__ = ["BonusVectorWrapper", "BonusWrapper", "Payer"]

# These import JAX, which the package's other modules may have no use for.
_LAZY = {"BonusVectorWrapper": "wrappers", "BonusWrapper": "wrappers", "Payer": "payer"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)
