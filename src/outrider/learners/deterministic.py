"""TD3's networks and updates, apart from where its steps come from."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray, UInt32
from msgspec import Meta

from outrider.core.adam import adam, annealed
from outrider.core.learner import Rewards
from outrider.core.moments import Moments
from outrider.core.networks import Network
from outrider.core.part import Part, static
from outrider.core.random import seed_key, stream
from outrider.core.spaces import Spaces
from outrider.core.steps import gradient_step, optimiser_state, when
from outrider.core.transition import Batch, Clock, Transition
from outrider.core.values import (
    Fraction,
    NonNegative,
    Positive,
    PositiveFraction,
    PositiveInt,
    Widths,
)
from outrider.learners.control_networks import (
    Controller,
    Controls,
    Critics,
    GoalInput,
    Reader,
    value_of_steps,
)
from outrider.learners.dqn import n_step_targets


class Trained(NamedTuple):
    online: Any
    target: Any
    optimiser: optax.OptState


class Brain(NamedTuple):
    reader: Reader
    actor: Trained
    critics: Trained
    seed: UInt32[Array, ""]

    @property
    def controller(self) -> Controller:
        return Controller(self.reader, self.actor.online)

    @property
    def judges(self) -> Critics:
        return Critics(self.reader, self.critics.online)


class Lesson(NamedTuple):
    """One update's steps, with actions between -1 and 1, and any further loss terms."""

    batch: Batch
    rewards: Rewards
    number: Array
    clock: Clock
    actor_loss: Callable[[Controller, Controls], Array] | None = None
    """Of the actor, and of its actions on the batch."""
    critic_loss: Callable[[Critics], Array] | None = None

    @property
    def first(self) -> Transition:
        return jax.tree.map(lambda leaf: leaf[:, 0], self.batch.steps)

    def mean(self, losses: Float[Array, "*any rows"]) -> Array:
        return (losses * jnp.broadcast_to(self.batch.weight[:, 0], losses.shape)).mean()


