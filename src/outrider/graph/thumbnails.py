"""Images made small enough to have cells, as in Go-Explore (Ecoffet et al., 2021)."""

import math

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from msgspec.structs import replace

from outrider.core.images import Image, pieces, pixels
from outrider.core.spaces import Real, Spaces

MAX_SIDE = 8
MAX_LEVELS = 256
"""For an image that is small already, whose values may be codes and not brightness."""
AVERAGED_LEVELS = 16


def thumbnail_spaces(spaces: Spaces) -> Spaces:
    """The spaces of what `shrunk` returns."""
    reals: list[Real] = []
    for run, image in pieces(spaces.images, len(spaces.reals)):
        if image is None:
            reals += spaces.reals[run]
            continue
        size, first = math.prod(_shape(image)), spaces.reals[image.at]
        name = first.label.rpartition("[")[0]
        bins = MAX_LEVELS if size == image.size else AVERAGED_LEVELS
        reals += [Real(f"{name}[{entry}]", first.low, first.high, bins) for entry in range(size)]
    return replace(spaces, reals=tuple(reals), images=())


def shrunk(obs: Array, images: tuple[Image, ...]) -> Array:
    """Observations with each image averaged over blocks of pixels."""

    def averaged(entries: Array, image: Image) -> Array:
        down, across = (np.eye(min(n, MAX_SIDE))[_blocks(n)] for n in image.shape[1:3])
        weights = down / down.sum(0), across / across.sum(0)
        means = jnp.einsum("bpijc,ik,jl->bpklc", pixels(entries, image), *weights)
        return means.reshape(*entries.shape[:-1], math.prod(_shape(image)))

    runs = [
        averaged(obs[..., run], image) if image and _shape(image) != image.shape else obs[..., run]
        for run, image in pieces(images, obs.shape[-1])
    ]
    return jnp.concatenate(runs, -1)


def enlarged(small: Array, images: tuple[Image, ...]) -> Array:
    """Observations that `shrunk` would turn into these."""
    width = small.shape[-1] + sum(image.size - math.prod(_shape(image)) for image in images)
    sources, start = [], 0
    for run, image in pieces(images, width):
        places = np.arange(math.prod(_shape(image)) if image else run.stop - run.start) + start
        start += len(places)
        if image:
            rows, columns = (_blocks(n) for n in image.shape[1:3])
            places = places.reshape(_shape(image))[:, rows][:, :, columns]
        sources.append(places)
    return small[..., np.concatenate(sources, axis=None)]


def _shape(image: Image) -> tuple[int, int, int, int]:
    planes, rows, columns, channels = image.shape
    return planes, min(rows, MAX_SIDE), min(columns, MAX_SIDE), channels


def _blocks(pixels: int) -> np.ndarray:
    """The block in which each pixel along a side lies."""
    return np.arange(pixels) * min(pixels, MAX_SIDE) // pixels
