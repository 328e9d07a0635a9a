"""The interface of a rule that turns action values into exploring actions."""

import abc
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from outrider.core.errors import InputError
from outrider.core.learner import AbstractLearner, AbstractModifier, Actions
from outrider.core.part import attached, filled
from outrider.core.spaces import Spaces
from outrider.core.transition import Clock, Observations, Transition

State = TypeVar("State")


class Choice(NamedTuple):
    """What a selector chooses from."""

    values: Float[Array, "environments heads actions"]
    obs: Observations
    first: Array


class Ensemble(NamedTuple):
    """Several value heads, each with a fixed random prior and its own share of the steps."""

    heads: int
    prior_scale: float
    share: float


class AbstractSelector(AbstractModifier, Generic[State]):
    """Explores on behalf of a learner of action values."""

    @property
    def ensemble(self) -> Ensemble | None:
        """The heads that this selector needs, if one is not enough."""
        return None

    def init(self, spaces: Spaces, environments: int) -> State | Any:
        """Return the state before any experience."""
        return None

    @abc.abstractmethod
    def select(
        self, state: State, choice: Choice, clock: Clock, key: PRNGKeyArray
    ) -> tuple[State, Actions]:
        """Choose an action in each environment."""

    def observe(self, state: State, step: Transition) -> State:
        """Take in each environment's new step."""
        return state

    def backup(
        self, values: Float[Array, "*batch actions"], chooser: Array | None = None
    ) -> Float[Array, "*batch"]:
        """A state's worth: its best value, or the value of the action that `chooser` ranks top."""
        if chooser is None:
            return values.max(-1)
        return jnp.take_along_axis(values, chooser.argmax(-1, keepdims=True), -1)[..., 0]

    def attach(self, learner: AbstractLearner) -> AbstractLearner:
        if not isinstance(learner, AbstractValueLearner):
            raise InputError(f"{self.name} chooses by action values, and {learner.name} has none.")
        if learner.selector is not None:
            raise InputError(
                f"{learner.selector.name} and {self.name} both choose the action; keep one."
            )
        return filled(learner, "selector", self)


class AbstractValueLearner(AbstractLearner[State]):
    """A learner of action values, which leaves exploring to a selector."""

    needs_selector: ClassVar[bool] = True
    """False if it has a way of its own to explore, for when no selector is added."""

    selector: AbstractSelector = attached()
