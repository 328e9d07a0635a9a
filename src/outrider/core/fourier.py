"""The Fourier basis of Konidaris, Osentoski and Thomas (2011)."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float


def fourier_features(x: Float[Array, "*batch inputs"], order: int) -> Float[Array, "*batch basis"]:
    """`cos(pi c . x)` for every `c` in `{0..order}**inputs`, with `x` between 0 and 1."""
    multiples = np.indices([order + 1] * x.shape[-1], np.float32)
    rows = multiples.reshape(x.shape[-1], *[1] * (x.ndim - 1), -1)
    half_turns = sum((x[..., n, None] * row for n, row in enumerate(rows)), jnp.zeros(()))
    # Without the barrier, XLA takes each cosine again for every weight that it multiplies.
    return jax.lax.optimization_barrier(_cos_pi(half_turns))


def _cos_pi(x: Array) -> Array:
    """`cos(pi x)` to single precision, as a series: XLA's own cosine is not vectorised."""
    angle = jnp.pi * (0.5 - jnp.abs(x - 2 * jnp.round(x / 2)))
    sine = jnp.ones_like(x)
    for term in range(10, 0, -2):
        sine = 1 - sine * angle**2 * (1 / (term * (term + 1)))
    return angle * sine
