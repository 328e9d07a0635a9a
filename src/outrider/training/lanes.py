"""A block of seeds on the device, any of which can sit out."""

from typing import Any

import jax
import numpy as np

from outrider.training.loop import SeedState

# Each width is another program to compile, and below this one a tick costs much the same.
NARROWEST = 4


def lane_of(block: Any, lane: int) -> Any:
    """A copy on the host of one seed's share of a tree."""
    return jax.tree.map(lambda leaf: np.asarray(leaf)[lane].copy(), block)


class Lanes:
    """Seeds share one tick and are vmapped, so none can be skipped.

    Masking a finished seed's updates would copy its tables at every step. Instead it is parked:
    its state moves to the host, and what its lane goes on computing is ignored. Once half of the
    lanes are parked, the block on the device can narrow to the other half.
    """

    def __init__(self, state: SeedState) -> None:
        self.state, self._count = state, len(state.episodes)
        self.held = np.arange(self._count)
        """The seeds whose lanes are on the device."""
        self._parked: dict[int, SeedState] = {}

    def __getitem__(self, lane: int) -> SeedState:
        if lane in self._parked:
            return self._parked[lane]
        return lane_of(self.state, int(np.searchsorted(self.held, lane)))

    def run_only(self, running: np.ndarray, narrow: bool) -> None:
        """Park the other seeds, and bring back those among `running` that are parked."""
        for lane in np.flatnonzero(~running).tolist():
            self._parked[lane] = self[lane]
        width = self._count
        while narrow and width > NARROWEST and (width + 1) // 2 >= running.sum():
            width = (width + 1) // 2
        if width != len(self.held) or any(running[lane] for lane in self._parked):
            held = np.sort(np.argsort(~running, kind="stable")[:width])
            self.state = jax.device_put(jax.tree.map(lambda leaf: leaf[held], self.whole()))
            self.held = held
            self._parked = {lane: x for lane, x in self._parked.items() if not running[lane]}

    def widened(self, tree: Any, axis: int = 0) -> Any:
        """Arrays over the held lanes as arrays over all. What the others get is meaningless."""
        if len(self.held) == self._count:
            return tree
        places = np.searchsorted(self.held, np.arange(self._count))
        return jax.tree.map(lambda leaf: np.take(np.asarray(leaf), places, axis, mode="clip"), tree)

    def whole(self) -> SeedState:
        """Every seed's true state, on the host. It may be a view, which the next chunk ends."""
        copy = np.array if self._parked else np.asarray
        block = jax.tree.map(copy, self.widened(self.state))
        for lane, parked in self._parked.items():
            for column, leaf in zip(jax.tree.leaves(block), jax.tree.leaves(parked), strict=True):
                column[lane] = leaf
        return block
