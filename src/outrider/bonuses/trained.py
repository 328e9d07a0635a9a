"""What the bonuses that train a network share."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from outrider.bonuses.normalised import AbstractNormalisedBonus
from outrider.core.adam import adam
from outrider.core.part import static
from outrider.core.steps import gradient_step, optimiser_state
from outrider.core.transition import Batch, Transition
from outrider.core.values import Positive, PositiveFraction

State = TypeVar("State")
Networks = TypeVar("Networks")


class AbstractTrainedBonus(AbstractNormalisedBonus[State]):
    """Takes one Adam step on each batch that the learner trains on."""

    _: KW_ONLY
    learning_rate: Positive = 1e-3
    max_norm: Positive | None = None
    """The norm at which the gradient is clipped."""
    share: PositiveFraction = static(1.0)
    """The share of each batch, drawn at random, that the networks train on."""

    def optimiser(self, networks: Any) -> optax.OptState:
        return optimiser_state(adam(self.learning_rate, self.max_norm), networks)

    def stepped(
        self,
        losses: Callable[[Networks, Transition], Float[Array, " steps"]],
        networks: Networks,
        optimiser: optax.OptState,
        batch: Batch,
        key: PRNGKeyArray,
    ) -> tuple[Networks, optax.OptState]:
        steps, weight = batch.flat(), batch.weight.ravel()
        if self.share < 1:
            # Steps without weight sort last, so the chosen ones cannot all be without.
            order = jnp.argsort(jax.random.uniform(key, weight.shape) + (weight == 0))
            chosen = order[: max(round(self.share * len(weight)), 1)]
            steps, weight = jax.tree.map(lambda leaf: leaf[chosen], (steps, weight))
        return gradient_step(
            adam(self.learning_rate, self.max_norm),
            lambda networks: jnp.average(losses(networks, steps), weights=weight),
            networks,
            optimiser,
        )[:2]
