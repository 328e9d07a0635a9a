"""Finding cells from the steps so far."""

from typing import NamedTuple, final

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from outrider.core.part import Part, static
from outrider.core.transition import Transition
from outrider.core.values import Positive
from outrider.graph.frame import AXES, KEYS, Frame
from outrider.graph.graph import Graph
from outrider.planning.entries import Sample

# A span that has grown by this much gets a new frame.
GROWTH = 1.2
# Shares of what follows that an entry leaves unexplained. The gap keeps verdicts from flickering.
BECOMES_NOISE, STAYS_NOISE = 0.88, 0.7


class Extent(NamedTuple):
    """The range of each entry so far, and how much the bins have had to widen."""

    low: Float[Array, " width"]
    high: Float[Array, " width"]
    fineness: Float[Array, ""]

    @classmethod
    def empty(cls, width: int) -> "Extent":
        return cls(jnp.full(width, jnp.inf), jnp.full(width, -jnp.inf), jnp.ones(()))

    def including(self, step: Transition) -> "Extent":
        seen = jnp.concatenate([step.obs, step.next_obs])
        low, high = jnp.minimum(self.low, seen.min(0)), jnp.maximum(self.high, seen.max(0))
        return self._replace(low=low, high=high)


@final
class Survey(Part):
    """Sorts an observation's entries into exact, binned and noise, and bins their ranges."""

    bins: Positive = 10.0
    """Bins across each range, before any cell is split."""
    refine: bool = static(True)
    drop_noise: bool = static(True)

    def frame(
        self,
        old: Frame,
        extent: Extent,
        sample: Transition,
        valid: Bool[Array, " steps"],
        categories: Bool[Array, " width"],
        key: PRNGKeyArray,
    ) -> tuple[Frame, Bool[Array, ""]]:
        """A frame without splits for the data as it stands, and whether it should replace `old`."""
        span = jnp.where(extent.high > extent.low, extent.high - extent.low, 1)
        steps = Sample(valid, sample.action, sample.reward)

        def examine(entry: tuple[Array, ...]) -> tuple[Array, Array]:
            now, then, category = entry
            discrete = category | steps.is_discrete(now, then)
            return discrete, steps.unexplained(now, then, discrete)

        few, unexplained = jax.lax.map(examine, (sample.obs.T, sample.next_obs.T, categories))
        noise = self.drop_noise & (unexplained > jnp.where(old.used, BECOMES_NOISE, STAYS_NOISE))
        noise &= ~noise.all()
        exact, binned = few & ~noise, ~few & ~noise
        basis = _basis(binned, key) * self.bins * extent.fineness
        new = Frame(exact, binned, extent.low, span, basis, jnp.zeros_like(old.split))
        grown = binned & (span > GROWTH * old.span)
        return new, ((exact != old.exact) | (binned != old.binned) | grown).any()

    def refined(self, frame: Frame, graph: Graph, due: Bool[Array, ""]) -> Frame:
        """Split every cell in which one action has had different outcomes."""
        wanted = graph.varied(slice(None)) & due & frame.binned.any() & self.refine
        return frame.with_splits(KEYS.key(graph.cells), wanted)


def _basis(binned: Bool[Array, " width"], key: PRNGKeyArray) -> Float[Array, "axes width"]:
    """An axis for each binned entry, or random ones if there are too many."""
    shape, count = (min(len(binned), AXES), len(binned)), binned.sum()
    own = jnp.arange(shape[0])[:, None] == (jnp.cumsum(binned) - 1)[None]
    random = jax.random.normal(key, shape) * jax.lax.rsqrt(jnp.maximum(count, 1.0))
    return jnp.where(count <= AXES, own, random) * binned[None]
