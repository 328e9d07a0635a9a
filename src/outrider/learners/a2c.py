"""Advantage actor-critic."""

from typing import final

import jax
from jaxtyping import Array, Float

from outrider.core.policies import Distribution
from outrider.core.transition import Clock
from outrider.learners.actor_critic import (
    AbstractActorCritic,
    ActorCriticState,
    Examples,
    Objective,
)


@final
class A2C(AbstractActorCritic):
    """One step on `w * (-A log pi(a | s) + value_weight * A**2) - entropy_weight * H` a rollout.

    The synchronous form of Mnih et al. (2016), with `A = G - V(s)`. The weight `w` is one, unless
    the steps came from another policy.
    """

    def improve(
        self,
        state: ActorCriticState,
        examples: Examples,
        objective: Objective,
        number: Array,
        clock: Clock,
    ) -> tuple[ActorCriticState, Array]:
        return self.descend(state, objective(self.losses, examples), clock)

    def losses(
        self, policy: Distribution, values: Float[Array, "steps heads"], examples: Examples
    ) -> Float[Array, " steps"]:
        errors = examples.returns - values
        gain = jax.lax.stop_gradient(errors.sum(-1)) * policy.log_probability(examples.action)
        return examples.weight * (self.value_weight * (errors**2).sum(-1) - gain)
