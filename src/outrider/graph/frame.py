"""Cells that follow the data: exact where values repeat, binned where they do not."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, UInt8, UInt32

from outrider.core.random import mix
from outrider.core.spaces import Category, Spaces
from outrider.core.transition import Observations, Transition
from outrider.graph.cells import Grid

AXES = 6
"""The most directions in which cells are binned. More entries are projected onto as many."""
DEPTH = 6
SPLIT_FLAGS = 2**16

# A graph knows a cell by its 32-bit key, in two pieces that float32 holds exactly.
_RADIX = 65_537
KEYS = Grid(Spaces(0, categories=(Category("high", 65_535), Category("low", _RADIX))))

Cell = Float[Array, "*batch 2"]


class Frame(NamedTuple):
    """Maps observations to cells. A cell that is split gives way to its halves along every axis."""

    exact: Bool[Array, " width"]
    """Entries of which every value has cells of its own."""
    binned: Bool[Array, " width"]
    """Entries that are neither exact nor binned are noise, and are ignored."""
    low: Float[Array, " width"]
    span: Float[Array, " width"]
    basis: Float[Array, "axes width"]
    """From entries as shares of their spans to positions among the coarsest bins."""
    split: UInt8[Array, " bytes"]
    """A bit for each key, hashed: a collision merely splits a cell that had no need."""

    @classmethod
    def of_exact(cls, width: int) -> "Frame":
        yes, basis = jnp.ones(width, bool), jnp.zeros((min(width, AXES), width))
        return cls(
            yes,
            ~yes,
            jnp.zeros(width),
            jnp.ones(width),
            basis,
            jnp.zeros(SPLIT_FLAGS // 8, jnp.uint8),
        )

    @property
    def used(self) -> Bool[Array, " width"]:
        return self.exact | self.binned

    def cell(self, obs: Observations) -> Cell:
        """Each observation's cell, as an observation of `KEYS`."""
        keys = jax.vmap(self._key)(obs.reshape(-1, obs.shape[-1])).reshape(obs.shape[:-1])
        return jnp.stack(jnp.divmod(keys, np.uint32(_RADIX)), -1).astype(jnp.float32)

    def in_cells(self, steps: Transition) -> Transition:
        obs, next_obs = self.cell(jnp.stack([steps.obs, steps.next_obs]))
        return steps._replace(obs=obs, next_obs=next_obs, record=None)

    def with_splits(self, keys: UInt32[Array, " cells"], wanted: Bool[Array, " cells"]) -> "Frame":
        flags = jnp.unpackbits(self.split, bitorder="little").at[keys % SPLIT_FLAGS].max(wanted)
        return self._replace(split=jnp.packbits(flags, bitorder="little"))

    def _key(self, obs: Float[Array, " width"]) -> UInt32[Array, ""]:
        exact = jnp.where(self.exact, hashed(obs), 0).sum()
        shares = jnp.where(self.binned, (obs - self.low) / self.span - 0.5, 0)
        position = (self.basis * shares[None]).sum(-1)
        bins = jnp.floor(position[None] * 2.0 ** np.arange(DEPTH)[:, None]).astype(jnp.int32)
        keys = exact + mix(bins.astype(jnp.uint32) + _salts(*bins.shape)).sum(-1)
        split = (self.split[keys % SPLIT_FLAGS // 8] >> (keys % 8)) & 1
        whole = (split == 0) | (np.arange(DEPTH) == DEPTH - 1)
        return keys[jnp.argmax(whole)]


def hashed(entries: Float[Array, "*batch width"]) -> UInt32[Array, "*batch width"]:
    """A hash of each entry's value and place."""
    bits = jax.lax.bitcast_convert_type(jnp.where(entries == 0, 0.0, entries), jnp.uint32)
    return mix(bits + jnp.broadcast_to(_salts(bits.shape[-1]), bits.shape))


def _salts(*shape: int) -> np.ndarray:
    """Fixed numbers that make equal values in different places hash apart."""
    places = np.arange(1, np.prod(shape) + 1, dtype=np.uint32).reshape(shape)
    return places * np.uint32(0x9E3779B1 if len(shape) == 1 else 0x85EBCA6B)
