"""Affine layers, their initial values, and activations."""

import functools
import math
from typing import Literal

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

HIDDEN_GAIN = math.sqrt(2)
FEW = 4

Activation = Literal["relu", "tanh", "normed-relu"]


def relu(x: Array) -> Array:
    """`jax.nn.relu`, without the handling of NaN that slows its CPU kernel."""
    return jnp.where(x < 0, 0, x)


def _normed_relu(x: Array) -> Array:
    """Unit root mean square first, which keeps values bounded far from the data."""
    return relu(x * jax.lax.rsqrt(jnp.mean(x**2, -1, keepdims=True) + 1e-6))


ACTIVATIONS = {"relu": relu, "tanh": jnp.tanh, "normed-relu": _normed_relu}


def _times(x: Float[Array, "rows inputs"], weight: Float[Array, "inputs outputs"]) -> Array:
    if len(weight) > FEW:
        return x @ weight
    # A call to the CPU's matrix kernel costs more than so short a sum.
    terms = (x[:, entry : entry + 1] * weight[entry : entry + 1] for entry in range(len(weight)))
    return functools.reduce(jnp.add, terms)


def _product_gradients(saved: tuple[Array, Array], cotangent: Array) -> tuple[Array, Array]:
    x, weight = saved
    # XLA's fast CPU product takes no transposed left side. The barriers make it transpose first,
    # and the smaller of the two.
    barrier = jax.lax.optimization_barrier
    if cotangent.size < x.size:
        return _times(cotangent, weight.T), barrier(barrier(cotangent.T) @ x).T
    return _times(cotangent, weight.T), barrier(x.T) @ cotangent


_product = jax.custom_vjp(_times)
_product.defvjp(lambda x, weight: (_times(x, weight), (x, weight)), _product_gradients)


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
