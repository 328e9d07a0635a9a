"""The random policy."""

from typing import Any, ClassVar, final

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from outrider.core.learner import AbstractLearner, Actions, Diagnostics, Rewards
from outrider.core.spaces import Spaces
from outrider.core.transition import Batch, Clock, Observations, Transition

Scores = Float[Array, " actions"] | Float[Array, "0 controls"]
"""Zeros, whose shape is all that it needs to know."""


@final
class Uniform(AbstractLearner[Scores]):
    """Act uniformly at random and learn nothing: the floor for every comparison."""

    name: ClassVar[str] = "random"
    continuous: ClassVar[bool] = True

    @property
    def diagnostics(self) -> tuple[str, ...]:
        return ()

    def init(self, spaces: Spaces, example: Transition, key: PRNGKeyArray) -> Scores:
        return jnp.zeros((0, spaces.controls) if spaces.controls else spaces.actions)

    def act(
        self, state: Scores, obs: Observations, first: Array, clock: Clock, key: PRNGKeyArray
    ) -> tuple[Scores, Actions, None]:
        return state, self.exploit(state, None, obs, key)[1], None

    def remember(self, state: Scores, step: Transition, clock: Clock) -> Scores:
        return state

    def updates_by(self, ticks: Int[Array, ""]) -> Int[Array, ""]:
        return jnp.zeros_like(ticks)

    def sample(self, state: Scores, clock: Clock, key: PRNGKeyArray) -> Batch:
        return Batch(Transition.blank(Spaces(len(state)), 0), jnp.zeros((0, 1)))

    def update(
        self, state: Scores, batch: Batch, rewards: Rewards, number: Array, clock: Clock
    ) -> tuple[Scores, Diagnostics]:
        return state, {}

    def weights(self, state: Scores) -> Scores:
        return state

    def scores(self, weights: Scores, obs: Observations) -> Float[Array, "*batch actions"]:
        return jnp.zeros((*obs.shape[:-1], weights.shape[-1]))

    def exploit(
        self, weights: Scores, memory: Any, obs: Observations, key: PRNGKeyArray
    ) -> tuple[Any, Actions]:
        if weights.ndim == 1:
            return super().exploit(weights, memory, obs, key)
        return memory, jax.random.uniform(key, (len(obs), weights.shape[-1]), minval=-1)

    def draw(
        self, weights: Scores, memory: Any, obs: Observations, key: PRNGKeyArray
    ) -> tuple[Any, Actions]:
        return self.exploit(weights, memory, obs, key)
