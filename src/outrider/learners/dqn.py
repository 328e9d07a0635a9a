"""Deep Q-learning."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple, final

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray
from msgspec import Meta

from outrider.core.adam import adam, annealed
from outrider.core.errors import InputError
from outrider.core.layers import HIDDEN_GAIN, Activation
from outrider.core.learner import AbstractGradientLearner, Actions, Rewards
from outrider.core.networks import Network
from outrider.core.part import static
from outrider.core.random import stream
from outrider.core.replay import Replay
from outrider.core.selector import AbstractValueLearner, Choice
from outrider.core.spaces import Spaces
from outrider.core.steps import gradient_step, optimiser_state, when
from outrider.core.transition import Batch, Clock, Observations, Transition
from outrider.core.values import (
    Copies,
    Fraction,
    Natural,
    NonNegative,
    Positive,
    PositiveFraction,
    PositiveInt,
    Widths,
)


class QFunction(NamedTuple):
    network: Network
    prior: Network | None
    """An ensemble's fixed random offset."""


class DQNState(NamedTuple):
    online: Network
    target: Network
    prior: Network | None
    optimiser: optax.OptState
    replay: Replay
    selector: Any


def n_step_targets(
    batch: Batch, rewards: Rewards, gamma: float, bootstrap: Callable[[Observations], Array]
) -> Float[Array, "rows heads"]:
    """`sum_k gamma**k r_k + gamma**n V(s_n)` over each row's n steps; `V` is 0 at termination."""
    steps, length = batch.steps, batch.weight.shape[1]
    total, discount, last_obs, terminated = (
        rewards[:, 0],
        gamma,
        steps.next_obs[:, 0],
        steps.terminated[:, 0],
    )
    for column in range(1, length):
        valid = batch.weight[:, column] > 0
        total = jnp.where(valid, total + discount * rewards[:, column], total)
        discount = jnp.where(valid, discount * gamma, discount)
        last_obs = jnp.where(valid[:, None], steps.next_obs[:, column], last_obs)
        terminated = jnp.where(valid, steps.terminated[:, column], terminated)
    return total[:, None] + jnp.where(terminated, 0, discount)[:, None] * bootstrap(last_obs)


