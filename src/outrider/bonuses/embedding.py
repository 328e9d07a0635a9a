"""An embedding learned from the task's dynamics, as ICM, RIDE and E3B use it."""

import abc
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from outrider.bonuses.normalised import Scores, Tally
from outrider.bonuses.trained import AbstractTrainedBonus
from outrider.core.layers import HIDDEN_GAIN
from outrider.core.networks import Network
from outrider.core.part import static
from outrider.core.policies import taken
from outrider.core.random import stream
from outrider.core.spaces import Category, Spaces
from outrider.core.transition import Batch, Clock, Transition
from outrider.core.values import NonNegative, Positive, PositiveInt, Widths

Features = Float[Array, "steps features"]


class Models(NamedTuple):
    encoder: Network
    forward: Network | None
    """From an embedding and an action to the next embedding."""
    inverse: Network
    """From two embeddings to the logits of the action between them."""

    def embed(self, steps: Transition) -> tuple[Features, Features]:
        before, after = self.encoder(jnp.stack([steps.obs, steps.next_obs]))
        return before, after

    def forward_errors(self, steps: Transition, before: Features, after: Features) -> Scores:
        assert self.forward is not None
        guess = self.forward(jnp.column_stack([before, steps.action]))
        return jnp.sum((guess - after) ** 2, -1) / 2

    def inverse_errors(self, steps: Transition, before: Features, after: Features) -> Scores:
        return -taken(jax.nn.log_softmax(self.inverse(jnp.hstack([before, after]))), steps.action)


class EmbeddingState(NamedTuple):
    models: Models
    optimiser: optax.OptState
    tally: Tally
    episode: Any
    """What each environment remembers of its episode."""


class AbstractEmbeddingBonus(AbstractTrainedBonus[EmbeddingState]):
    """Trains on `forward_weight * |f(phi(s), a) - phi(s')|**2 / 2 - inverse_weight * log g(a)`."""

    max_norm: Positive | None = eqx.field(default=40.0, kw_only=True)
    hidden: Widths = static((64, 64))
    features: PositiveInt = static(16)
    model_hidden: Widths = static((64,))
    forward_weight: NonNegative | None = 1.0
    """None leaves the forward model out."""
    inverse_weight: NonNegative = 1.0

    @abc.abstractmethod
    def raw(self, models: Models, steps: Transition) -> Scores:
        """The bonus before it is normalised."""

    def blank_episode(self, spaces: Spaces, environments: int) -> Any:
        return None

    def remembered(self, state: EmbeddingState, step: Transition) -> tuple[Any, Any]:
        """The episodes' memory with each new step in it, and the record for that step."""
        return None, None

    def init(self, spaces: Spaces, environments: int, key: PRNGKeyArray) -> EmbeddingState:
        def model(name: str, inputs: Spaces, outputs: int) -> Network:
            own = stream(key, name)
            return Network(inputs, self.model_hidden, outputs, own, False, last_gain=HIDDEN_GAIN)

        acting = Spaces(0, Spaces.of_reals(self.features).reals, (Category("a", spaces.actions),))
        models = Models(
            Network(spaces, self.hidden, self.features, key, last_gain=HIDDEN_GAIN),
            None if self.forward_weight is None else model("forward", acting, self.features),
            model("inverse", Spaces.of_reals(2 * self.features), spaces.actions),
        )
        episode = self.blank_episode(spaces, environments)
        return EmbeddingState(models, self.optimiser(models), Tally.empty(environments), episode)

    def record(self, state: EmbeddingState, step: Transition) -> Any:
        return self.remembered(state, step)[1]

    def reward(self, state: EmbeddingState, steps: Transition) -> Scores:
        return self.normalised(state.tally, self.raw(state.models, steps))

    def observe(
        self, state: EmbeddingState, step: Transition, clock: Clock, key: PRNGKeyArray
    ) -> EmbeddingState:
        tally = self.tallied(state.tally, self.raw(state.models, step))
        return state._replace(tally=tally, episode=self.remembered(state, step)[0])

    def learn(self, state: EmbeddingState, batch: Batch, key: PRNGKeyArray) -> EmbeddingState:
        models, optimiser = self.stepped(self.losses, state.models, state.optimiser, batch, key)
        return state._replace(models=models, optimiser=optimiser)

    def losses(self, models: Models, steps: Transition) -> Scores:
        embeddings = models.embed(steps)
        losses = self.inverse_weight * models.inverse_errors(steps, *embeddings)
        if self.forward_weight is None:
            return losses
        return losses + self.forward_weight * models.forward_errors(steps, *embeddings)
