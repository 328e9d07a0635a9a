"""A low level that another run trained."""

import hashlib
import json
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors.numpy

from outrider.core.errors import InputError
from outrider.learners.control_networks import Controller

DIGEST = "pretrained "
_ACTING = ("hidden", "action_scale", "standardise", "blind", "goal_input", "sight")
_FROZEN = {"warmup": 0, "updates": 0, "noise": 0.0, "random_share": 0.0}


def read_walker(folder: Path) -> tuple[str, dict[str, np.ndarray], dict[str, Any]]:
    """A name that changes with the weights, the first seed's weights, and settings to match."""
    folder = folder.expanduser()
    try:
        stored = safetensors.numpy.load((folder / "weights.safetensors").read_bytes())
        settings = json.loads((folder / "run.json").read_bytes())["settings"]
    except Exception as error:
        raise InputError(f"learner.walker must be the folder of a finished run. {error}") from None
    seed = min((name.partition("/")[0] for name in stored), key=int, default="")
    prefix = f"{seed}/controller."
    own = {k.removeprefix(prefix): x for k, x in sorted(stored.items()) if k.startswith(prefix)}
    if not own:
        raise InputError(f"{folder} holds no low level. Train one with beag.")
    acting = {field: settings[f"learner.low.{field}"] for field in _ACTING}
    return (
        DIGEST + hashlib.sha256(safetensors.numpy.save(own)).hexdigest()[:12],
        own,
        acting | _FROZEN,
    )


def with_weights(like: Controller, stored: dict[str, np.ndarray]) -> Controller:
    leaves = jax.tree.leaves_with_path(like)
    shapes = {jax.tree_util.keystr(p, simple=True, separator="."): x.shape for p, x in leaves}
    if shapes != {name: array.shape for name, array in stored.items()}:
        raise InputError("learner.walker was trained on another robot.")
    return jax.tree.structure(like).unflatten(stored[name] for name in shapes)
