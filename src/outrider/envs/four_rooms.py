"""The four rooms of Sutton, Precup and Singh (1999), with deterministic moves."""

from typing import Any, final

import numpy as np

from outrider.core.scenery import Disc, Scenery
from outrider.envs.drawing import frame
from outrider.envs.indexed import AbstractRules, IndexedEnv, State

SIDE = 13
MOVES = ((1, 0), (0, 1), (-1, 0), (0, -1))  # down, right, up and left
# The series that Okudo and Yamada's ten participants gave.
PARTICIPANTS = (*[(51, 88)] * 4, *[(25, 62)] * 2, (38, 101), (27, 80), (28, 101), (42, 87))


def _is_wall(row: int, column: int) -> bool:
    if row in (0, SIDE - 1) or column in (0, SIDE - 1):
        return True
    if column == 6:
        return row not in (3, 10)
    wall_row, door = (6, 2) if column < 6 else (7, 9)
    return row == wall_row and column != door


CELLS = [(row, column) for row, column in np.ndindex(SIDE, SIDE) if not _is_wall(row, column)]
ROOMS = tuple(int(column >= 6) + 2 * int(row > 6 + (column >= 6)) for row, column in CELLS)
"""Each cell's room. A doorway belongs to the room above it or to its right."""


def _scenery() -> Scenery:
    places = tuple((float(column), float(row)) for row, column in CELLS)
    corners = (-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)
    return Scenery(
        (-0.5, -0.5),
        (SIDE - 0.5, SIDE - 0.5),
        tuple(
            tuple((column + across, row + down) for across, down in corners)
            for row, column in np.ndindex(SIDE, SIDE)
            if _is_wall(row, column)
        ),
        Disc(*places[0], 0.35),
        (Disc(*places[-1], 0.45),),
        downward=True,
        places=places,
        subgoals=tuple(tuple(places[cell] for cell in series) for series in PARTICIPANTS),
    )


@final
class FourRooms(AbstractRules):
    successors: np.ndarray

    def __init__(self) -> None:
        numbers = {cell: number for number, cell in enumerate(CELLS)}
        self.successors = np.array(
            [
                [numbers.get((row + down, column + across), number) for down, across in MOVES]
                for (row, column), number in numbers.items()
            ]
        )

    def first(self) -> np.ndarray:
        return np.zeros(1, int)

    def move(self, state: State, action: Any) -> tuple[State, Any, Any]:
        state = state.__array_namespace__().asarray(self.successors)[state, action]
        return state, 1.0 * self.achieved(state), self.achieved(state)

    def achieved(self, state: State) -> Any:
        return state[0] == len(CELLS) - 1


class FourRoomsEnv(IndexedEnv):
    """The 104 free cells are numbered row by row. Going from the first to the last pays 1."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(FourRooms(), len(CELLS), len(MOVES), noise=0)
        self.scenery, self.render_mode = _scenery(), render_mode

    def render(self) -> Any:
        return frame(self.scenery, self.scenery.places[self.cell]) if self.render_mode else None
