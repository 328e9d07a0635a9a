"""Continuous actions, and the few that stand for them where a part needs a finite set."""

import jax.numpy as jnp
from jaxtyping import Array, Float, Int


def prototype_count(controls: int) -> int:
    """Rest, and a full push each way along each control."""
    return 2 * controls + 1


def nearest_prototype(action: Float[Array, "*batch controls"]) -> Int[Array, "*batch"]:
    rest = jnp.full_like(action[..., :1], 0.5)
    return jnp.argmax(jnp.concatenate([rest, action, -action], -1), -1)
