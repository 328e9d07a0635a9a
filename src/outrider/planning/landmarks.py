"""Landmarks: visited states far apart, joined where a critic finds the way short."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from outrider.core.goal import distance

# A way beyond the cutoff costs this many times its length. It is taken only if there is no other.
CUT = 100.0
SHORTEST = 0.1


def farthest_points(
    distances_from: Callable[[Array], Float[Array, " candidates"]], candidates: int, count: int
) -> tuple[Int[Array, " count"], Float[Array, " count"]]:
    """Pick, again and again, the candidate that is farthest from all picks; and say how far."""

    def pick(gaps: Array, _: None) -> tuple[Array, tuple[Array, Array]]:
        chosen = gaps.argmax()
        narrowed = jnp.minimum(gaps, distances_from(chosen))
        return narrowed.at[chosen].set(-1), (chosen, gaps[chosen])

    return jax.lax.scan(pick, jnp.full(candidates, jnp.inf), length=count)[1]


def spread_out(points: Float[Array, "candidates goal"], count: int) -> Int[Array, " count"]:
    return farthest_points(lambda n: distance(points, points[n][None]), len(points), count)[0]


def cut(lengths: Array, cutoff: Array | float) -> Array:
    """Edge costs from a critic's estimates, which are trusted up to `cutoff` alone."""
    lengths = jnp.maximum(lengths, SHORTEST)
    return jnp.where(lengths < cutoff, lengths, CUT * lengths)
