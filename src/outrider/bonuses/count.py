"""The count bonus."""

from typing import final

from jaxtyping import Array, Float, PRNGKeyArray

from outrider.bonuses.on_graph import AbstractCellBonus
from outrider.core.part import static
from outrider.core.spaces import Spaces
from outrider.core.transition import Transition
from outrider.core.values import PositiveInt
from outrider.graph import Graph


@final
class Count(AbstractCellBonus):
    """Pay `1 / sqrt(N)` for arriving in a cell that has been visited `N` times.

    After Strehl and Littman (2008), but counts cells, not pairs of a state and an action.
    """

    capacity: PositiveInt = static(65_536)

    def init(self, spaces: Spaces, environments: int, key: PRNGKeyArray) -> Graph:
        return Graph.empty(self.cells.grid(spaces), self.capacity)

    def reward(self, state: Graph, steps: Transition) -> Float[Array, " steps"]:
        return state.score(steps.next_obs, state.novelty)
