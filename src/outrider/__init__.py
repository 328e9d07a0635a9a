"""Reinforcement learning where reward is sparse."""

import importlib
from typing import TYPE_CHECKING, Any

from outrider import envs
from outrider.api import compare, diagnose, evaluate, export, load, report, study, summary, train
from outrider.core.errors import InputError, OutriderError, TrainingError

if TYPE_CHECKING:
    from outrider.agents import Agent, Decoupled
    from outrider.core.bonus import AbstractBonus
    from outrider.runs.comparison import Comparison
    from outrider.runs.run import Run

__all__ = [
    "AbstractBonus",
    "Agent",
    "Comparison",
    "Decoupled",
    "InputError",
    "OutriderError",
    "Run",
    "TrainingError",
    "compare",
    "diagnose",
    "envs",
    "evaluate",
    "export",
    "load",
    "report",
    "study",
    "summary",
    "train",
]

# These import JAX, which `outrider --help` has no use for.
_LAZY = {
    "AbstractBonus": "core.bonus",
    "Agent": "agents",
    "Decoupled": "agents",
    "Comparison": "runs.comparison",
    "Run": "runs.run",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'outrider' has no attribute {name!r}")
    return getattr(importlib.import_module(f"outrider.{_LAZY[name]}"), name)