@final
class DQN(AbstractValueLearner[DQNState], AbstractGradientLearner[DQNState]):
    """Regress `Q(s, a)` on `r + gamma * max Q_target(s', .)` over uniform replay.

    Mnih et al. (2015), with the double targets of van Hasselt et al. (2016) and uncorrected
    n-step returns as settings. A time limit is not a termination: it bootstraps.
    """

    hidden: Widths = static((64, 64))
    scale_inputs: bool = static(True)
    gamma: Fraction = 0.99
    n_step: Annotated[int, Meta(ge=1, le=100)] = static(1)
    double: bool = static(False)
    loss: Literal["squared", "huber"] = static("squared")
    learning_rate: Positive = 2e-3
    final_learning_rate: NonNegative | None = 0.0
    """What the rate falls to, linearly, by the end of the budget. None keeps it constant."""
    weight_decay: NonNegative | None = None
    max_gradient_norm: Positive | None = None
    batch_size: PositiveInt = static(64)
    buffer_size: PositiveInt = static(100_000)
    environments: Copies = static(1)
    warmup: Natural = 200
    """Steps before the first update."""
    update_interval: PositiveInt = 1
    """Ticks between rounds of `updates` updates. A tick is one step of every environment."""
    updates: PositiveInt = 1
    target_interval: PositiveInt = 100
    """Ticks between copies of the network to the target network."""
    tau: PositiveFraction | None = None
    """In place of copies, move the target network this share of the way after each update."""
    frozen_targets: bool = static(False)
    """Bootstrap from each successor's value as it stood when the step was stored."""
    activation: Activation = static("relu")
    dueling: bool = static(False)
    """Learn a state's value, and each action's difference from it, as separate outputs."""
    orthogonal: bool = static(False)
    adam_epsilon: Positive = 1e-8

    @property
    def copies(self) -> int:
        return self.environments

    def init(self, spaces: Spaces, example: Transition, key: PRNGKeyArray) -> DQNState:
        if self.buffer_size < self.environments:
            raise InputError("learner.buffer_size must be at least learner.environments.")
        ensemble = self.selector.ensemble
        outputs = (spaces.actions + self.dueling) * (ensemble.heads if ensemble else 1)

        def network(key: PRNGKeyArray) -> Network:
            gain = HIDDEN_GAIN if self.orthogonal else None
            layout = self.scale_inputs, self.activation
            return Network(spaces, self.hidden, outputs, key, *layout, last_gain=gain)

        online = network(key)
        state = DQNState(
            online=online,
            target=online,
            prior=network(stream(key, "prior")) if ensemble else None,
            optimiser=optimiser_state(self._optimiser(self.learning_rate), online),
            replay=Replay(example, 0),
            selector=self.selector.init(spaces, self.environments),
        )
        ticks = self.buffer_size // self.environments
        return state._replace(replay=Replay(self._stored(state, example), ticks))

    def blank_record(self) -> Any:
        """Which of an ensemble's heads train on the step."""
        ensemble = self.selector.ensemble
        return jnp.zeros((self.environments, ensemble.heads), bool) if ensemble else None

    def act(
        self, state: DQNState, obs: Observations, first: Array, clock: Clock, key: PRNGKeyArray
    ) -> tuple[DQNState, Actions, Any]:
        choice = Choice(self.values(self.weights(state), obs), obs, first)
        selector, actions = self.selector.select(state.selector, choice, clock, key)
        mask = None
        if ensemble := self.selector.ensemble:
            mask = jax.random.bernoulli(
                stream(key, "mask"), ensemble.share, choice.values.shape[:2]
            )
        return state._replace(selector=selector), actions, mask

    def remember(self, state: DQNState, step: Transition, clock: Clock) -> DQNState:
        if self.tau is None:
            due = clock.tick % self.target_interval == 0
            state = state._replace(target=when(due, lambda _: state.online, state.target))
        return state._replace(
            replay=state.replay.write(clock.tick, self._stored(state, step)),
            selector=self.selector.observe(state.selector, step),
        )

    def updates_by(self, ticks: Int[Array, ""]) -> Int[Array, ""]:
        past_warmup = jnp.maximum(ticks - self.warmup // self.environments, 0)
        return past_warmup // self.update_interval * self.updates

    def sample(self, state: DQNState, clock: Clock, key: PRNGKeyArray) -> Batch:
        return state.replay.sample(clock.tick, self.batch_size, self.n_step, key)

    def recent(self, state: DQNState, clock: Clock, count: int) -> Transition:
        return state.replay.latest(clock.tick, count)

    def losses(
        self, parameters: Network, state: DQNState, batch: Batch, rewards: Rewards
    ) -> Float[Array, " rows"]:
        return self.errors(parameters, state, batch, self.targets(state, batch, rewards))

    def errors(
        self,
        parameters: Network,
        state: DQNState,
        batch: Batch,
        targets: Float[Array, "rows heads"],
    ) -> Float[Array, " rows"]:
        """Each row's loss against given targets."""
        first = jax.tree.map(lambda leaf: leaf[:, 0], batch.steps)
        values = self.values(QFunction(parameters, state.prior), first.obs)
        taken = (values * jax.nn.one_hot(first.action, values.shape[-1])[:, None]).sum(-1)
        errors = taken - targets
        losses = jnp.asarray(optax.huber_loss(errors)) if self.loss == "huber" else errors**2
        if self.selector.ensemble:
            losses *= first.record["learner"]
        return losses.mean(-1)

    def targets(
        self, state: DQNState, batch: Batch, rewards: Rewards
    ) -> Float[Array, "rows heads"]:
        if not self.frozen_targets:
            return n_step_targets(batch, rewards, self.gamma, lambda x: self._worth(state, x))
        valued = batch.steps._replace(next_obs=batch.steps.record["frozen worth"])
        return n_step_targets(batch._replace(steps=valued), rewards, self.gamma, lambda x: x)

    def descend(
        self, state: DQNState, loss: Callable[[Any], Array], clock: Clock
    ) -> tuple[DQNState, Array]:
        optimiser = self._optimiser(self.step_size(clock))
        online, optimiser, value = gradient_step(optimiser, loss, state.online, state.optimiser)
        target: Any = state.target
        if self.tau is not None:
            target = jax.tree.map(lambda old, new: old + self.tau * (new - old), target, online)
        return state._replace(online=online, target=target, optimiser=optimiser), value

    def step_size(self, clock: Clock) -> Array | float:
        return annealed(self.learning_rate, self.final_learning_rate, clock.progress)

    def parameters(self, state: DQNState) -> Network:
        return state.online

    def weights(self, state: DQNState) -> QFunction:
        return QFunction(state.online, state.prior)

    def values(self, weights: QFunction, obs: Observations) -> Float[Array, "*batch heads actions"]:
        values = weights.network(obs)
        if weights.prior and (ensemble := self.selector.ensemble):
            values += ensemble.prior_scale * weights.prior(obs)
        values = values.reshape(*obs.shape[:-1], -1, weights.network.spaces.actions + self.dueling)
        if not self.dueling:
            return values
        worth, advantages = values[..., :1], values[..., 1:]
        return worth + advantages - advantages.mean(-1, keepdims=True)

    def scores(self, weights: QFunction, obs: Observations) -> Float[Array, "*batch actions"]:
        return self.values(weights, obs).mean(-2)

    def logits(self, parameters: Network, state: DQNState, obs: Observations) -> Array:
        return self.scores(QFunction(parameters, state.prior), obs)

    def _optimiser(self, rate: Array | float) -> optax.GradientTransformation:
        return adam(rate, self.max_gradient_norm, self.adam_epsilon, self.weight_decay)

    def _worth(self, state: DQNState, obs: Observations) -> Float[Array, "*batch heads"]:
        values = self.values(QFunction(state.target, state.prior), obs)
        chooser = self.values(self.weights(state), obs) if self.double else None
        return self.selector.backup(values, chooser)

    def _stored(self, state: DQNState, step: Transition) -> Transition:
        if not self.frozen_targets:
            return step
        frozen = {"frozen worth": self._worth(state, step.next_obs)}
        return step._replace(record=step.record | frozen)
