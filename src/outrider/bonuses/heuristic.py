"""A hand-made reward for Mountain Car."""

from typing import final

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from outrider.core.bonus import AbstractBonus
from outrider.core.errors import InputError
from outrider.core.spaces import Spaces
from outrider.core.transition import Transition
from outrider.core.values import Fraction, NonNegative

VALLEY = -0.5
MAX_SPEED = 0.07


@final
class Heuristic(AbstractBonus[None]):
    """Pay Mountain Car `|p + 0.5| + |v| / 0.14` for being far from the valley and for speed.

    Saydaliev and Ould Bay (2024). It is not potential-based, so it can change the best policy.
    """

    fade: Fraction = eqx.field(default=0.0, kw_only=True)
    position: NonNegative = 1.0
    velocity: NonNegative = 1.0

    def init(self, spaces: Spaces, environments: int, key: PRNGKeyArray) -> None:
        if [axis.label for axis in spaces.axes] != ["position", "velocity"]:
            raise InputError("heuristic is a formula for MountainCar-v0 alone. Try count or rnd.")

    def reward(self, state: None, steps: Transition) -> Float[Array, " steps"]:
        distance, speed = jnp.abs(steps.next_obs[:, 0] - VALLEY), jnp.abs(steps.next_obs[:, 1])
        return self.position * distance + self.velocity * speed / (2 * MAX_SPEED)
