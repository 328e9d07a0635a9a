"""What the bonuses that keep a transition graph share."""

from dataclasses import KW_ONLY
from typing import TypeVar

from jaxtyping import Array, PRNGKeyArray

from outrider.core.bonus import AbstractBonus
from outrider.core.part import static
from outrider.core.spaces import Spaces
from outrider.core.transition import Clock, Transition
from outrider.core.values import PositiveInt
from outrider.graph import Cells, Graph

State = TypeVar("State")


class AbstractCellBonus(AbstractBonus[Graph]):
    """Its whole state is a graph of every step. It logs the visits that found no room there."""

    cells: Cells = Cells()

    def observe(self, state: Graph, step: Transition, clock: Clock, key: PRNGKeyArray) -> Graph:
        return state.record(step)[0]

    def gauges(self, state: Graph) -> dict[str, Array]:
        return {"overflow": state.lost_visits}


class AbstractEdgeBonus(AbstractBonus[State]):
    """Its graph also holds the cells that followed each action."""

    _: KW_ONLY
    cells: Cells = Cells()
    capacity: PositiveInt = static(4096)
    slots: PositiveInt = static(8)
    """Successors kept for each cell and action."""

    def empty_graph(self, spaces: Spaces, degree: bool) -> Graph:
        grid, actions = self.cells.grid(spaces), spaces.actions
        return Graph.empty(grid, self.capacity, actions=actions, slots=self.slots, degree=degree)
