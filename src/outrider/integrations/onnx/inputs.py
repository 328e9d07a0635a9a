"""The file's inputs, one for each leaf of the observation, and examples of them."""

import functools
import logging
import math
from typing import Any, NamedTuple

import numpy as np

from outrider.core.errors import InputError
from outrider.core.spaces import Spaces
from outrider.envs import layout
from outrider.envs.codec import Codec, Path
from outrider.envs.record import TaskRecord
from outrider.runs.run import Run
from outrider.training.retest import reopened

log = logging.getLogger("outrider")


class Leaf(NamedTuple):
    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def name(self) -> str:
        return ".".join(map(str, ("obs", *self.path)))


def input_leaves(run: Run) -> list[Leaf]:
    """In the order of the codec's paths."""
    record = run.record.task
    try:
        forms = record.forms or reopened(run, None, None).record.forms
    except InputError:
        return _flat_leaves(record)
    pairs = zip(record.codec.paths, forms, strict=True)
    return [Leaf(path, shape, np.dtype(dtype)) for path, (shape, dtype) in pairs]


def _flat_leaves(record: TaskRecord) -> list[Leaf]:
    """Without the environment, the entries' labels still say how many each leaf has."""
    if record.codec.one_hot:
        raise InputError(
            f"The run's files do not hold the shape of {record.name}'s one-hot observations, and "
            "it cannot be made from them. Train it again."
        )
    leaves = []
    for path in record.codec.paths:
        reals, choices = (
            sum(f"{entry.label}[".startswith(f"{layout.label(path)}[") for entry in entries)
            for entries in (record.spaces.reals, record.spaces.categories)
        )
        shape = () if choices == 1 else (reals + choices,)
        leaves.append(Leaf(path, shape, np.dtype(np.int64 if choices else np.float32)))
    forms = ", ".join(f"{leaf.name}: {leaf.dtype}{list(leaf.shape)}" for leaf in leaves)
    log.warning(
        "%s cannot be made from the run's files, so inputs are flat (%s).", record.name, forms
    )
    return leaves


def observation(leaves: list[Leaf], arrays: Any) -> Any:
    """The arrays as one observation. A dictionary by position can stand for a tuple."""
    root: dict[Any, Any] = {}
    for leaf, array in zip(leaves, arrays, strict=True):
        *parents, last = None, *leaf.path
        functools.reduce(lambda node, key: node.setdefault(key, {}), parents, root)[last] = array
    return root[None]


def examples(leaves: list[Leaf], spaces: Spaces, codec: Codec, count: int) -> list[np.ndarray]:
    """A batch for each input, drawn from all over the observation space."""
    random = np.random.default_rng(0)
    sizes = [category.size for category in spaces.categories]
    choices = random.integers(0, sizes, (count, len(sizes))) + np.array(codec.starts, int)
    columns, batches = np.hstack([_reals(spaces, count, random), choices]), []
    for piece, leaf in enumerate(leaves):
        size = math.prod(leaf.shape)
        own, columns = np.hsplit(columns, [1 if piece in codec.one_hot else size])
        if piece in codec.one_hot:
            own = own == np.arange(size)
        elif leaf.dtype.kind in "iu":
            own = own.round().clip(np.iinfo(leaf.dtype).min, np.iinfo(leaf.dtype).max)
        batches.append(own.reshape(count, *leaf.shape).astype(leaf.dtype))
    return batches


def _reals(spaces: Spaces, count: int, random: np.random.Generator) -> np.ndarray:
    """Within bounds, or else of many sizes. A quarter are whole, as tables' keys often are."""
    bounds = np.array([(real.low, real.high) for real in spaces.reals], float).reshape(-1, 2)
    (low, high), shape = bounds.T, (count, len(bounds))
    free = random.normal(size=shape) * 10 ** random.uniform(-2, 1, (count, 1))
    reals = np.where(np.isnan(low + high), free, low + random.random(shape) * (high - low))
    reals[::4] = np.fmin(np.fmax(reals[::4].round(), low), high)
    return reals
