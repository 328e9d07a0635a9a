"""Networks over observations."""

import itertools

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from outrider.core.convolution import Encoder, feature_count
from outrider.core.images import pieces
from outrider.core.layers import ACTIVATIONS, Activation, Linear, linear_layers, orthogonal_layers
from outrider.core.random import stream
from outrider.core.spaces import Real, Spaces
from outrider.core.transition import Observations

INPUT_RANGE = 2.0


def scale_reals(reals: tuple[Real, ...], x: Float[Array, "*batch reals"]) -> Array:
    """Map each usual range to ±2. Unbounded entries go through asinh, which tames large values."""
    bounds = [(real.low, real.high) for real in reals]
    unbounded = np.array([None in pair for pair in bounds], bool)
    low, high = np.array([(-2, 2) if None in pair else pair for pair in bounds]).reshape(-1, 2).T
    if unbounded.any():
        x = jnp.where(np.broadcast_to(unbounded, x.shape), jnp.arcsinh(x), x)
    centre, gain = (low + high) / 2, 2 * INPUT_RANGE / (high - low)
    return (x - jnp.broadcast_to(centre, x.shape)) * jnp.broadcast_to(gain, x.shape)


def unit_reals(reals: tuple[Real, ...], x: Float[Array, "*batch reals"]) -> Array:
    """Map each usual range to between 0 and 1."""
    return scale_reals(reals, x) / (2 * INPUT_RANGE) + 0.5


class Network(eqx.Module):
    """A network whose first layer looks categories up, in place of a one-hot product.

    Images pass through a convolutional encoder first. With `last_gain`, its layers start
    orthogonal, and the last one has that gain.
    """

    layers: list[Linear]
    encoders: list[Encoder]
    spaces: Spaces = eqx.field(static=True)
    scale_inputs: bool = eqx.field(static=True)
    activation: Activation = eqx.field(static=True)

    def __init__(
        self,
        spaces: Spaces,
        hidden: tuple[int, ...],
        outputs: int,
        key: PRNGKeyArray,
        scale_inputs: bool = True,
        activation: Activation = "relu",
        last_gain: float | None = None,
    ) -> None:
        inputs = spaces.inputs + sum(feature_count(x) - x.size for x in spaces.images)
        self.encoders = [Encoder.of(x, stream(key, f"image {x.at}")) for x in spaces.images]
        shapes = list(itertools.pairwise([inputs, *hidden, outputs]))
        self.layers = (
            orthogonal_layers(shapes, key, last_gain) if last_gain else linear_layers(shapes, key)
        )
        self.activation = activation
        self.spaces = spaces
        self.scale_inputs = scale_inputs

    def __call__(self, obs: Observations) -> Float[Array, "*batch outputs"]:
        x = self._first_layer(obs)
        for layer in self.layers[1:]:
            x = layer(ACTIVATIONS[self.activation](x))
        return x

    def _first_layer(self, obs: Observations) -> Array:
        layer, count = self.layers[0], len(self.spaces.reals)
        if count:
            dense = self._dense(obs[..., :count])
            x = Linear(layer.weight[: dense.shape[-1]], layer.bias)(dense)
        else:
            x = jnp.broadcast_to(layer.bias, (*obs.shape[:-1], len(layer.bias)))
        if self.spaces.categories:
            sizes = [category.size for category in self.spaces.categories]
            offsets = np.cumsum([len(layer.weight) - sum(sizes), *sizes])
            values = obs[..., count:].astype(jnp.int32)
            rows = values + jnp.broadcast_to(offsets[:-1], values.shape)
            x += layer.weight.at[rows].get(mode="promise_in_bounds").sum(-2)
        return x

    def _dense(self, reals: Float[Array, "*batch reals"]) -> Array:
        features, encoders = [], iter(self.encoders)
        for run, image in pieces(self.spaces.images, reals.shape[-1]):
            x, ranges = reals[..., run], self.spaces.reals[run]
            if self.scale_inputs and image:
                # The root keeps black at zero, and small codes for objects apart from it.
                x = INPUT_RANGE * jnp.sqrt(jnp.maximum(unit_reals(ranges[:1], x), 0))
            elif self.scale_inputs:
                x = scale_reals(ranges, x)
            features.append(next(encoders)(x, image) if image else x)
        return jnp.concatenate(features, -1)
