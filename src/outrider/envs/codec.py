"""Translation between a Gymnasium environment's spaces and the agent's vectors and indices."""

import functools
import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces as gym
from msgspec import Struct

from outrider.core.controls import prototype_count
from outrider.core.errors import InputError
from outrider.core.spaces import Category, Real, Spaces
from outrider.envs.one_hot import OneHot

Path = tuple[str | int, ...]

MAX_ACTIONS = 4096
MAX_CATEGORY = 2**24  # what float32 holds exactly
# Environments write "no bound" as the largest float; a range this wide says nothing of scale.
MAX_BOUND = 1e9
MAX_INTEGER_BINS = 64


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

    def encode(self, obs: Any) -> np.ndarray:
        pieces = [functools.reduce(operator.getitem, path, obs) for path in self.paths]
        for piece in self.one_hot:
            pieces[piece] = _hot_index(pieces[piece])
        vector = np.concatenate(pieces, axis=None, dtype=np.float64)
        if len(vector) != self.width:
            raise InputError(f"An observation has {len(vector)} numbers, not {self.width}: {obs!r}")
        if self.starts:
            vector[-len(self.starts) :] -= self.starts
        return vector

    def decode(self, action: Any) -> Any:
        if self.action_bounds:
            low, high = _ends(self.action_bounds)
            scaled = np.minimum(low + (action + 1) / 2 * (high - low), high)
            return scaled.reshape(self.action_shape).astype(self.action_type)
        if not self.action_shape:
            return action + self.action_starts[0]
        choices = np.add(np.unravel_index(action, self.action_sizes), self.action_starts)
        return choices.reshape(self.action_shape).astype(self.action_type)


@functools.cache
def _ends(bounds: tuple[tuple[float, float], ...]) -> tuple[np.ndarray, ...]:
    return tuple(np.transpose(bounds))


def _hot_index(array: Any) -> int:
    entries = np.ravel(array)
    hot = np.flatnonzero(entries != 0)
    if len(hot) > 1 or (len(hot) and entries[hot[0]] != 1):
        raise InputError(f"An observation is not one-hot, as its space says: {array!r}")
    return int(hot[0]) if len(hot) else len(entries)


def describe(observations: gym.Space, actions: gym.Space) -> tuple[Spaces, Codec]:
    """Lay out an environment's spaces, or refuse those that cannot be handled."""
    leaves = list(_leaves(observations, ()))
    boxes = [(path, space) for path, space in leaves if _is_real(space)]
    choices = [(path, _choices(space)) for path, space in leaves if not _is_real(space)]
    count = sum(space.low.size for _, space in boxes)
    reals = tuple(real for path, space in boxes for real in _reals(path, space, count))
    categories = tuple(
        Category(_label(path, entry, len(sizes)), size)
        for path, (_, sizes) in choices
        for entry, size in enumerate(sizes)
    )
    if any(category.size > MAX_CATEGORY for category in categories):
        raise InputError(f"A discrete observation may take at most {MAX_CATEGORY:,} values.")
    bounds = _action_bounds(actions)
    action_starts, action_sizes = ((), ()) if bounds else _choices(actions)
    if math.prod(action_sizes) > MAX_ACTIONS:
        raise InputError(f"{actions} has more than the {MAX_ACTIONS:,} actions that are allowed.")
    count = prototype_count(len(bounds)) if bounds else math.prod(action_sizes)
    spaces = Spaces(count, reals, categories, controls=len(bounds))
    paths = tuple(path for path, _ in boxes + choices)
    starts = tuple(start for _, (starts, _) in choices for start in starts)
    acting = action_starts, action_sizes, actions.shape or (), np.dtype(actions.dtype).name
    one_hot = tuple(paths.index(path) for path, space in leaves if isinstance(space, OneHot))
    return spaces, Codec(paths, starts, spaces.width, *acting, one_hot, bounds)


_DISCRETE = gym.Discrete | gym.MultiDiscrete | gym.MultiBinary


def _action_bounds(actions: gym.Space) -> tuple[tuple[float, float], ...]:
    """Nothing for discrete actions."""
    if isinstance(actions, _DISCRETE):
        return ()
    if not isinstance(actions, gym.Box) or not np.issubdtype(actions.low.dtype, np.floating):
        raise InputError(
            f"Actions must be discrete or a Box of floats, and these are {actions}. "
            "gymnasium.wrappers.TransformAction can give the environment such a space."
        )
    if np.abs([actions.low, actions.high]).max() > MAX_BOUND:
        raise InputError(
            f"A Box of actions needs bounds, and this is {actions}. "
            "gymnasium.wrappers.TransformAction can give the environment a bounded one."
        )
    return tuple(zip(actions.low.ravel().tolist(), actions.high.ravel().tolist(), strict=True))


def _is_real(space: gym.Space) -> bool:
    return isinstance(space, gym.Box) and not isinstance(space, OneHot)


def _leaves(space: gym.Space, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(space, gym.Dict | gym.Tuple):
        members = space.spaces.items() if isinstance(space, gym.Dict) else enumerate(space.spaces)
        for key, member in members:
            yield from _leaves(member, (*path, key))
    elif isinstance(space, gym.Box | _DISCRETE):
        yield path, space
    else:
        raise InputError(
            f"{_label(path, 0, 1)} is a {type(space).__name__} space, which cannot be an input. "
            "gymnasium.wrappers.FilterObservation or TransformObservation can leave it out."
        )


def _choices(space: Any) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The first value and the number of values of each entry of a discrete space."""
    if isinstance(space, OneHot):
        return (0,), (space.choices,)
    if isinstance(space, gym.MultiBinary):
        return (0,) * math.prod(space.shape), (2,) * math.prod(space.shape)
    sizes = space.n if isinstance(space, gym.Discrete) else space.nvec
    return tuple(np.ravel(space.start).tolist()), tuple(np.ravel(sizes).tolist())


def _reals(path: Path, space: gym.Box, total: int) -> Iterator[Real]:
    # The number of cells grows as a power of the entries, so more entries get fewer bins each.
    bins = 20 if total <= 2 else 10 if total <= 4 else 5 if total <= 8 else 3
    whole = not np.issubdtype(space.low.dtype, np.floating)
    bounds = zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True)
    for entry, (low, high) in enumerate(bounds):
        label = _label(path, entry, space.low.size)
        if max(abs(low), abs(high)) > MAX_BOUND:
            yield Real(label, bins=bins)
        elif low == high or (whole and high - low < MAX_INTEGER_BINS):
            yield Real(label, low - 0.5, high + 0.5, int(high - low) + 1)
        else:
            yield Real(label, float(low), float(high), bins)


def _label(path: Path, entry: int, entries: int) -> str:
    keys = path if entries == 1 else (*path, entry)
    return "obs" + "".join(f"[{key!r}]" for key in keys)
