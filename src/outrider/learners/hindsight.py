"""Replay that knows where episodes end, so that a step can look ahead to what followed it."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from outrider.core.random import indices
from outrider.core.replay import Replay
from outrider.core.transition import Batch, Transition
from outrider.graph.graph import at, put

_EPISODE = "episode's slot"


def additions(steps: Transition) -> list[str]:
    """The bonuses and shapers of the agent whose steps these are."""
    return [name for name in steps.record if name not in ("learner", _EPISODE)]


class Places(NamedTuple):
    """Where stored steps are."""

    ticks: Int[Array, "*batch"]
    environments: Int[Array, "*batch"]


class Episodes(eqx.Module):
    replay: Replay
    last: Int[Array, "slots environments"]
    """The latest tick of each episode. The ring holds no more episodes than ticks."""
    slot: Int[Array, " environments"]

    @classmethod
    def empty(cls, example: Transition, ticks: int) -> "Episodes":
        slot = jnp.zeros(len(example.first), int)
        example = example._replace(record=example.record | {_EPISODE: slot})
        return cls(Replay(example, ticks), jnp.zeros((ticks + 1, len(slot)), int), slot)

    def write(self, tick: Array, step: Transition) -> "Episodes":
        slot = (self.slot + step.first) % len(self.last)
        replay = self.replay.write(tick, step._replace(record=step.record | {_EPISODE: slot}))
        return Episodes(replay, put(self.last, (slot, jnp.arange(len(slot))), tick), slot)

    def oldest(self, tick: Array) -> Int[Array, ""]:
        return jnp.maximum(tick + 1 - len(self.replay.rows), 0)

    def draw(self, tick: Array, count: int, key: PRNGKeyArray) -> Places:
        stored = (tick + 1 - self.oldest(tick)) * len(self.slot)
        age, environments = jnp.divmod(indices(key, (count,), stored), len(self.slot))
        return Places(tick - age, environments)

    def read(self, places: Places) -> Transition:
        return self.replay.read(*jnp.broadcast_arrays(*places))

    def runs(self, tick: Array, places: Places, length: int) -> Batch:
        ages, environments = tick - places.ticks[:, None], places.environments[:, None]
        return self.replay.runs(tick, ages, environments, length)

    def ends(self, places: Places) -> tuple[Int[Array, " rows"], Bool[Array, " rows"]]:
        """The latest tick of each step's episode, and whether that episode is over."""
        slot = self.read(places).record[_EPISODE]
        return at(self.last, slot, places.environments), slot != at(self.slot, places.environments)

    def later(self, places: Places, window: Array | int, key: PRNGKeyArray) -> Transition:
        """For each step, itself or one of the `window - 1` after it in its episode, uniformly."""
        choices = jnp.minimum(self.ends(places)[0] + 1 - places.ticks, window)
        offsets = jax.random.bits(key, choices.shape) % jnp.maximum(choices, 1).astype(jnp.uint32)
        return self.read(places._replace(ticks=places.ticks + offsets.astype(int)))
