"""State entropy with random encoders."""

from typing import Annotated, NamedTuple, final

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray
from msgspec import Meta

from outrider.bonuses.normalised import AbstractNormalisedBonus, Scores, Tally
from outrider.core.errors import InputError
from outrider.core.layers import HIDDEN_GAIN
from outrider.core.moments import Moments
from outrider.core.networks import Network
from outrider.core.part import static
from outrider.core.spaces import Spaces
from outrider.core.transition import Clock, Transition
from outrider.core.values import PositiveInt, Widths

EMPTY = -1
STAMPS = 2**24  # what replay holds exactly


class Ring(NamedTuple):
    points: Float[Array, "features capacity"]
    stamps: Int[Array, " capacity"]
    """The tick at which each point was stored."""

    def distances(self, points: Float[Array, "steps features"], stamps: Array, k: int) -> Scores:
        """To the k-th nearest point of another tick, or zero while there are fewer."""
        # Term by term, so that the sum fuses into one pass over the ring.
        pairs = zip(jnp.unstack(points, axis=1), jnp.unstack(self.points), strict=True)
        squared = sum((own[:, None] - stored[None]) ** 2 for own, stored in pairs)
        other = (self.stamps[None] != stamps[:, None]) & (self.stamps[None] != EMPTY)
        nearest = -jax.lax.top_k(jnp.where(other, -squared, -jnp.inf), k)[0].min(-1)
        return jnp.where(nearest < jnp.inf, jnp.sqrt(nearest), 0)


class RE3State(NamedTuple):
    encoder: Network
    inputs: Moments
    ring: Ring
    tick: Int[Array, ""]
    tally: Tally


@final
class RE3(AbstractNormalisedBonus[RE3State]):
    """Pay `log(1 + d)`, for the distance from `s'` to its k-th nearest neighbour so far.

    Seo et al. (2021), arXiv:2102.09430. Distances are between the outputs of a fixed random
    network. The bonus vanishes once a state has been stored `k` times.
    """

    hidden: Widths = static((64, 64))
    features: Annotated[int, Meta(ge=1, le=512)] = static(16)
    k: PositiveInt = static(3)
    capacity: PositiveInt = static(10_000)
    interval: PositiveInt = 1
    """Of this many ticks, the ring keeps the last."""

    def init(self, spaces: Spaces, environments: int, key: PRNGKeyArray) -> RE3State:
        capacity = self.capacity // environments * environments
        if capacity < self.k + environments:
            raise InputError("re3.capacity must exceed re3.k by the number of environments.")
        return RE3State(
            Network(spaces, self.hidden, self.features, key, False, last_gain=HIDDEN_GAIN),
            Moments.empty((len(spaces.reals),)),
            Ring(jnp.zeros((self.features, capacity)), jnp.full(capacity, EMPTY)),
            jnp.zeros((), jnp.int32),
            Tally.empty(environments),
        )

    def record(self, state: RE3State, step: Transition) -> Array:
        return jnp.full(len(step.action), state.tick)

    def reward(self, state: RE3State, steps: Transition) -> Scores:
        return self.normalised(state.tally, self._raw(state, steps))

    def observe(
        self, state: RE3State, step: Transition, clock: Clock, key: PRNGKeyArray
    ) -> RE3State:
        inputs = state.inputs.update(step.next_obs[:, : len(state.inputs.mean)])
        new = Ring(state.encoder(inputs.standardised(step.next_obs)).T, step.record)
        environments = len(step.action)
        place = (
            clock.tick // self.interval % (len(state.ring.stamps) // environments) * environments
        )
        ring = jax.tree.map(
            lambda old, new: jax.lax.dynamic_update_slice_in_dim(old, new, place, -1),
            state.ring,
            new,
        )
        state = state._replace(inputs=inputs, ring=ring, tick=(state.tick + 1) % STAMPS)
        return state._replace(tally=self.tallied(state.tally, self._raw(state, step)))

    def _raw(self, state: RE3State, steps: Transition) -> Scores:
        points = state.encoder(state.inputs.standardised(steps.next_obs))
        return jnp.log1p(state.ring.distances(points, steps.record, self.k))
