"""What the host keeps for each seed of a job."""

from typing import NamedTuple

import numpy as np


class Ledger(NamedTuple):
    """Its arrays change in place."""

    ticks: np.ndarray
    episodes: np.ndarray
    longest: np.ndarray
    seconds: np.ndarray
    stopped: np.ndarray

    @classmethod
    def empty(cls, seeds: int) -> "Ledger":
        return cls(*(np.zeros(seeds, kind) for kind in (int, int, int, float, bool)))
