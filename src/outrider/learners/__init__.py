"""Learners, one a file."""

from outrider.learners.bipars import BiPaRS
from outrider.learners.dqn import DQN
from outrider.learners.dyna_q import DynaQ
from outrider.learners.uniform import Uniform

__all__ = ["DQN", "BiPaRS", "DynaQ", "Uniform"]
