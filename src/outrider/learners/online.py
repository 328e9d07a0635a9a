"""What learners share that update on each step and keep none."""

from typing import Any, Generic, NamedTuple, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt32

from outrider.core.learner import AbstractLearner
from outrider.core.random import seed_key
from outrider.core.transition import Batch, Clock, Transition
from outrider.core.values import Fraction

Weights = TypeVar("Weights")


class OnlineState(NamedTuple, Generic[Weights]):
    weights: Weights
    step: Transition
    """The newest."""
    seed: UInt32[Array, ""]
    selector: Any = None

    def key(self, clock: Clock) -> PRNGKeyArray:
        """For the target's next action, which is drawn apart from the one that is then taken."""
        return jax.random.fold_in(seed_key(self.seed), clock.tick)


class AbstractOnlineLearner(AbstractLearner[OnlineState[Weights]]):
    gamma: Fraction = eqx.field(default=0.99, kw_only=True)
    timeouts_terminate: bool = eqx.field(default=False, static=True, kw_only=True)
    """Give a time limit no value beyond it, as Okudo and Yamada's code does."""

    @property
    def on_policy(self) -> bool:
        return True

    @property
    def diagnostics(self) -> tuple[str, ...]:
        return ("td_error",)

    def remember(
        self, state: OnlineState[Weights], step: Transition, clock: Clock
    ) -> OnlineState[Weights]:
        return state._replace(step=step)

    def updates_by(self, ticks: Int[Array, ""]) -> Int[Array, ""]:
        return ticks

    def updates_due(self, clock: Clock) -> tuple[int, int]:
        """One in every tick, which needs no loop."""
        return 0, 1

    def sample(self, state: OnlineState[Weights], clock: Clock, key: PRNGKeyArray) -> Batch:
        return Batch(jax.tree.map(lambda leaf: leaf[:, None], state.step), jnp.ones((1, 1)))

    def weights(self, state: OnlineState[Weights]) -> Weights:
        return state.weights

    def target(self, step: Transition, reward: Array, next_value: Array) -> Float[Array, ""]:
        done = step.terminated | (step.truncated & self.timeouts_terminate)
        return (reward + jnp.where(done, 0, self.gamma * next_value)).reshape(())
