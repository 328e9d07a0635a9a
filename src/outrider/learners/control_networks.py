"""Deterministic actors, and critics of continuous actions."""

from typing import Literal, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from msgspec.structs import replace

from outrider.core.goal import Goal, distance
from outrider.core.moments import Moments
from outrider.core.networks import Network
from outrider.core.spaces import Spaces
from outrider.core.transition import Observations

Controls = Float[Array, "*batch controls"]
GoalInput = Literal["offset", "absolute", "offset-for-actor"]

CLIP = 5.0


class Reader(eqx.Module):
    """Turns observations, with actions for a critic, into a network's inputs."""

    moments: Moments | None
    unit: Float[Array, ""]
    """The length of an offset to the goal that reads as one."""
    sight: Float[Array, ""] | None
    """Longer offsets are cut to this length."""
    spaces: Spaces = eqx.field(static=True)
    blind: bool = eqx.field(static=True)
    goal_input: GoalInput = eqx.field(static=True)

    def __call__(self, obs: Observations, action: Controls | None = None) -> Array:
        count, goal = len(self.spaces.reals), self.spaces.goal
        own = obs if self.moments is None else self.moments.standardised(obs, CLIP)
        pieces = [own[..., :count]] if goal is None else self._with_goal(goal, obs, own, action)
        acted = [] if action is None else [action]
        return jnp.concatenate([*pieces, *acted, obs[..., count:]], -1)

    def inputs(self, controls: int) -> Spaces:
        """Spaces for a network of these inputs, with an action of `controls` entries."""
        blank = self(jnp.zeros((1, self.spaces.width)), jnp.zeros((1, controls)))
        reals = Spaces.of_reals(blank.shape[-1] - len(self.spaces.categories))
        images = () if self.spaces.goal else self.spaces.images
        return replace(reals, categories=self.spaces.categories, images=images)

    def having_seen(self, obs: Observations) -> "Reader":
        if self.moments is None:
            return self
        moments = self.moments.update(obs[:, : len(self.spaces.reals)])
        return eqx.tree_at(lambda reader: reader.moments, self, moments)

    def _with_goal(self, goal: Goal, obs: Array, own: Array, action: Array | None) -> list[Array]:
        entries = np.arange(len(self.spaces.reals))
        kept = np.setdiff1d(
            entries, [*goal.achieved(entries), *goal.desired(entries), *goal.copies]
        )
        runs = np.split(kept, np.flatnonzero(np.diff(kept) > 1) + 1)
        pieces = [own[..., run[0] : run[-1] + 1] for run in runs if len(run)]
        here, there = goal.achieved(obs), goal.desired(obs)
        scaled = (lambda x: x) if self.moments is None else (lambda x: 2 * goal.unit(x))
        if not self.blind:
            pieces.append(scaled(here))
        for_critic = self.goal_input == "offset-for-actor" and action is not None
        if self.goal_input == "absolute" or for_critic:
            return [*pieces, scaled(there)]
        offset = (there - here) / self.unit
        if self.sight is not None:
            offset *= self.sight / jnp.maximum(distance(there, here), self.sight)[..., None]
        return [*pieces, offset]


class Controller(NamedTuple):
    reader: Reader
    actor: Network

    def __call__(self, obs: Observations) -> Controls:
        return jnp.tanh(self.actor(self.reader(obs)))


class Critics(NamedTuple):
    reader: Reader
    networks: tuple[Network, ...]

    def __call__(self, obs: Observations, action: Controls) -> Float[Array, " critics *batch"]:
        inputs = self.reader(obs, action)
        return jnp.stack([network(inputs)[..., 0] for network in self.networks])


def value_of_steps(steps: Array, gamma: float) -> Array:
    """The return of paying 1 in each of that many steps."""
    return jnp.expm1(steps * jnp.log(gamma)) / (1 - gamma)
