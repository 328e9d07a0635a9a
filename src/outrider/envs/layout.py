"""Laying out a Gymnasium environment's spaces as one vector and one action."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces as gym

from outrider.core.controls import prototype_count
from outrider.core.errors import InputError
from outrider.core.images import Image
from outrider.core.spaces import Category, Real, Spaces
from outrider.envs.codec import Codec, Path, piece
from outrider.envs.one_hot import OneHot

MAX_ACTIONS = 4096
MAX_CATEGORY = 2**24  # what float32 holds exactly
MAX_WIDTH = 2**15
# Environments write "no bound" as the largest float; a range this wide says nothing of scale.
MAX_BOUND = 1e9
MAX_INTEGER_BINS = 64
MIN_IMAGE_SIDE = 5
MAX_CHANNELS = 32

Matrices = list[tuple[Path, list[int]]]
"""The pieces of an observation that have several long sides, and those sides."""

_DISCRETE = gym.Discrete | gym.MultiDiscrete | gym.MultiBinary


def describe(observations: gym.Space, actions: gym.Space) -> tuple[Spaces, Codec]:
    """Lay out an environment's spaces, or refuse those that cannot be handled."""
    found = _usable(observations)
    boxes = [(path, space) for path, space in found if _is_real(space)]
    choices = [(path, _choices(space)) for path, space in found if not _is_real(space)]
    starts = np.cumsum([0] + [space.low.size for _, space in boxes]).tolist()
    reals = tuple(real for path, space in boxes for real in _reals(path, space, starts[-1]))
    shapes = (_image_shape(space) for _, space in boxes)
    images = tuple(Image(at, shape) for at, shape in zip(starts, shapes, strict=False) if shape)
    categories = tuple(
        Category(label(path, entry, len(sizes)), size)
        for path, (_, sizes) in choices
        for entry, size in enumerate(sizes)
    )
    if vast := [category.label for category in categories if category.size > MAX_CATEGORY]:
        raise InputError(
            f"{vast[0]} takes more than the {MAX_CATEGORY:,} values that a discrete "
            "observation may. gymnasium.wrappers.TransformObservation can split it into digits."
        )
    bounds = _action_bounds(actions)
    action_starts, action_sizes = ((), ()) if bounds else _choices(actions)
    count = prototype_count(len(bounds)) if bounds else math.prod(action_sizes)
    spaces = Spaces(count, reals, categories, controls=len(bounds), images=images)
    paths = tuple(path for path, _ in boxes + choices)
    firsts = tuple(first for _, (firsts, _) in choices for first in firsts)
    acting = action_starts, action_sizes, actions.shape or (), np.dtype(actions.dtype).name
    one_hot = tuple(paths.index(path) for path, space in found if isinstance(space, OneHot))
    return spaces, Codec(paths, firsts, spaces.width, *acting, one_hot, bounds)


