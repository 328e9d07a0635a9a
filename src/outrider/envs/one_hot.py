"""A Gymnasium space whose observations an agent can hold as one index."""

import math
from typing import Any

import numpy as np
from gymnasium.spaces import Box


class OneHot(Box):
    """Arrays of zeros with a single one, or with `blank` also of zeros alone."""

    def __init__(self, shape: tuple[int, ...], blank: bool = False) -> None:
        super().__init__(0, 1, shape, np.float32)
        self.blank = blank

    @property
    def choices(self) -> int:
        """The blank array comes last."""
        return math.prod(self.shape) + self.blank

    def array(self, index: int) -> np.ndarray:
        entries = np.zeros(math.prod(self.shape), np.float32)
        entries[index : index + 1] = 1
        return entries.reshape(self.shape)

    def sample(self, mask: None = None, probability: None = None) -> np.ndarray:
        return self.array(int(self.np_random.integers(self.choices)))

    def contains(self, x: Any) -> bool:
        return super().contains(x) and np.count_nonzero(x) == np.sum(x) in (1, 1 - self.blank)
