"""Cheap arguments for a compiled call, which costs about 2 µs for each array that it passes."""

import math
from collections import defaultdict
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

SMALL = 8192
"""Packed arrays are copied at every call, so larger ones stay apart and change in place."""
_ALIGNMENT = 64  # bytes; XLA copies memory that is aligned less


def joined(tree: Any, batch: tuple[int, ...] = (), dtype: Any = jnp.float32) -> Array:
    """The leaves side by side, after the `batch` axes that they share."""
    return jnp.concatenate([x.reshape(*batch, -1).astype(dtype) for x in jax.tree.leaves(tree)], -1)


def separated(flat: Array, like: Any) -> Any:
    """Undo `joined`. The shapes of `like` leave the batch axes out."""
    leaves, structure = jax.tree.flatten(like)
    ends = np.cumsum([math.prod(leaf.shape) for leaf in leaves])
    return structure.unflatten(
        piece.reshape((*flat.shape[:-1], *leaf.shape)).astype(leaf.dtype)
        for piece, leaf in zip(jnp.split(flat, ends[:-1], -1), leaves, strict=True)
    )


def packed(tree: Any) -> list[Array]:
    """One vector for the small leaves of each type, and each large leaf as it is."""
    leaves = [jnp.asarray(leaf) for leaf in jax.tree.leaves(tree)]
    groups = ([leaves[n] for n in group] for group in _groups(leaves))
    return [joined(group, (), group[0].dtype) if group[1:] else group[0] for group in groups]


def unpacked(arrays: list[Array], like: Any) -> Any:
    """Undo `packed`."""
    examples, structure = jax.tree.flatten(like)
    leaves = {}
    for array, group in zip(arrays, _groups(examples), strict=True):
        pieces = separated(array, [examples[n] for n in group]) if group[1:] else [array]
        leaves.update(zip(group, pieces, strict=True))
    return structure.unflatten(leaves[n] for n in range(len(examples)))


def shared(shape: tuple[int, ...]) -> tuple[np.ndarray, Any]:
    """An array to fill, and the argument by which a compiled call reads it.

    On the CPU that is a JAX array over the same memory, which saves a sixth of a call. Elsewhere
    it is the array itself. Write only once the last call has finished.
    """
    size = math.prod(shape)
    room = np.zeros(size + _ALIGNMENT, np.float32)
    start = -room.ctypes.data % _ALIGNMENT // room.itemsize
    array = room[start : start + size].reshape(shape)
    if jax.default_backend() != "cpu":
        return array, array
    view = jax.device_put(array, may_alias=True)
    return array, view if view.unsafe_buffer_pointer() == array.ctypes.data else array


def _groups(leaves: list[Any]) -> list[list[int]]:
    groups = defaultdict(list)
    for n, leaf in enumerate(leaves):
        groups[leaf.dtype.name if leaf.size <= SMALL else n].append(n)
    return list(groups.values())
