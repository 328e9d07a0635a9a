"""The random policy."""

from typing import ClassVar, final

import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from outrider.core.learner import AbstractLearner, Actions, Diagnostics, Rewards
from outrider.core.spaces import Spaces
from outrider.core.transition import Batch, Clock, Observations, Transition

Scores = Float[Array, " actions"]


@final
class Uniform(AbstractLearner[Scores]):
    """Act uniformly at random and learn nothing: the floor for every comparison."""

    name: ClassVar[str] = "random"

    @property
    def diagnostics(self) -> tuple[str, ...]:
        return ()

    def init(self, spaces: Spaces, example: Transition, key: PRNGKeyArray) -> Scores:
        return jnp.zeros(spaces.actions)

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
        return jnp.broadcast_to(weights, (*obs.shape[:-1], len(weights)))
