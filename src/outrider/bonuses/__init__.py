"""Intrinsic rewards, one a file."""

from outrider.bonuses.centrality import Centrality
from outrider.bonuses.count import Count
from outrider.bonuses.frontier import GraphBonus
from outrider.bonuses.heuristic import Heuristic
from outrider.bonuses.rnd import RND
from outrider.bonuses.transition_entropy import TransitionEntropy

__all__ = ["RND", "Centrality", "Count", "GraphBonus", "Heuristic", "TransitionEntropy"]
