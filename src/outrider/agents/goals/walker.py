"""A low level that another run trained."""

import hashlib
from pathlib import Path

import jax
import numpy as np
import safetensors.numpy

from outrider.core.errors import InputError
from outrider.learners.control_networks import Controller

DIGEST = "pretrained "


def read_walker(folder: Path) -> tuple[str, dict[str, np.ndarray]]:
    """A name that changes with the weights, and the weights of the run's first seed."""
    file = folder.expanduser() / "weights.safetensors"
    try:
        stored = safetensors.numpy.load(file.read_bytes())
    except Exception as error:
        raise InputError(f"learner.walker must be the folder of a finished run. {error}") from None
    seed = min((name.partition("/")[0] for name in stored), key=int, default="")
    prefix = f"{seed}/controller."
    own = {k.removeprefix(prefix): x for k, x in sorted(stored.items()) if k.startswith(prefix)}
    if not own:
        raise InputError(f"{folder} holds no low level. Train one with beag.")
    return DIGEST + hashlib.sha256(safetensors.numpy.save(own)).hexdigest()[:12], own


def with_weights(like: Controller, stored: dict[str, np.ndarray]) -> Controller:
    leaves = jax.tree.leaves_with_path(like)
    shapes = {jax.tree_util.keystr(p, simple=True, separator="."): x.shape for p, x in leaves}
    if shapes != {name: array.shape for name, array in stored.items()}:
        raise InputError("learner.walker was trained on another robot, or with other learner.low.")
    return jax.tree.structure(like).unflatten(stored[name] for name in shapes)
