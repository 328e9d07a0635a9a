"""Random network distillation."""

from typing import Any, Literal, NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from outrider.core.bonus import AbstractBonus
from outrider.core.moments import Moments
from outrider.core.networks import Network
from outrider.core.part import static
from outrider.core.random import stream
from outrider.core.replay import Replay
from outrider.core.spaces import Spaces
from outrider.core.steps import gradient_step, optimiser_state
from outrider.core.transition import Batch, Clock, Observations, Transition
from outrider.core.values import Finite, Fraction, Natural, Positive, PositiveInt, Widths

CLIP = 5.0


class RNDState(NamedTuple):
    target: Network
    predictor: Network
    optimiser: optax.OptState
    steps: Int[Array, ""]
    window: Replay | None
    inputs: Moments
    errors: Moments
    returns: Float[Array, " environments"]
    """Each environment's discounted sum of errors, which runs on across episodes."""


@final
class RND(AbstractBonus[RNDState]):
    """Pay `clip((e - mean) / deviation, ±5)`, where `e` is the error of a trained network in
    imitating a fixed random one at the next observation.

    Burda et al. (2019), arXiv:1810.12894, in the form of Saydaliev and Ould Bay (2024). Real
    inputs are standardised and clipped to ±5; categories are left alone. We depart from both in
    `memory`: under statistics of all errors, the large early ones flatten every later bonus.
    """

    scale: Finite = eqx.field(default=0.2, kw_only=True)
    hidden: Widths = static((64, 64))
    outputs: PositiveInt = static(16)
    learning_rate: Positive = 1e-3
    warmup: Natural = 100
    """Steps that earn nothing while the statistics settle."""
    normalise: Literal["centred", "uncentred", "returns"] = static("centred")
    """The last two leave the mean in; "returns" divides by the deviation of discounted sums."""
    gamma: Fraction = 0.99
    memory: PositiveInt | None = 200
    """About how many of the latest errors the statistics cover; None is all."""
    frozen_statistics: bool = static(False)
    """Keep the error statistics as they stand after the warm-up."""
    window: PositiveInt | None = static(None)
    """Standardise inputs by this many of the latest observations; None is all."""
    trained: bool = static(True)
    recompute: bool = static(True)
    """Score a step when it is sampled, not once when it happens."""

    def init(self, spaces: Spaces, environments: int, key: PRNGKeyArray) -> RNDState:
        target, predictor = (
            Network(spaces, self.hidden, self.outputs, stream(key, name), scale_inputs=False)
            for name in ("target", "predictor")
        )
        reals = jnp.zeros((environments, len(spaces.reals)))
        return RNDState(
            target,
            predictor,
            optimiser_state(optax.adam(self.learning_rate), predictor),
            steps=jnp.zeros((), jnp.int32),
            window=Replay(reals, self.window) if self.window and spaces.reals else None,
            inputs=Moments.empty((len(spaces.reals),)),
            errors=Moments.empty(),
            returns=jnp.zeros(environments),
        )

    def errors(self, predictor: Network, state: RNDState, obs: Observations) -> Array:
        count = len(state.inputs.mean)
        reals = (obs[:, :count] - state.inputs.mean[None]) / state.inputs.deviation[None]
        inputs = jnp.concatenate([jnp.clip(reals, -CLIP, CLIP), obs[:, count:]], -1)
        return jnp.sum((predictor(inputs) - state.target(inputs)) ** 2, -1)

    def record(self, state: RNDState, step: Transition) -> Any:
        return None if self.recompute else self._score(state, step)

    def reward(self, state: RNDState, steps: Transition) -> Float[Array, " steps"]:
        return self._score(state, steps) if self.recompute else steps.record

    def observe(
        self, state: RNDState, step: Transition, clock: Clock, key: PRNGKeyArray
    ) -> RNDState:
        reals = step.next_obs[:, : len(state.inputs.mean)]
        if state.window is None or self.window is None:
            state = state._replace(inputs=state.inputs.update(reals))
        else:
            window = state.window.write(clock.tick, reals)
            latest = window.latest(clock.tick, self.window)
            state = state._replace(
                window=window, inputs=Moments.empty(reals.shape[1:]).update(latest)
            )
        errors = self.errors(state.predictor, state, step.next_obs)
        returns = self.gamma * state.returns + errors
        moments = state.errors.update(
            returns if self.normalise == "returns" else errors,
            jnp.inf if self.memory is None else self.memory,
        )
        if self.frozen_statistics:
            warm = state.steps >= self.warmup
            moments = jax.tree.map(
                lambda old, new: jnp.where(warm, old, new), state.errors, moments
            )
        return state._replace(steps=state.steps + len(reals), errors=moments, returns=returns)

    def learn(self, state: RNDState, batch: Batch, key: PRNGKeyArray) -> RNDState:
        if not self.trained:
            return state
        obs, weight = batch.flat().next_obs, batch.weight.ravel()
        predictor, optimiser, _ = gradient_step(
            optax.adam(self.learning_rate),
            lambda predictor: jnp.average(self.errors(predictor, state, obs), weights=weight),
            state.predictor,
            state.optimiser,
        )
        return state._replace(predictor=predictor, optimiser=optimiser)

    def _score(self, state: RNDState, steps: Transition) -> Float[Array, " steps"]:
        errors = self.errors(state.predictor, state, steps.next_obs)
        centre = state.errors.mean if self.normalise == "centred" else 0
        scores = jnp.clip((errors - centre) / state.errors.deviation, -CLIP, CLIP)
        return jnp.where(state.steps > self.warmup, scores, 0)
