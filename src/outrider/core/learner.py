"""The interfaces of learners, and of the additions that change how one works."""

import abc
from collections.abc import Callable
from typing import Any, ClassVar, Generic, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from outrider.core.part import Part
from outrider.core.random import best, indices, stream
from outrider.core.spaces import Spaces
from outrider.core.transition import Batch, Clock, Observations, Transition

State = TypeVar("State")
Rewards = Float[Array, "rows columns"]
Actions = Int[Array, " environments"]
Diagnostics = dict[str, Float[Array, ""]]

SAMPLED_EPSILON = 0.05
PAID = "bonus paid"


class AbstractLearner(Part, Generic[State]):
    """Acts, remembers, and improves on batches whose rewards the agent supplies.

    A stored step's `record` is a dictionary, with the learner's own under "learner".
    """

    discrete: ClassVar[bool] = True
    """Whether it can act by choices."""
    continuous: ClassVar[bool] = False
    """Whether it can act by vectors of controls."""

    @property
    def copies(self) -> int:
        """How many copies of the environment one seed steps together."""
        return 1

    @property
    def on_policy(self) -> bool:
        """Whether it learns from its latest steps alone. Their records then hold `PAID` too."""
        return False

    @property
    def diagnostics(self) -> tuple[str, ...]:
        """The names of the numbers that `update` returns."""
        return ("loss",)

    @abc.abstractmethod
    def init(self, spaces: Spaces, example: Transition, key: PRNGKeyArray) -> State:
        """Return the state before any experience, with room for steps like `example`."""

    def admit(self, bonus: Part, recorded: bool) -> None:
        """Raise `InputError` if it cannot learn from this bonus, which may store records."""

    def discount(self, state: State) -> Array | float:
        """The discount of its returns, which shaping must match."""
        return getattr(self, "gamma", 1.0)

    def blank_record(self) -> Any:
        """A record in the shape that `act` returns."""
        return None

    @abc.abstractmethod
    def act(
        self, state: State, obs: Observations, first: Array, clock: Clock, key: PRNGKeyArray
    ) -> tuple[State, Actions, Any]:
        """Choose actions for training, and a record to store with them."""

    @abc.abstractmethod
    def remember(self, state: State, step: Transition, clock: Clock) -> State:
        """Take in each environment's new step."""

    @abc.abstractmethod
    def updates_by(self, ticks: Int[Array, ""]) -> Int[Array, ""]:
        """How many updates are due in all once `ticks` ticks have passed."""

    def updates_due(self, clock: Clock) -> tuple[Any, Any]:
        """The number of this tick's first update, and of the next tick's."""
        return self.updates_by(clock.tick), self.updates_by(clock.tick + 1)

    @abc.abstractmethod
    def sample(self, state: State, clock: Clock, key: PRNGKeyArray) -> Batch:
        """Draw the steps for one update."""

    @abc.abstractmethod
    def update(
        self, state: State, batch: Batch, rewards: Rewards, number: Array, clock: Clock
    ) -> tuple[State, Diagnostics]:
        """Make update `number`, with `rewards` in place of the batch's own."""

    @abc.abstractmethod
    def weights(self, state: State) -> Any:
        """The part of the state that the finished policy needs."""

    @abc.abstractmethod
    def scores(self, weights: Any, obs: Observations) -> Float[Array, "*batch actions"]:
        """Action values or logits. Their softmax is the learner's action distribution."""

    def greedy(self, weights: Any, scores: Float[Array, "*batch actions"]) -> Array:
        """The action that `exploit` takes, but with ties going to the first."""
        return scores.argmax(-1)

    def gauges(self, state: State) -> Diagnostics:
        """Numbers to log at the end of every episode."""
        return {}

    def maps(self, state: State, since: int, ticks: int) -> dict[str, dict[str, Any]]:
        """Tables of what it has mapped, by name, from a state on the host."""
        return {}

    def blank_memory(self, environments: int) -> Any:
        """What `exploit` remembers at the start of an episode."""
        return None

    def first_memory(self, weights: Any, environments: int) -> Any:
        """The same, for a learner whose memory takes its shape from the weights."""
        return self.blank_memory(environments)

    def exploit(
        self, weights: Any, memory: Any, obs: Observations, key: PRNGKeyArray
    ) -> tuple[Any, Actions]:
        """Act greedily."""
        return memory, best(key, self.scores(weights, obs))

    def draw(
        self, weights: Any, memory: Any, obs: Observations, key: PRNGKeyArray
    ) -> tuple[Any, Actions]:
        """Act by sampling: unless the learner has a stochastic policy, at random one time in 20."""
        scores = self.scores(weights, obs)
        memory, actions = self.exploit(weights, memory, obs, key)
        return memory, dithered(key, actions, scores.shape[-1])


def dithered(key: PRNGKeyArray, actions: Actions, count: int) -> Actions:
    random = jax.random.uniform(stream(key, "epsilon"), actions.shape) < SAMPLED_EPSILON
    return jnp.where(random, indices(stream(key, "any"), actions.shape, count), actions)


class AbstractGradientLearner(AbstractLearner[State]):
    """A learner whose loss other parts can weight, extend and differentiate."""

    @abc.abstractmethod
    def parameters(self, state: State) -> Any:
        """What gradient steps change."""

    @abc.abstractmethod
    def logits(self, parameters: Any, state: State, obs: Observations) -> Array:
        """`scores`, as a function of the parameters."""

    @abc.abstractmethod
    def losses(
        self, parameters: Any, state: State, batch: Batch, rewards: Rewards
    ) -> Float[Array, " rows"]:
        """Each row's loss."""

    @abc.abstractmethod
    def descend(
        self, state: State, loss: Callable[[Any], Array], clock: Clock
    ) -> tuple[State, Array]:
        """Take one optimiser step on any function of the parameters, and return its value."""

    @abc.abstractmethod
    def step_size(self, clock: Clock) -> Array | float:
        """The optimiser's learning rate."""

    @abc.abstractmethod
    def recent(self, state: State, clock: Clock, count: int) -> Transition:
        """The latest `count` steps."""

    def update(
        self, state: State, batch: Batch, rewards: Rewards, number: Array, clock: Clock
    ) -> tuple[State, Diagnostics]:
        state, loss = self.descend(
            state, lambda parameters: self.losses(parameters, state, batch, rewards).mean(), clock
        )
        return state, {"loss": loss}


class AbstractModifier(Part):
    """An addition that changes the learner, where a bonus changes its reward."""

    @abc.abstractmethod
    def attach(self, learner: AbstractLearner) -> AbstractLearner:
        """Return the changed learner, or raise `InputError` if the two do not combine."""
