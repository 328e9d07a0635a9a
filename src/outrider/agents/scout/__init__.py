"""Scout, the default method."""

from outrider.agents.scout.learner import Scout

__all__ = ["Scout"]
