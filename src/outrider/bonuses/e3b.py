"""Exploration via elliptical episodic bonuses."""

from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from outrider.bonuses.embedding import AbstractEmbeddingBonus, EmbeddingState, Models
from outrider.bonuses.normalised import Scores
from outrider.core.spaces import Spaces
from outrider.core.transition import Transition
from outrider.core.values import NonNegative, Positive

Precision = Float[Array, "features features"]


def included(precision: Precision, z: Float[Array, " features"]) -> tuple[Precision, Array]:
    """Add `z z^T` to the matrix that `precision` inverts, and return `z^T precision z` too."""
    u = (precision * z[None]).sum(-1)
    bonus = jnp.maximum((z * u).sum(), 0)
    precision -= jnp.outer(u, u) / (1 + bonus)
    return (precision + precision.T) / 2, bonus


@final
class E3B(AbstractEmbeddingBonus):
    """Pay `z^T (ridge I + sum of this episode's z z^T)^-1 z`, for the embedding `z` of `s'`.

    Henaff et al. (2022), arXiv:2210.05805. An inverse model trains the embedding. The bonus is
    stored with its step, since replay cannot rebuild an episode.
    """

    learning_rate: Positive = eqx.field(default=1e-4, kw_only=True)
    forward_weight: NonNegative | None = None
    ridge: Positive = 0.1

    def blank_episode(self, spaces: Spaces, environments: int) -> Array:
        return jnp.zeros((environments, self.features, self.features))

    def remembered(self, state: EmbeddingState, step: Transition) -> tuple[Array, Scores]:
        def one(
            precision: Precision, first: Array, before: Array, after: Array
        ) -> tuple[Precision, Array]:
            fresh, _ = included(jnp.eye(self.features) / self.ridge, before)
            return included(jnp.where(first, fresh, precision), after)

        return jax.vmap(one)(state.episode, step.first, *state.models.embed(step))

    def raw(self, models: Models, steps: Transition) -> Scores:
        return steps.record
