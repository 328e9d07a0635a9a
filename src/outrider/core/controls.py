"""Continuous actions, and the few that stand for them where a part needs a finite set."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int


def prototype_count(controls: int) -> int:
    """Rest, and a full push each way along each control."""
    return 2 * controls + 1


def prototype(number: Int[Array, "*batch"], controls: int) -> Float[Array, "*batch controls"]:
    pushes = np.eye(controls, dtype=np.float32)
    return jnp.asarray(np.concatenate([0 * pushes[:1], pushes, -pushes]))[number]


def nearest_prototype(action: Float[Array, "*batch controls"]) -> Int[Array, "*batch"]:
    rest = jnp.full_like(action[..., :1], 0.5)
    return jnp.argmax(jnp.concatenate([rest, action, -action], -1), -1)
