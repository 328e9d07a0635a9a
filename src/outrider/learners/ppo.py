"""Proximal policy optimisation."""

import functools
from typing import Annotated, NamedTuple, final

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float
from msgspec import Meta

from outrider.core.errors import InputError
from outrider.core.part import static
from outrider.core.policies import Distribution
from outrider.core.random import permutations, seed_key
from outrider.core.transition import Clock
from outrider.core.values import Positive, PositiveInt
from outrider.learners.actor_critic import (
    AbstractActorCritic,
    ActorCriticState,
    Examples,
    Objective,
    Rollout,
)


class Start(NamedTuple):
    """What is worked out once, before a rollout's first step."""

    values: Float[Array, "steps heads"]
    advantages: Float[Array, " steps"]


@final
class PPO(AbstractActorCritic):
    """Several epochs on `-min(q A, clip(q) A)`, with `q = pi(a | s) / behaviour(a | s)`.

    Schulman et al. (2017), arXiv:1707.06347. Advantages are standardised once a rollout. The value
    loss is half the larger of the squared errors of `V` and of `V` kept near where it started.
    """

    rollout: Rollout = static(10)
    epochs: Annotated[int, Meta(ge=1, le=1000)] = static(10)
    minibatches: PositiveInt = static(4)
    clip: Positive = 0.1
    value_clip: Positive | None = 0.1

    def __check_init__(self) -> None:
        if self.environments * self.rollout % self.minibatches:
            raise InputError(
                f"ppo's {self.minibatches} minibatches must divide its {self.environments} "
                f"environments times its rollout of {self.rollout}."
            )

    def improve(
        self,
        state: ActorCriticState,
        examples: Examples,
        objective: Objective,
        number: Array,
        clock: Clock,
    ) -> tuple[ActorCriticState, Array]:
        values = state.networks.critic(examples.inputs)
        advantages = (examples.returns - values).sum(-1)
        start = Start(values, (advantages - advantages.mean()) / (advantages.std() + 1e-5))
        key = jax.random.fold_in(seed_key(state.seed), number)
        order = permutations(key, self.epochs, len(values))
        order = order.reshape(self.epochs * self.minibatches, -1)

        def step(
            state: ActorCriticState, part: tuple[Examples, Start]
        ) -> tuple[ActorCriticState, Array]:
            losses = functools.partial(self.losses, start=part[1])
            return self.descend(state, objective(losses, part[0]), clock)

        shuffled = jax.tree.map(lambda leaf: leaf[order], (examples, start))
        state, losses = jax.lax.scan(step, state, shuffled)
        return state, losses.mean()

    def losses(
        self,
        policy: Distribution,
        values: Float[Array, "steps heads"],
        examples: Examples,
        start: Start,
    ) -> Float[Array, " steps"]:
        ratio = jnp.exp(policy.log_probability(examples.action) - examples.behaviour)
        clipped = jnp.clip(ratio, 1 - self.clip, 1 + self.clip)
        gain = jnp.minimum(ratio * start.advantages, clipped * start.advantages)
        errors = (values - examples.returns) ** 2
        if self.value_clip is not None:
            near = start.values + jnp.clip(values - start.values, -self.value_clip, self.value_clip)
            errors = jnp.maximum(errors, (near - examples.returns) ** 2)
        return examples.weight * (self.value_weight * errors.sum(-1) / 2 - gain)
