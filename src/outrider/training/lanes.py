"""A block of seeds on the device, any of which can sit out."""

from typing import Any

import jax
import numpy as np

from outrider.training.loop import SeedState


def lane_of(block: Any, lane: int) -> Any:
    """A copy on the host of one seed's share of a tree."""
    return jax.tree.map(lambda leaf: np.asarray(leaf)[lane].copy(), block)


class Lanes:
    """Seeds share one tick and are vmapped, so none can be skipped.

    Masking a finished seed's updates would copy its tables at every step. Instead it is parked:
    its state moves to the host, and what its lane goes on computing is ignored.
    """

    def __init__(self, state: SeedState) -> None:
        self.state = state
        self._parked: dict[int, SeedState] = {}

    def __getitem__(self, lane: int) -> SeedState:
        return self._parked[lane] if lane in self._parked else lane_of(self.state, lane)

    def run_only(self, running: np.ndarray) -> None:
        """Park the other seeds, and bring back those among `running` that are parked."""
        for lane in np.flatnonzero(~running).tolist():
            self._parked[lane] = self[lane]
        if any(running[lane] for lane in self._parked):
            self.state = jax.device_put(self.whole())
            self._parked = {lane: x for lane, x in self._parked.items() if not running[lane]}

    def whole(self) -> SeedState:
        """Every seed's true state, on the host."""
        block = jax.tree.map(np.array, self.state)
        for lane, parked in self._parked.items():
            for column, leaf in zip(jax.tree.leaves(block), jax.tree.leaves(parked), strict=True):
                column[lane] = leaf
        return block
