"""Random streams that derive from a seed's number and a name."""

import math
import zlib

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend.random import define_prng_impl
from jaxtyping import Array, Float, Int, PRNGKeyArray

_U = np.uint32
_GOLDEN = _U(0x9E3779B9)
_LANES = np.array([0x13198A2E, 0x03707344], _U)


def mix(x: Array) -> Array:
    """A bijection of 32 bits in which every input bit affects every output bit (Wellons, 2018)."""
    x = lax.mul(lax.bitwise_xor(x, lax.shift_right_logical(x, _U(16))), _U(0x21F0AAAD))
    x = lax.mul(lax.bitwise_xor(x, lax.shift_right_logical(x, _U(15))), _U(0x735A2D97))
    return lax.bitwise_xor(x, lax.shift_right_logical(x, _U(15)))


@jax.jit
def _hash(key: Array, counters: Array) -> Array:
    """Two rounds, each keyed by one of the key's two words."""
    return mix(mix(counters ^ key[0]) + key[1])


@jax.jit
def _fold_in(key: Array, data: Array) -> Array:
    return _hash(key, jnp.asarray(data, _U) * _GOLDEN + _LANES)


def _bits(key: Array, width: int, shape: tuple[int, ...]) -> Array:
    return _hash(key, lax.iota(_U, math.prod(shape))).reshape(shape).astype(f"uint{width}")


def _split(key: Array, shape: tuple[int, ...]) -> Array:
    return _hash(key, ~lax.iota(_U, 2 * math.prod(shape))).reshape(*shape, 2)


_GENERATOR = define_prng_impl(
    key_shape=(2,),
    seed=lambda seed: _fold_in(jnp.array([0x243F6A88, 0x85A308D3], _U), seed),
    split=_split,
    random_bits=_bits,
    fold_in=_fold_in,
    name="outrider",
)


def seed_key(seed: Int[Array, ""] | int) -> PRNGKeyArray:
    """The root of all of one seed's streams."""
    return jax.random.key(seed, impl=_GENERATOR)


def stream(key: PRNGKeyArray, name: str) -> PRNGKeyArray:
    """A stream of its own for `name`, so that adding one part never changes another's draws."""
    return jax.random.fold_in(key, zlib.crc32(name.encode()))


def indices(key: PRNGKeyArray, shape: tuple[int, ...], count: Int[Array, ""] | int) -> Array:
    """Integers below `count`, uniform to within `count / 2**32`, at a third of randint's cost."""
    return (jax.random.bits(key, shape) % jnp.asarray(count, jnp.uint32)).astype(jnp.int32)


def permutations(key: PRNGKeyArray, count: int, size: int) -> Int[Array, "count size"]:
    """Orders of `range(size)`. Random high bits carry each index through one plain sort."""
    low = _U(2 ** (size - 1).bit_length() - 1)
    tagged = jax.random.bits(key, (count, size)) & ~low | lax.iota(_U, size)[None]
    return (jnp.sort(tagged, stable=False) & low).astype(jnp.int32)


def best(key: PRNGKeyArray, scores: Float[Array, "*batch choices"]) -> Int[Array, "*batch"]:
    """The index of the highest score, with ties broken at random."""
    tied = scores == scores.max(-1, keepdims=True)
    return jnp.argmax(jnp.where(tied, jax.random.bits(key, scores.shape) | 1, 0), -1)
