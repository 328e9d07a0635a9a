"""A network that imitates a fixed random one, as RND and NovelD use it."""

from typing import NamedTuple

import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from outrider.bonuses.normalised import Scores, Tally
from outrider.bonuses.trained import AbstractTrainedBonus, State
from outrider.core.layers import HIDDEN_GAIN
from outrider.core.moments import Moments
from outrider.core.networks import Network
from outrider.core.part import static
from outrider.core.random import stream
from outrider.core.replay import Replay
from outrider.core.spaces import Spaces
from outrider.core.transition import Observations
from outrider.core.values import PositiveInt, Widths


class Distillation(NamedTuple):
    target: Network
    predictor: Network
    optimiser: optax.OptState
    steps: Int[Array, ""]
    window: Replay | None
    inputs: Moments
    errors: Moments
    returns: Float[Array, " environments"]

    @property
    def tally(self) -> Tally:
        return Tally(self.steps, self.errors, self.returns)

    def with_tally(self, tally: Tally) -> "Distillation":
        return self._replace(steps=tally.steps, errors=tally.moments, returns=tally.returns)


class AbstractDistillingBonus(AbstractTrainedBonus[State]):
    """Real inputs are standardised and clipped to ±5; categories are left alone."""

    hidden: Widths = static((64, 64))
    outputs: PositiveInt = static(16)
    orthogonal: bool = static(False)
    window: PositiveInt | None = static(None)
    """Standardise inputs by this many of the latest observations; None is all."""

    def untrained(self, spaces: Spaces, environments: int, key: PRNGKeyArray) -> Distillation:
        gain = HIDDEN_GAIN if self.orthogonal else None
        target, predictor = (
            Network(spaces, self.hidden, self.outputs, stream(key, name), False, last_gain=gain)
            for name in ("target", "predictor")
        )
        reals = jnp.zeros((environments, len(spaces.reals)))
        window = Replay(reals, self.window) if self.window and spaces.reals else None
        steps, errors, returns = Tally.empty(environments)
        inputs, optimiser = Moments.empty((len(spaces.reals),)), self.optimiser(predictor)
        return Distillation(target, predictor, optimiser, steps, window, inputs, errors, returns)

    def errors(self, predictor: Network, state: Distillation, obs: Observations) -> Scores:
        """The squared distance between the two networks' outputs."""
        inputs = state.inputs.standardised(obs)
        return jnp.sum((predictor(inputs) - state.target(inputs)) ** 2, -1)

    def with_inputs(self, state: Distillation, obs: Observations, tick: Array) -> Distillation:
        reals = obs[:, : len(state.inputs.mean)]
        if state.window is None or self.window is None:
            return state._replace(inputs=state.inputs.update(reals))
        window = state.window.write(tick, reals)
        inputs = Moments.empty(reals.shape[1:]).update(window.latest(tick, self.window))
        return state._replace(window=window, inputs=inputs)
