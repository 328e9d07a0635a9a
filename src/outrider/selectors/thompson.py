"""Thompson sampling over an ensemble of value heads."""

from typing import Annotated, final

import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray
from msgspec import Meta

from outrider.core.learner import Actions
from outrider.core.part import static
from outrider.core.random import best, indices, stream
from outrider.core.selector import AbstractSelector, Choice, Ensemble
from outrider.core.spaces import Spaces
from outrider.core.transition import Clock
from outrider.core.values import NonNegative, PositiveFraction

Heads = Int[Array, " environments"]


@final
class Thompson(AbstractSelector[Heads]):
    """Follow one randomly drawn value head greedily for a whole episode.

    Osband et al. (2018), arXiv:1806.03335, except that the heads share their hidden layers. The
    evaluated policy is greedy in the heads' mean.
    """

    heads: Annotated[int, Meta(ge=1, le=1024)] = static(10)
    prior_scale: NonNegative = 3.0
    share: PositiveFraction = 0.5
    """The chance that a head trains on any one step."""

    @property
    def ensemble(self) -> Ensemble:
        return Ensemble(self.heads, self.prior_scale, self.share)

    def init(self, spaces: Spaces, environments: int) -> Heads:
        return jnp.zeros(environments, jnp.int32)

    def select(
        self, state: Heads, choice: Choice, clock: Clock, key: PRNGKeyArray
    ) -> tuple[Heads, Actions]:
        heads = jnp.where(choice.first, indices(key, state.shape, self.heads), state)
        return heads, best(stream(key, "ties"), choice.values[jnp.arange(len(heads)), heads])
