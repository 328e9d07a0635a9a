"""Compositions of parts, and the names that stand for them."""

from outrider.agents.single import Agent

__all__ = ["Agent"]
