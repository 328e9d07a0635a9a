"""A small convolutional encoder.

Its layers are products over patches, since XLA's CPU convolution is slow once seeds are vmapped.
"""

import itertools
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from outrider.core.images import Image, pixels
from outrider.core.layers import Linear, orthogonal_layers, relu

MAX_SIDE = 11
"""The first layer's patches are as small as leaves this many along a side."""
FILTERS = 16
KERNEL, STRIDE = 3, 2

Maps = Float[Array, "batch rows columns channels"]


class Encoder(NamedTuple):
    """Filters over patches that tile the image, then 3 x 3 filters at a stride of two."""

    patches: Linear
    mixing: Linear

    @classmethod
    def of(cls, image: Image, key: PRNGKeyArray) -> "Encoder":
        planes, rows, columns, channels = image.shape
        inputs = planes * _patch(rows) * _patch(columns) * channels
        return cls(*orthogonal_layers([(inputs, FILTERS), (KERNEL**2 * FILTERS, FILTERS)], key))

    def __call__(self, entries: Float[Array, "*batch size"], image: Image) -> Array:
        maps = relu(self.patches(_tiles(pixels(entries, image))))
        return relu(self.mixing(_windows(maps))).reshape(*entries.shape[:-1], feature_count(image))


def feature_count(image: Image) -> int:
    rows, columns = (_side(pixels) // STRIDE for pixels in image.shape[1:3])
    return rows * columns * FILTERS


def _patch(pixels: int) -> int:
    return -(-pixels // MAX_SIDE)


def _side(pixels: int) -> int:
    """Patches along a side: an odd number, so that the second layer's windows reach the end."""
    return -(-pixels // _patch(pixels)) | 1


def _tiles(x: Float[Array, "batch planes rows columns channels"]) -> Maps:
    batch, planes, rows, columns, channels = x.shape
    (down, high), (across, wide) = ((_side(n), _patch(n)) for n in (rows, columns))
    x = jnp.pad(x, [(0, 0), (0, 0), (0, down * high - rows), (0, across * wide - columns), (0, 0)])
    x = x.reshape(batch, planes, down, high, across, wide * channels).transpose(0, 2, 4, 1, 3, 5)
    return x.reshape(batch, down, across, -1)


def _windows(maps: Maps) -> Maps:
    rows, columns = (side - KERNEL + 1 for side in maps.shape[1:3])
    offsets = itertools.product(range(KERNEL), repeat=2)
    shifted = [maps[:, i : i + rows : STRIDE, j : j + columns : STRIDE] for i, j in offsets]
    return jnp.concatenate(shifted, -1)
