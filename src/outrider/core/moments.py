"""Running means and deviations."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

MIN_DEVIATION = 1e-8
CLIP = 5.0


class Moments(NamedTuple):
    """The mean and variance of all samples so far, merged as in Chan et al. (1979)."""

    samples: Float[Array, ""]
    mean: Float[Array, "*shape"]
    variance: Float[Array, "*shape"]

    @classmethod
    def empty(cls, shape: tuple[int, ...] = ()) -> "Moments":
        return cls(jnp.zeros(()), jnp.zeros(shape), jnp.zeros(shape))

    @property
    def deviation(self) -> Float[Array, "*shape"]:
        """Floored, so that dividing by it is finite after one sample or a constant batch."""
        return jnp.maximum(jnp.sqrt(self.variance), MIN_DEVIATION)

    def standardised(self, x: Float[Array, "*batch entries"], clip: float = CLIP) -> Array:
        """`x` with its first entries, those that these moments cover, in clipped deviations."""
        count = len(self.mean)
        covered = x[..., :count]
        mean, deviation = (jnp.broadcast_to(m, covered.shape) for m in (self.mean, self.deviation))
        standard = jnp.clip((covered - mean) / deviation, -clip, clip)
        return jnp.concatenate([standard, x[..., count:]], -1)

    def update(
        self, batch: Float[Array, " samples *shape"], memory: Array | float = jnp.inf
    ) -> "Moments":
        """Add a batch. The past counts as at most `memory` samples, so a finite one forgets."""
        samples = jnp.minimum(self.samples, memory) + len(batch)
        share = len(batch) / samples
        shift = batch.mean(0) - self.mean
        variance = (1 - share) * (self.variance + share * shift**2) + share * batch.var(0)
        return Moments(samples, self.mean + share * shift, variance)
