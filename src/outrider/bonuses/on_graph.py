"""What the bonuses whose whole state is a transition graph share."""

from jaxtyping import Array, PRNGKeyArray

from outrider.core.bonus import AbstractBonus
from outrider.core.transition import Clock, Transition
from outrider.graph import Cells, Graph


class AbstractCellBonus(AbstractBonus[Graph]):
    """Records every step in a graph, and logs the visits that found no room there."""

    cells: Cells = Cells()

    def observe(self, state: Graph, step: Transition, clock: Clock, key: PRNGKeyArray) -> Graph:
        return state.record(step)[0]

    def gauges(self, state: Graph) -> dict[str, Array]:
        return {"overflow": state.lost_visits}
