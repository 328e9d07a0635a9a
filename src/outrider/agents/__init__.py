"""Compositions of parts, and the names that stand for them."""

from outrider.agents.decoupled import Decoupled, Decoupling
from outrider.agents.single import Agent

__all__ = ["Agent", "Decoupled", "Decoupling"]
