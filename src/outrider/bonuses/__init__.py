"""Intrinsic rewards, one a file."""

from outrider.bonuses.centrality import Centrality
from outrider.bonuses.count import Count
from outrider.bonuses.e3b import E3B
from outrider.bonuses.frontier import GraphBonus
from outrider.bonuses.hash_count import HashCount
from outrider.bonuses.heuristic import Heuristic
from outrider.bonuses.icm import ICM
from outrider.bonuses.noveld import NovelD
from outrider.bonuses.product import Product
from outrider.bonuses.re3 import RE3
from outrider.bonuses.ride import RIDE
from outrider.bonuses.rnd import RND
from outrider.bonuses.transition_entropy import TransitionEntropy

__all__ = [
    "E3B",
    "ICM",
    "RE3",
    "RIDE",
    "RND",
    "Centrality",
    "Count",
    "GraphBonus",
    "HashCount",
    "Heuristic",
    "NovelD",
    "Product",
    "TransitionEntropy",
]