class AbstractDeterministic(Part):
    """Critics regress on `r + gamma * min Q_target(s', actor_target(s') + noise)`, and the actor
    climbs the first. Fujimoto, van Hoof and Meger (2018). Noises are in shares of the action limit.
    """

    hidden: Widths = static((128, 128))
    critic_hidden: Widths | None = static(None)
    """By default the actor's."""
    critics: Literal[1, 2] = static(2)
    step_counts: bool = static(False)
    """Critics output a number of steps `d`, and `Q = -(1 - gamma**d) / (1 - gamma)`."""
    gamma: Annotated[float, Meta(gt=0, lt=1)] = 0.99
    batch_size: PositiveInt = static(128)
    learning_rate: Positive = 1e-3
    actor_learning_rate: Positive = 1e-3
    final_rate_share: Fraction = 1.0
    """What share of both rates is left, falling linearly, at the end of the budget."""
    loss: Literal["squared", "huber"] = static("squared")
    actor_interval: PositiveInt = 2
    target_interval: PositiveInt = 2
    """Updates between moves of the target networks, by `tau` of the way."""
    tau: PositiveFraction = 0.02
    target_noise: NonNegative = 0.1
    target_noise_limit: NonNegative = 0.5
    floor: NonNegative | None = None
    """Targets stay between minus this and zero."""
    action_cost: NonNegative = 0.01
    noise: NonNegative = 0.2
    random_share: Fraction = 0.1
    """How often training takes a uniform action."""
    standardise: bool = static(True)
    blind: bool = static(False)
    """Hide the achieved goal, so that what is learned in one place holds in all."""
    goal_input: GoalInput = static("offset")
    sight: Positive | None = None
    """The longest offset to a goal that the networks see as such."""

    def brain(self, spaces: Spaces, controls: int, unit: Any, key: PRNGKeyArray) -> Brain:
        reader = Reader(
            Moments.empty((len(spaces.reals),)) if self.standardise else None,
            jnp.asarray(unit if self.standardise else 1, float),
            None if self.sight is None else jnp.asarray(self.sight, float),
            *(spaces, self.blind, self.goal_input),
        )
        actor = Network(reader.inputs(0), self.hidden, controls, stream(key, "actor"), False)
        critics = self.new_critics(reader, controls, stream(key, "critics"))
        return Brain(reader, _untrained(actor), critics, jax.random.bits(key))

    def new_critics(self, reader: Reader, controls: int, key: PRNGKeyArray) -> Trained:
        hidden = self.hidden if self.critic_hidden is None else self.critic_hidden
        keys = jax.random.split(key, self.critics)
        return _untrained(
            tuple(Network(reader.inputs(controls), hidden, 1, k, False) for k in keys)
        )

    def explore(self, actions: Controls, warm: Array, key: PRNGKeyArray) -> Controls:
        """The actions with noise, or uniform ones until it is `warm`."""
        noisy = actions + self.noise * jax.random.normal(stream(key, "noise"), actions.shape)
        uniform = jax.random.uniform(stream(key, "uniform"), actions.shape, minval=-1)
        draws = jax.random.uniform(stream(key, "share"), (*actions.shape[:-1], 1))
        return jnp.where(warm & (draws >= self.random_share), jnp.clip(noisy, -1, 1), uniform)

    def values(self, outputs: Array) -> Array:
        return value_of_steps(outputs, self.gamma) if self.step_counts else outputs

    def improve(self, brain: Brain, lesson: Lesson) -> tuple[Brain, Array]:
        """One update, and the critics' loss."""
        critics, loss = self.improve_critics(brain, brain.critics, lesson, self.floor)
        judge, obs = Critics(brain.reader, critics.online[:1]), lesson.first.obs

        def actor_loss(network: Network) -> Array:
            controller = Controller(brain.reader, network)
            actions = controller(obs)
            costs = self.action_cost * (actions**2).mean(-1) - self.values(judge(obs, actions))[0]
            extra = lesson.actor_loss(controller, actions) if lesson.actor_loss else 0
            return lesson.mean(costs) + extra

        actor = when(
            lesson.number % self.actor_interval == 0,
            lambda old: self._stepped(old, actor_loss, self.actor_learning_rate, lesson)[0],
            brain.actor,
        )
        return brain._replace(actor=self._followed(actor, lesson), critics=critics), loss

    def improve_critics(
        self, brain: Brain, critics: Trained, lesson: Lesson, floor: float | None
    ) -> tuple[Trained, Array]:
        def worth(obs: Array) -> Array:
            actions = Controller(brain.reader, brain.actor.target)(obs)
            key = jax.random.fold_in(seed_key(brain.seed), lesson.number)
            noise, limit = jax.random.normal(key, actions.shape), self.target_noise_limit
            actions = jnp.clip(actions + jnp.clip(self.target_noise * noise, -limit, limit), -1, 1)
            return self.values(Critics(brain.reader, critics.target)(obs, actions)).min(0)[:, None]

        targets = n_step_targets(lesson.batch, lesson.rewards, self.gamma, worth).T
        if floor is not None:
            targets = jnp.clip(targets, -floor, 0)

        def loss(networks: tuple[Network, ...]) -> Array:
            judges, first = Critics(brain.reader, networks), lesson.first
            errors = self.values(judges(first.obs, first.action)) - targets
            losses: Any = optax.huber_loss(errors) if self.loss == "huber" else errors**2
            return lesson.mean(losses) + (lesson.critic_loss(judges) if lesson.critic_loss else 0)

        critics, value = self._stepped(critics, loss, self.learning_rate, lesson)
        return self._followed(critics, lesson), value

    def _stepped(
        self, old: Trained, loss: Callable[[Any], Array], rate: float, lesson: Lesson
    ) -> tuple[Trained, Array]:
        optimiser = adam(annealed(rate, rate * self.final_rate_share, lesson.clock.progress))
        online, state, value = gradient_step(optimiser, loss, old.online, old.optimiser)
        return Trained(online, old.target, state), value

    def _followed(self, trained: Trained, lesson: Lesson) -> Trained:
        share = self.tau * (lesson.number % self.target_interval == 0)
        pairs = trained.target, trained.online
        return trained._replace(target=jax.tree.map(lambda x, y: x + share * (y - x), *pairs))


def _untrained(networks: Any) -> Trained:
    return Trained(networks, networks, optimiser_state(adam(1.0), networks))
