"""What the bonuses that come from networks share: their raw size means nothing."""

from dataclasses import KW_ONLY
from typing import Annotated, Literal, NamedTuple, TypeVar

import jax.numpy as jnp
from jaxtyping import Array, Float, Int
from msgspec import Meta

from outrider.core.bonus import AbstractBonus
from outrider.core.moments import CLIP, MIN_DEVIATION, Moments
from outrider.core.part import static
from outrider.core.transition import Clock
from outrider.core.values import Finite, Fraction, Natural, PositiveInt

State = TypeVar("State")
Scores = Float[Array, " steps"]
Normalisation = Literal["rms", "centred", "uncentred", "returns", "min-max", "none"]


class Tally(NamedTuple):
    steps: Int[Array, ""]
    moments: Moments
    returns: Float[Array, " environments"]
    """Each environment's discounted sum of raw scores, which runs on across episodes."""

    @classmethod
    def empty(cls, environments: int) -> "Tally":
        return cls(jnp.zeros((), jnp.int32), Moments.empty(), jnp.zeros(environments))


class AbstractNormalisedBonus(AbstractBonus[State]):
    """Brings a raw score to about unit size, and clips it to ±5, before `scale` applies."""

    _: KW_ONLY
    scale: Finite = 0.2
    normalise: Normalisation = static("rms")
    """Divide by the running root mean square or deviation ("uncentred"), standardise ("centred"),
    divide by the deviation of discounted sums ("returns"), or map each batch to 0..1. An
    on-policy learner's batch is one tick of its environments."""
    memory: PositiveInt | None = 200
    """About how many of the latest scores the statistics cover; None is all."""
    warmup: Natural = 100
    """Steps that earn nothing while the statistics settle."""
    gamma: Fraction = 0.99
    step_decay: Annotated[float, Meta(ge=0, lt=1)] = 0.0
    """The share of the bonus that is lost at each tick."""

    def weight(self, clock: Clock) -> Float[Array, ""]:
        # In single precision, 1 - step_decay would round a small decay away.
        return super().weight(clock) * jnp.exp(jnp.log1p(-self.step_decay) * clock.tick)

    def tallied(self, tally: Tally, raw: Float[Array, " environments"]) -> Tally:
        returns = self.gamma * tally.returns + raw
        moments = tally.moments.update(
            returns if self.normalise == "returns" else raw,
            jnp.inf if self.memory is None else self.memory,
        )
        return Tally(tally.steps + len(raw), moments, returns)

    def normalised(self, tally: Tally, raw: Scores) -> Scores:
        mean, deviation = tally.moments.mean, tally.moments.deviation
        if self.normalise == "none":
            return raw
        if self.normalise == "min-max":
            return (raw - raw.min()) / jnp.maximum(jnp.ptp(raw), MIN_DEVIATION)
        centre = mean if self.normalise == "centred" else 0
        size = jnp.sqrt(mean**2 + deviation**2) if self.normalise == "rms" else deviation
        return jnp.where(tally.steps > self.warmup, jnp.clip((raw - centre) / size, -CLIP, CLIP), 0)
