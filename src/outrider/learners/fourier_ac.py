"""A linear actor-critic over Fourier features."""

from typing import Annotated, Any, ClassVar, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray
from msgspec import Meta

from outrider.core.errors import InputError
from outrider.core.fourier import fourier_features
from outrider.core.learner import Actions, Diagnostics, Rewards
from outrider.core.networks import unit_reals
from outrider.core.part import static
from outrider.core.spaces import Real, Spaces
from outrider.core.transition import Batch, Clock, Observations, Transition
from outrider.core.values import Positive
from outrider.learners.online import AbstractOnlineLearner, OnlineState

MAX_FEATURES = 2**18


class LinearHeads(eqx.Module):
    rows: Float[Array, "heads features"]
    """A row of the actor for each action, and then one of the critic."""
    reals: tuple[Real, ...] = eqx.field(static=True)


State = OnlineState[LinearHeads]


@final
class FourierActorCritic(AbstractOnlineLearner[LinearHeads]):
    """A softmax policy and SARSA action values, both linear in a Fourier basis.

    As in Okudo and Yamada (2021): the actor follows `Q(s, a)` times the gradient of
    `log pi(a | s)`, with no baseline or traces, and both steps are divided by `|features(s)|`.
    """

    name: ClassVar[str] = "fourier-ac"

    order: Annotated[int, Meta(ge=1, le=100)] = static(3)
    learning_rate: Positive = 0.001
    actor_learning_rate: Positive | None = None
    """By default the critic's."""

    def init(self, spaces: Spaces, example: Transition, key: PRNGKeyArray) -> State:
        if spaces.categories:
            raise InputError("fourier-ac needs real observations. For discrete ones, try sarsa.")
        if (features := (self.order + 1) ** spaces.width) > MAX_FEATURES:
            raise InputError(
                f"fourier-ac would need {self.order + 1}**{spaces.width} features, and the limit "
                f"is {MAX_FEATURES:,}. Lower learner.order, or try ppo."
            )
        heads = LinearHeads(jnp.zeros((2 * spaces.actions, features)), spaces.reals)
        return OnlineState(heads, example, jax.random.bits(key))

    def features(self, weights: LinearHeads, obs: Observations) -> Float[Array, "*batch features"]:
        return fourier_features(unit_reals(weights.reals, obs), self.order)

    def act(
        self, state: State, obs: Observations, first: Array, clock: Clock, key: PRNGKeyArray
    ) -> tuple[State, Actions, None]:
        return state, self.draw(state.weights, None, obs[0], key)[1][None], None

    def update(
        self, state: State, batch: Batch, rewards: Rewards, number: Array, clock: Clock
    ) -> tuple[State, Diagnostics]:
        step, heads = batch.flat(), state.weights
        features, next_features = (self.features(heads, x[0]) for x in (step.obs, step.next_obs))
        logits, values = (heads.rows @ features).reshape(2, -1)
        next_logits, next_values = (heads.rows @ next_features).reshape(2, -1)
        chosen = jax.nn.one_hot(step.action[0], len(values))
        drawn = jax.nn.one_hot(jax.random.categorical(state.key(clock), next_logits), len(values))
        value = (chosen * values).sum()
        error = self.target(step, rewards[0], (drawn * next_values).sum()) - value
        rate = self.learning_rate if self.actor_learning_rate is None else self.actor_learning_rate
        actor = rate * value * (chosen - jax.nn.softmax(logits))
        steps = jnp.concatenate([actor, self.learning_rate * error * chosen])
        steps = jax.lax.optimization_barrier(steps * jax.lax.rsqrt(features @ features))
        heads = LinearHeads(heads.rows + steps[:, None] * features[None], heads.reals)
        return state._replace(weights=heads), {"td_error": jnp.abs(error)}

    def scores(self, weights: LinearHeads, obs: Observations) -> Float[Array, "*batch actions"]:
        return jnp.split(jnp.inner(self.features(weights, obs), weights.rows), 2, -1)[0]

    def draw(
        self, weights: LinearHeads, memory: Any, obs: Observations, key: PRNGKeyArray
    ) -> tuple[Any, Actions]:
        return memory, jax.random.categorical(key, self.scores(weights, obs))
