"""Random streams that derive from a seed's number and a name."""

import zlib

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray


def seed_key(seed: Int[Array, ""] | int) -> PRNGKeyArray:
    """The root of all of one seed's streams."""
    # On the CPU, JAX's default generator is a loop that cannot fuse with its neighbours.
    return jax.random.key(seed, impl="philox4x32")


def stream(key: PRNGKeyArray, name: str) -> PRNGKeyArray:
    """A stream of its own for `name`, so that adding one part never changes another's draws."""
    return jax.random.fold_in(key, zlib.crc32(name.encode()))


def indices(key: PRNGKeyArray, shape: tuple[int, ...], count: Int[Array, ""] | int) -> Array:
    """Integers below `count`, uniform to within `count / 2**32`, at a third of randint's cost."""
    return (jax.random.bits(key, shape) % jnp.asarray(count, jnp.uint32)).astype(jnp.int32)


def best(key: PRNGKeyArray, scores: Float[Array, "*batch choices"]) -> Int[Array, "*batch"]:
    """The index of the highest score, with ties broken at random."""
    tied = scores == scores.max(-1, keepdims=True)
    return jnp.argmax(jnp.where(tied, jax.random.bits(key, scores.shape) | 1, 0), -1)
