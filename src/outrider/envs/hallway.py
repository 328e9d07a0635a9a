"""Hallway, of Schäfer, Christianos, Hanna and Albrecht (2022)."""

from typing import Annotated, Any, final

import numpy as np
from msgspec import Meta

from outrider.core.values import checked
from outrider.envs.indexed import AbstractRules, IndexedEnv, State
from outrider.envs.one_hot import OneHot

COST = 0.01
STAYS_PAID = 10
MAX_CELLS = 100_000


@final
class Hallway(AbstractRules):
    """A state is the cell, the time, whether the goal has been reached, and the stays on it."""

    goal: int
    end: int

    def first(self) -> np.ndarray:
        return np.zeros(4, int)

    def move(self, state: State, action: Any) -> tuple[State, Any, Any]:
        xp = state.__array_namespace__()
        cell = xp.minimum(xp.maximum(state[0] + action - 1, 0), self.end)
        on_goal = cell == self.goal
        stayed = on_goal & (action == 1)
        time, stays = state[1] + 1, state[3] + stayed
        paid = (on_goal & (state[2] == 0)) | (stayed & (stays % STAYS_PAID == 0))
        moved = xp.asarray([cell, time, state[2] | on_goal, stays])
        return moved, paid - COST * (action > 0), time == 2 * self.goal

    def achieved(self, state: State) -> Any:
        return state[2] > 0


class HallwayEnv(IndexedEnv):
    """A corridor with the goal `left` cells from the start, and `right` more cells beyond it.

    Going left is free; staying and going right cost 0.01. The first arrival at the goal pays 1,
    and so does every tenth stay on it. Only the position is observed. An episode terminates
    after `2 * left` steps.
    """

    def __init__(self, left: int = 10, right: int = 10, noise: int = 0) -> None:
        left = checked("left", left, Annotated[int, Meta(ge=1, le=MAX_CELLS)])
        right = checked("right", right, Annotated[int, Meta(ge=0, le=MAX_CELLS)])
        super().__init__(Hallway(left, left + right), OneHot((left + right + 1,)), 3, noise)
        # Arrive, stay for every whole ten of the steps that remain, and then leave for free.
        self.optimum = 1 - COST * left + left // STAYS_PAID * (1 - COST * STAYS_PAID)
