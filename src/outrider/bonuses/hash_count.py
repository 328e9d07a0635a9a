"""Counts of hashed observations."""

from typing import Annotated, ClassVar, NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray
from msgspec import Meta
from msgspec.structs import replace

from outrider.core.bonus import AbstractBonus
from outrider.core.layers import Linear
from outrider.core.networks import Network
from outrider.core.part import static
from outrider.core.spaces import Spaces
from outrider.core.transition import Clock, Observations, Transition
from outrider.core.values import Positive
from outrider.graph.graph import at


class HashCounts(NamedTuple):
    projection: Network
    visits: Int[Array, " keys"]

    def key(self, obs: Observations) -> Int[Array, " steps"]:
        signs = self.projection(obs) > 0
        return (signs << jnp.arange(signs.shape[-1])[None]).sum(-1)


@final
class HashCount(AbstractBonus[HashCounts]):
    """Pay `1 / max(1, sqrt(increment * N))`, counting `s'` by the signs of a random projection.

    Tang et al. (2017), arXiv:1611.04717. The key depends on an observation's direction alone.
    """

    name: ClassVar[str] = "hash-count"

    bits: Annotated[int, Meta(ge=1, le=24)] = static(16)
    increment: Positive = 1.0
    scale_inputs: bool = static(True)
    """Map each entry's range to ±2 first, or else the widest entry decides every sign."""
    derl: bool = static(False)
    """Count and score `s`, the state that was left, as the DeRL code does."""

    def init(self, spaces: Spaces, environments: int, key: PRNGKeyArray) -> HashCounts:
        layer = Linear(jax.random.normal(key, (spaces.inputs, self.bits)), jnp.zeros(self.bits))
        network = Network(replace(spaces, images=()), (), self.bits, key, self.scale_inputs)
        projection = eqx.tree_at(lambda network: network.layers, network, [layer])
        return HashCounts(projection, jnp.zeros(2**self.bits, jnp.int32))

    def observe(
        self, state: HashCounts, step: Transition, clock: Clock, key: PRNGKeyArray
    ) -> HashCounts:
        return state._replace(visits=state.visits.at[self._keys(state, step)].add(1))

    def reward(self, state: HashCounts, steps: Transition) -> Float[Array, " steps"]:
        visits = at(state.visits, self._keys(state, steps))
        return jax.lax.rsqrt(jnp.maximum(self.increment * visits, 1.0))

    def _keys(self, state: HashCounts, steps: Transition) -> Int[Array, " steps"]:
        return state.key(steps.obs if self.derl else steps.next_obs)
