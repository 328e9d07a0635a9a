"""The interface of potential-based shaping."""

import abc
from typing import Literal, TypeVar

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float

from outrider.core.bonus import AbstractBonus
from outrider.core.part import attached
from outrider.core.transition import Transition
from outrider.core.values import Fraction

State = TypeVar("State")
Potentials = tuple[Float[Array, " steps"], Float[Array, " steps"]]
"""Before and after each step."""


class AbstractShaper(AbstractBonus[State]):
    """A bonus of the form `gamma * potential(s') - potential(s)`, with the learner's `gamma`.

    It leaves the best policy as it is (Ng, Harada and Russell, 1999), provided that the potential
    is zero at termination (Grześ, 2017).
    """

    fade: Fraction = eqx.field(default=0.0, kw_only=True)
    version: Literal["invariant", "2020", "2022"] = eqx.field(
        default="invariant", static=True, kw_only=True
    )
    """A year selects Okudo and Yamada's code, which keeps the potential at termination."""
    gamma: float = attached(kw_only=True)
    replayed: bool = attached(kw_only=True)
    """Whether the learner trains on old steps, by `reward`, and not on new ones, by `paid`."""

    @abc.abstractmethod
    def potentials(self, state: State, steps: Transition) -> Potentials:
        """The potentials around stored steps, as they stand now."""

    def reward(self, state: State, steps: Transition) -> Float[Array, " steps"]:
        return self.difference(self.potentials(state, steps), steps)

    def difference(self, potentials: Potentials, steps: Transition) -> Float[Array, " steps"]:
        before, after = potentials
        if self.version == "invariant":
            after = jnp.where(steps.terminated, 0, after)
        return self.gamma * after - before
