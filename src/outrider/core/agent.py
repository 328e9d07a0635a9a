"""The interface between the loop and whatever learns in it."""

import abc
from typing import Any, Generic, Self, TypeVar

import equinox as eqx
from jaxtyping import Array, Float, PRNGKeyArray

from outrider.core.learner import AbstractLearner, Actions, Diagnostics
from outrider.core.part import Part
from outrider.core.spaces import Spaces
from outrider.core.transition import Clock, Observations, Transition

State = TypeVar("State")


class AbstractAgent(eqx.Module, Generic[State]):
    """A composition of parts, written for one seed."""

    @property
    @abc.abstractmethod
    def parts(self) -> dict[str, Part]:
        """The parts, by the first word of their settings' paths."""

    @property
    @abc.abstractmethod
    def exploiter(self) -> AbstractLearner:
        """The learner whose greedy policy is evaluated and saved."""

    @property
    def words(self) -> tuple[str, ...]:
        """The method's name, word by word: the learner's, then the additions'."""
        return tuple(part.name for part in self.parts.values() if part.name != "epsilon")

    @property
    def diagnostics(self) -> tuple[str, ...]:
        """The names of the numbers that `learn` sums."""
        return self.exploiter.diagnostics

    @abc.abstractmethod
    def configured(self, settings: dict[str, Any]) -> Self:
        """Return a copy with those of `settings` applied that belong to its parts."""

    @abc.abstractmethod
    def init(self, spaces: Spaces, key: PRNGKeyArray) -> State:
        """Return the state before any experience."""

    @abc.abstractmethod
    def act(
        self, state: State, obs: Observations, first: Array, clock: Clock, key: PRNGKeyArray
    ) -> tuple[State, Actions, Any]:
        """Choose actions for training, and a record that comes back with the step."""

    @abc.abstractmethod
    def observe(
        self, state: State, step: Transition, clock: Clock, key: PRNGKeyArray
    ) -> tuple[State, Float[Array, " environments"]]:
        """Take in each environment's new step, and return the bonus that it is worth now."""

    @abc.abstractmethod
    def learn(self, state: State, clock: Clock, key: PRNGKeyArray) -> tuple[State, Diagnostics]:
        """Make the updates that are due. Return their count, "updates", and summed diagnostics."""

    @abc.abstractmethod
    def gauges(self, state: State) -> Diagnostics:
        """Numbers to log at the end of every episode."""

    @abc.abstractmethod
    def weights(self, state: State) -> Any:
        """What `exploiter` needs in order to act."""

    def maps(self, state: State, since: int, ticks: int) -> dict[str, dict[str, Any]]:
        """Tables of what its learner has mapped since tick `since`, by name."""
        return {}

    def settings(self) -> dict[str, Any]:
        """Every setting of every part, by its path."""
        return {
            f"{name}.{path}": value
            for name, part in self.parts.items()
            for path, value in part.settings().items()
        }
