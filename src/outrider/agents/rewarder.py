"""Several bonuses and shapers as one reward, for Outrider's learners and other libraries'."""

import functools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray
from msgspec.structs import replace

from outrider.bonuses import E3B, RND, Product
from outrider.core.bonus import AbstractBonus
from outrider.core.errors import InputError
from outrider.core.part import Part, filled
from outrider.core.random import stream
from outrider.core.shaper import AbstractShaper
from outrider.core.spaces import Spaces
from outrider.core.transition import Batch, Clock, Transition

States = dict[str, Any]
"""Each bonus's state, by its name."""


class Rewarder(NamedTuple):
    """A step's `record` is a dictionary here, with each bonus's own under its name."""

    bonuses: tuple[AbstractBonus, ...]
    product: Product | None

    @classmethod
    def of(cls, parts: Sequence[Part], replayed: bool) -> "Rewarder":
        """The bonuses among `parts`, for a learner that trains on old steps or else on new ones."""
        bonuses = [part for part in parts if isinstance(part, AbstractBonus)]
        product = next((part for part in parts if isinstance(part, Product)), None)
        factors = [part for part in bonuses if not isinstance(part, AbstractShaper)]
        if product and not factors:
            bonuses = [E3B(), RND(), *bonuses]
        if product and len(factors) == 1:
            raise InputError("product multiplies two bonuses or more, as in 'ppo+e3b+rnd+product'.")
        return cls(tuple(bonuses), product)._telling_shapers("replayed", replayed)

    def discounting(self, gamma: Array | float) -> "Rewarder":
        """With the learner's discount, which shapers need in order to observe and score."""
        return self._telling_shapers("gamma", gamma)

    def init(self, spaces: Spaces, environments: int, key: PRNGKeyArray) -> States:
        choices = replace(spaces, controls=0)
        return {x.name: x.init(choices, environments, stream(key, x.name)) for x in self.bonuses}

    def records(self, states: States, step: Transition) -> dict[str, Any]:
        """What to store with each environment's new step, before it is observed."""
        bare = step._replace(record=None).discrete()
        return {x.name: x.record(states[x.name], bare) for x in self.bonuses}

    def observe(self, states: States, step: Transition, clock: Clock, key: PRNGKeyArray) -> States:
        return {
            x.name: x.observe(states[x.name], _for(x, step), clock, stream(key, x.name))
            for x in self.bonuses
        }

    def learn(self, states: States, batch: Batch, key: PRNGKeyArray) -> States:
        return {
            x.name: x.learn(
                states[x.name], batch._replace(steps=_for(x, batch.steps)), stream(key, x.name)
            )
            for x in self.bonuses
        }

    def task_share(self, reward: Float[Array, "*batch"]) -> Float[Array, "*batch"]:
        """The task's reward as the bonuses weigh it."""
        return functools.reduce(operator.mul, (x.task_weight for x in self.bonuses), reward)

    def bonus(
        self, states: States, steps: Transition, clock: Clock, newest: bool = False
    ) -> Float[Array, " steps"]:
        """What the bonuses add: to stored steps, or to the `newest` just after it was observed."""
        terms, factors = [], []
        for bonus in self.bonuses:
            score = bonus.paid if newest else bonus.reward
            term = bonus.weight(clock) * score(states[bonus.name], _for(bonus, steps))
            multiplied = self.product and not isinstance(bonus, AbstractShaper)
            (factors if multiplied else terms).append(term)
        if factors:
            terms.append(functools.reduce(operator.mul, factors))
        return sum(terms, jnp.zeros_like(steps.reward))

    def _telling_shapers(self, field: str, value: Any) -> "Rewarder":
        told = (
            filled(x, field, value) if isinstance(x, AbstractShaper) else x for x in self.bonuses
        )
        return self._replace(bonuses=tuple(told))


def _for(part: Part, steps: Transition) -> Transition:
    return steps._replace(record=steps.record.get(part.name)).discrete()
