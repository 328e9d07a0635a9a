"""Which of a seed's evaluations is its best, and where that policy is stored."""

from typing import Any

import numpy as np

from outrider.core.spaces import Spaces

BEST = "best/"


def best_evaluation(rows: Any, spaces: Spaces) -> int:
    """The row with the highest return, or on a goal task success. Of equals, the latest."""
    keys = [rows["return"], rows["success"]] if spaces.goal else [rows["return"]]
    return int(np.lexsort(keys)[-1])


def best_name(seed: int) -> str:
    return f"{BEST}{seed}"
