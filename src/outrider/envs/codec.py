"""Translation between a Gymnasium environment's spaces and the agent's vectors and indices."""

import functools
import operator
from typing import Any

import numpy as np
from msgspec import Struct

from outrider.core.errors import InputError

Path = tuple[str | int, ...]


class Codec(Struct, frozen=True):
    """Stored with a run, so that its policy can act without the environment."""

    paths: tuple[Path, ...]
    """Where in an observation each piece of the vector lies."""
    starts: tuple[int, ...]
    """The first value of each category."""
    width: int
    action_starts: tuple[int, ...]
    action_sizes: tuple[int, ...]
    action_shape: tuple[int, ...]
    action_type: str = "int64"
    one_hot: tuple[int, ...] = ()
    """Which of the pieces are one-hot arrays, and so become their index."""
    action_bounds: tuple[tuple[float, float], ...] = ()
    """For each entry of a continuous action, what -1 and 1 stand for."""

    def encode(self, obs: Any, xp: Any = np) -> Any:
        """One observation as a vector. With `xp=jax.numpy`, it can be traced."""
        pieces = [piece(obs, path) for path in self.paths]
        for place in self.one_hot:
            pieces[place] = _hot_index(xp.ravel(xp.asarray(pieces[place])), xp)
        if xp is not np:
            pieces = [xp.asarray(each) for each in pieces]
        vector = xp.concatenate(pieces, axis=None, dtype=float)
        if len(vector) != self.width:
            raise InputError(f"An observation has {len(vector)} numbers, not {self.width}: {obs!r}")
        return vector - _offsets(self.starts, self.width) if any(self.starts) else vector

    def decode(self, action: Any, xp: Any = np) -> Any:
        """An index or controls as the environment's own action."""
        if self.action_bounds:
            low, high = _ends(self.action_bounds)
            own = xp.minimum(low + (action + 1) / 2 * (high - low), high)
        elif self.action_shape:
            own = xp.asarray(xp.unravel_index(action, self.action_sizes))
            own += np.array(self.action_starts)
        else:
            return action + self.action_starts[0]
        own = own.reshape(self.action_shape)
        return own.astype(self.action_type) if xp is np else own


def piece(obs: Any, path: Path) -> Any:
    return functools.reduce(operator.getitem, path, obs)


@functools.cache
def _offsets(starts: tuple[int, ...], width: int) -> np.ndarray:
    return np.pad(starts, (width - len(starts), 0))


@functools.cache
def _ends(bounds: tuple[tuple[float, float], ...]) -> tuple[np.ndarray, ...]:
    return tuple(np.transpose(bounds))


def _hot_index(entries: Any, xp: Any) -> Any:
    """The place of the one, or for zeros alone the number of entries."""
    hot = entries != 0
    if xp is np and np.count_nonzero(hot) and entries[hot].tolist() != [1]:
        raise InputError(f"An observation is not one-hot, as its space says: {entries!r}")
    place = hot.argmax()
    return place + ~hot[place] * len(entries)
