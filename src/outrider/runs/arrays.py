"""Pytrees as named arrays, the form in which they are stored."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import numpy as np

from outrider.core.errors import InputError

Arrays = dict[str, np.ndarray]

ADDED_STATE = (".arbiter.haste.",)
"""State that a checkpoint may lack, and that then starts afresh."""


class Results(NamedTuple):
    """What a finished job hands in. Weights are named `seed/path`."""

    tables: dict[str, Arrays]
    weights: Arrays
    training_seconds: float
    compile_seconds: float
    versions: dict[str, str]


def _name(prefix: str, path: Any) -> str:
    return f"{prefix}/{jax.tree_util.keystr(path, simple=True, separator='.')}"


def named(prefix: str, tree: Any) -> Arrays:
    return {_name(prefix, path): np.asarray(leaf) for path, leaf in jax.tree.leaves_with_path(tree)}


def restored(prefix: str, arrays: Mapping[str, np.ndarray], like: Any) -> Any:
    """The tree that `named` took apart, in the structure and shapes of `like`."""

    def leaf(path: Any, example: Any) -> np.ndarray:
        name = _name(prefix, path)
        if name not in arrays and any(added in name for added in ADDED_STATE):
            return example
        if name not in arrays or arrays[name].shape != example.shape:
            raise InputError(f"The stored arrays do not fit this method: {name} differs.")
        return arrays[name]

    return jax.tree.map_with_path(leaf, like)
