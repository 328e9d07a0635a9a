"""Shapers, one a file."""

from outrider.shaping.dynamic import Subgoals
from outrider.shaping.naive import NaiveSubgoals
from outrider.shaping.potential import Potential
from outrider.shaping.random import RandomSubgoals
from outrider.shaping.sarsa_rs import SarsaRS
from outrider.shaping.static import StaticSubgoals

__all__ = ["NaiveSubgoals", "Potential", "RandomSubgoals", "SarsaRS", "StaticSubgoals", "Subgoals"]
