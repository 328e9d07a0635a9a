"""DeepSea, of Osband et al. (2020), arXiv:1908.03568."""

from typing import Annotated, Any, final

import numpy as np
from msgspec import Meta

from outrider.core.values import Natural, checked
from outrider.envs.indexed import AbstractRules, IndexedEnv, State
from outrider.envs.one_hot import OneHot

COST = 0.01


@final
class DeepSea(AbstractRules):
    """A state is the cell, and whether the treasure has been found."""

    rightward: np.ndarray
    """[row, column]: the action that moves right."""

    def first(self) -> np.ndarray:
        return np.zeros(2, int)

    def move(self, state: State, action: Any) -> tuple[State, Any, Any]:
        xp, size = state.__array_namespace__(), len(self.rightward)
        row, column = divmod(state[0], size)
        right = action == xp.asarray(self.rightward)[row, column]
        found, terminated = right & (column == size - 1), row == size - 1
        column = xp.minimum(xp.maximum(column + 2 * right - 1, 0), size - 1)
        cell = (row + 1) * size + column * ~terminated
        return xp.asarray([cell, found]), found - right * (COST / size), terminated

    def achieved(self, state: State) -> Any:
        return state[1] > 0


class DeepSeaEnv(IndexedEnv):
    """Each step descends a row of a square grid, to the left or to the right.

    Going right costs `0.01 / size`, and pays 1 in the last column. Which action goes right is
    drawn once for each cell, as bsuite draws it. The observation after the last step is blank.
    """

    def __init__(self, size: int = 10, mapping_seed: int = 42, noise: int = 0) -> None:
        self.size = size = checked("size", size, Annotated[int, Meta(ge=1, le=4000)])
        draws = np.random.RandomState(checked("mapping_seed", mapping_seed, Natural))
        rules = DeepSea(draws.binomial(1, 0.5, (size, size)).astype(np.int8))
        super().__init__(rules, OneHot((size, size), blank=True), 2, noise)
        self.optimum = 1 - COST
