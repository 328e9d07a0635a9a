"""Advantage actor-critic."""

from collections.abc import Callable
from typing import final

import jax
from jaxtyping import Array, Float

from outrider.core.rollouts import LogPolicy, taken
from outrider.core.transition import Clock
from outrider.learners.actor_critic import AbstractActorCritic, ActorCriticState, Examples, Networks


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
        regulariser: Callable[[LogPolicy, Examples], Array],
        number: Array,
        clock: Clock,
    ) -> tuple[ActorCriticState, Array]:
        def loss(networks: Networks) -> Array:
            log_policy = jax.nn.log_softmax(networks.actor(examples.inputs))
            losses = self.losses(log_policy, networks.critic(examples.inputs), examples)
            return (losses + regulariser(log_policy, examples)).mean()

        return self.descend(state, loss, clock)

    def losses(
        self, log_policy: LogPolicy, values: Float[Array, "steps heads"], examples: Examples
    ) -> Float[Array, " steps"]:
        errors = examples.returns - values
        gain = jax.lax.stop_gradient(errors.sum(-1)) * taken(log_policy, examples.action)
        return examples.weight * (self.value_weight * (errors**2).sum(-1) - gain)