def leaves(space: gym.Space, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The spaces within Dicts and Tuples, each with the keys that lead to it."""
    if isinstance(space, gym.Dict | gym.Tuple):
        members = space.spaces.items() if isinstance(space, gym.Dict) else enumerate(space.spaces)
        for key, member in members:
            yield from leaves(member, (*path, key))
    else:
        yield path, space


def forms(observations: gym.Space, codec: Codec) -> tuple[tuple[tuple[int, ...], str], ...]:
    """The shape and type of each of the codec's pieces."""
    found = dict(leaves(observations))
    return tuple((found[path].shape, found[path].dtype.name) for path in codec.paths)


def matrices(observations: gym.Space) -> Matrices:
    sides = ((path, _sides(space.shape)) for path, space in leaves(observations))
    return [(path, shape) for path, shape in sides if len(shape) > 1]


def check_matrices(obs: Any, wanted: Matrices, xp: Any = np) -> None:
    """The codec counts numbers, which would let a transposed image through."""
    for path, shape in wanted:
        if len(sides := _sides(xp.asarray(piece(obs, path)).shape)) > 1 and sides != shape:
            raise InputError(f"{label(path)} has the shape {sides}, not {shape}.")


def is_text(space: gym.Space) -> bool:
    """True of Text, and of other packages' spaces of strings, such as MiniGrid's missions."""
    return space.dtype is not None and np.issubdtype(space.dtype, np.str_)


def label(path: Path, entry: int = 0, entries: int = 1) -> str:
    keys = path if entries == 1 else (*path, entry)
    return "obs" + "".join(f"[{key!r}]" for key in keys)


def _usable(observations: gym.Space) -> list[tuple[Path, Any]]:
    found = list(leaves(observations))
    found = [(path, space) for path, space in found if not is_text(space)] or found
    for path, space in found:
        if not isinstance(space, gym.Box | _DISCRETE):
            alone = len(found) == 1
            raise InputError(
                f"{label(path)} is a {type(space).__name__} space, which cannot be an input. "
                "gymnasium.wrappers.TransformObservation can turn it into an array"
                + ("." if alone else ", or FilterObservation leave it out.")
            )
    sizes = (1 if isinstance(space, OneHot) else math.prod(space.shape) for _, space in found)
    if not 0 < (width := sum(sizes)) <= MAX_WIDTH:
        raise InputError(
            f"An observation may have from 1 to {MAX_WIDTH:,} numbers, and {observations} has "
            f"{width:,}. gymnasium.wrappers.ResizeObservation and GrayscaleObservation make an "
            "image smaller, and TransformObservation anything else."
        )
    return found


def _action_bounds(actions: gym.Space) -> tuple[tuple[float, float], ...]:
    """Nothing for discrete actions."""
    floats = isinstance(actions, gym.Box) and np.issubdtype(actions.low.dtype, np.floating)
    if isinstance(actions, _DISCRETE):
        if math.prod(_choices(actions)[1]) <= MAX_ACTIONS:
            return ()
        fault = f"There may be at most {MAX_ACTIONS:,} discrete actions"
    elif not floats or not isinstance(actions, gym.Box):
        fault = "Actions must be discrete or a Box of floats"
    elif float(np.abs([actions.low, actions.high]).max()) > MAX_BOUND:
        fault = "A Box of actions needs bounds"
    else:
        return tuple(zip(actions.low.ravel().tolist(), actions.high.ravel().tolist(), strict=True))
    raise InputError(
        f"{fault}, and the action space is {actions}. "
        "gymnasium.wrappers.TransformAction can give the environment such a space."
    )


def _sides(shape: tuple[int, ...] | None) -> list[int]:
    return [side for side in shape or () if side > 1]


def _is_real(space: gym.Space) -> bool:
    return isinstance(space, gym.Box) and not isinstance(space, OneHot)


def _image_shape(space: gym.Box) -> tuple[int, int, int, int] | None:
    """[planes, rows, columns, channels], for a Box whose entries all have one bounded range."""
    if not space.low.size:
        return None
    low, high = float(space.low.flat[0]), float(space.high.flat[0])
    uniform = (space.low == space.low.flat[0]).all() and (space.high == space.high.flat[0]).all()
    match space.shape:
        case rows, columns if space.dtype == np.uint8:
            shape = 1, rows, columns, 1
        case first, rows, last if first != rows and (rows == last or first < last):
            shape = first, rows, last, 1
        case rows, columns, channels:
            shape = 1, rows, columns, channels
        case planes, rows, columns, channels:
            shape = planes, rows, columns, channels
        case _:
            return None
    plausible = min(shape[1:3]) >= MIN_IMAGE_SIDE and shape[0] * shape[3] <= MAX_CHANNELS
    return shape if plausible and uniform and -MAX_BOUND <= low < high <= MAX_BOUND else None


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
        name = label(path, entry, space.low.size)
        if max(abs(low), abs(high)) > MAX_BOUND:
            yield Real(name, bins=bins)
        elif low == high or (whole and high - low < MAX_INTEGER_BINS):
            yield Real(name, low - 0.5, high + 0.5, int(high - low) + 1)
        else:
            yield Real(name, float(low), float(high), bins)
