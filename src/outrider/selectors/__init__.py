"""Rules that turn action values into exploring actions."""

from outrider.selectors.boltzmann import Boltzmann
from outrider.selectors.entropy import Entropy
from outrider.selectors.epsilon import EpsilonGreedy
from outrider.selectors.thompson import Thompson
from outrider.selectors.ucb import UCB

__all__ = ["UCB", "Boltzmann", "Entropy", "EpsilonGreedy", "Thompson"]
