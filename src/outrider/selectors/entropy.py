"""Entropy-regularised selection."""

from typing import final

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from outrider.core.learner import Actions
from outrider.core.selector import AbstractSelector, Choice
from outrider.core.transition import Clock
from outrider.core.values import Positive


@final
class Entropy(AbstractSelector[None]):
    """Soft Q-learning: sample `softmax(Q / T)` and bootstrap from `T * logsumexp(Q / T)`.

    After Haarnoja et al. (2017), arXiv:1702.08165, for discrete actions.
    """

    temperature: Positive = 0.1

    def select(
        self, state: None, choice: Choice, clock: Clock, key: PRNGKeyArray
    ) -> tuple[None, Actions]:
        return state, jax.random.categorical(key, choice.values[:, 0] / self.temperature)

    def backup(
        self, values: Float[Array, "*batch actions"], chooser: Array | None = None
    ) -> Float[Array, "*batch"]:
        """The soft policy's expected value plus `T` times its entropy."""
        log_policy = jax.nn.log_softmax((values if chooser is None else chooser) / self.temperature)
        return (jnp.exp(log_policy) * (values - self.temperature * log_policy)).sum(-1)
