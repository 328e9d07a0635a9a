"""Multilayer perceptrons over observations."""

import itertools
import math
from typing import Literal

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from outrider.core.spaces import Real, Spaces
from outrider.core.transition import Observations

INPUT_RANGE = 2.0
HIDDEN_GAIN = math.sqrt(2)

Activation = Literal["relu", "tanh", "normed-relu"]


def relu(x: Array) -> Array:
    """`jax.nn.relu`, without the handling of NaN that slows its CPU kernel."""
    return jnp.where(x < 0, 0, x)


def _normed_relu(x: Array) -> Array:
    """Unit root mean square first, which keeps values bounded far from the data."""
    return relu(x * jax.lax.rsqrt(jnp.mean(x**2, -1, keepdims=True) + 1e-6))


_ACTIVATIONS = {"relu": relu, "tanh": jnp.tanh, "normed-relu": _normed_relu}


@jax.custom_vjp
def _product(x: Float[Array, "rows inputs"], weight: Float[Array, "inputs outputs"]) -> Array:
    return x @ weight


def _product_gradients(saved: tuple[Array, Array], cotangent: Array) -> tuple[Array, Array]:
    x, weight = saved
    # XLA's fast CPU product takes no transposed left side. The barriers make it transpose first,
    # and the smaller of the two.
    barrier = jax.lax.optimization_barrier
    if cotangent.size < x.size:
        return cotangent @ weight.T, barrier(barrier(cotangent.T) @ x).T
    return cotangent @ weight.T, barrier(x.T) @ cotangent


_product.defvjp(lambda x, weight: (x @ weight, (x, weight)), _product_gradients)


class Linear(eqx.Module):
    """An affine map of the last axis."""

    weight: Float[Array, "inputs outputs"]
    bias: Float[Array, " outputs"]

    def __call__(self, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        rows = _product(x.reshape(-1, x.shape[-1]), self.weight) + self.bias[None]
        return rows.reshape(*x.shape[:-1], -1)


def linear_layers(shapes: list[tuple[int, int]], key: PRNGKeyArray) -> list[Linear]:
    """Layers of the given (inputs, outputs), uniform within 1/sqrt(inputs)."""
    # One draw for all layers, since every draw takes time to compile.
    ends = np.cumsum([(inputs + 1) * outputs for inputs, outputs in shapes])
    draws = jnp.split(jax.random.uniform(key, (ends[-1],), minval=-1), ends[:-1])
    layers = []
    for (inputs, outputs), draw in zip(shapes, draws, strict=True):
        rows = draw.reshape(-1, outputs) * inputs**-0.5
        layers.append(Linear(rows[:-1], rows[-1]))
    return layers


def orthogonal_layers(
    shapes: list[tuple[int, int]], key: PRNGKeyArray, last_gain: float = HIDDEN_GAIN
) -> list[Linear]:
    """Orthogonal layers (Saxe et al., 2014) with zero biases and a gain of sqrt(2)."""
    gains = [HIDDEN_GAIN] * (len(shapes) - 1) + [last_gain]
    keys = jax.random.split(key, len(shapes))
    return [
        Linear(jax.nn.initializers.orthogonal(gain)(key, shape), jnp.zeros(shape[1]))
        for shape, gain, key in zip(shapes, gains, keys, strict=True)
    ]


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

    With `last_gain`, its layers start orthogonal, and the last one has that gain.
    """

    layers: list[Linear]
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
        shapes = list(itertools.pairwise([spaces.inputs, *hidden, outputs]))
        self.layers = (
            orthogonal_layers(shapes, key, last_gain) if last_gain else linear_layers(shapes, key)
        )
        self.activation = activation
        self.spaces = spaces
        self.scale_inputs = scale_inputs

    def __call__(self, obs: Observations) -> Float[Array, "*batch outputs"]:
        x = self._first_layer(obs)
        for layer in self.layers[1:]:
            x = layer(_ACTIVATIONS[self.activation](x))
        return x

    def _first_layer(self, obs: Observations) -> Array:
        layer, count = self.layers[0], len(self.spaces.reals)
        if count:
            reals = obs[..., :count]
            reals = scale_reals(self.spaces.reals, reals) if self.scale_inputs else reals
            x = Linear(layer.weight[:count], layer.bias)(reals)
        else:
            x = jnp.broadcast_to(layer.bias, (*obs.shape[:-1], len(layer.bias)))
        if self.spaces.categories:
            offsets = np.cumsum([count] + [category.size for category in self.spaces.categories])
            values = obs[..., count:].astype(jnp.int32)
            rows = values + jnp.broadcast_to(offsets[:-1], values.shape)
            x += layer.weight.at[rows].get(mode="promise_in_bounds").sum(-2)
        return x
