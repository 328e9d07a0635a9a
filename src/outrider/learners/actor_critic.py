"""What A2C and PPO share: networks, rollouts and targets."""

import abc
import functools
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt32
from msgspec import Meta
from msgspec.structs import replace

from outrider.core.adam import adam, annealed
from outrider.core.layers import HIDDEN_GAIN, Activation
from outrider.core.learner import PAID, AbstractLearner, Actions, Diagnostics, Rewards
from outrider.core.moments import Moments
from outrider.core.networks import Network
from outrider.core.part import static
from outrider.core.policies import Categorical, ClippedNormal, Distribution
from outrider.core.random import stream
from outrider.core.replay import Replay
from outrider.core.rollouts import lambda_returns
from outrider.core.spaces import Spaces
from outrider.core.steps import gradient_step, optimiser_state
from outrider.core.transition import Batch, Clock, Observations, Transition
from outrider.core.values import Copies, Fraction, NonNegative, Positive, Widths

Rollout = Annotated[int, Meta(ge=1, le=100_000)]

POLICY_GAIN = 0.01
STANDARD_CLIP = 10.0
FIRST_LOG_DEVIATION = -0.5


class Networks(NamedTuple):
    actor: Network
    critic: Network
    log_deviation: Float[Array, " controls"] | None = None
    """For a Box of actions. It is learned, and the same in every state."""


class Standardiser(eqx.Module):
    """Running statistics of observations, with their categories written one-hot."""

    moments: Moments
    sizes: tuple[int, ...] = eqx.field(static=True)

    def dense(self, obs: Observations) -> Array:
        count = obs.shape[-1] - len(self.sizes)
        hot = [jax.nn.one_hot(obs[..., count + i].astype(int), n) for i, n in enumerate(self.sizes)]
        return jnp.concatenate([obs[..., :count], *hot], -1)


class Actor(NamedTuple):
    network: Network
    standardiser: Standardiser | None
    log_deviation: Float[Array, " controls"] | None = None


class RewardScale(NamedTuple):
    returns: Float[Array, " environments"]
    moments: Moments


class ActorCriticState(NamedTuple):
    networks: Networks
    optimiser: optax.OptState
    rollout: Replay
    standardiser: Standardiser | None
    reward_scale: RewardScale | None
    seed: UInt32[Array, ""]


class Anchor(NamedTuple):
    """Another policy on a batch's observations, and the weight of the divergence from it."""

    policy: Distribution
    weight: float


class Examples(NamedTuple):
    """Steps with their targets, along any leading axes."""

    inputs: Array
    action: Array
    behaviour: Array
    """The log-probability with which the action was taken."""
    returns: Float[Array, "*batch heads"]
    weight: Array
    anchor: Distribution | None


Losses = Callable[[Distribution, Float[Array, "steps heads"], Examples], Float[Array, " steps"]]
Objective = Callable[[Losses, Examples], Callable[[Networks], Array]]
"""From a learner's own losses to the whole loss, with the entropy and the anchor in it."""


class AbstractActorCritic(AbstractLearner[ActorCriticState]):
    """Separate policy and value networks, improved on each rollout's bootstrapped returns.

    Each step's record is its log-probability, so the steps may come from another policy.
    """

    continuous: ClassVar[bool] = True

    rollout: Rollout = static(5)
    """Ticks between updates."""
    hidden: Widths = static((64, 64))
    activation: Activation = static("tanh")
    environments: Copies = static(4)
    gamma: Fraction = 0.99
    gae_lambda: Fraction = 1.0
    """At 1, a return runs to the end of the rollout."""
    learning_rate: Positive = 1e-3
    final_learning_rate: NonNegative | None = None
    """What the rate falls to, linearly, by the end of the budget. None keeps it constant."""
    adam_epsilon: Positive = 1e-3
    max_gradient_norm: Positive | None = 0.5
    value_weight: NonNegative = 0.5
    entropy_weight: NonNegative = 1e-4
    scale_inputs: bool = static(True)
    standardise: bool = static(False)
    """Standardise observations by their running statistics, in place of `scale_inputs`."""
    scale_rewards: bool = static(False)
    """Divide the task's reward by the running deviation of its discounted sum."""
    separate_values: bool = static(False)
    """Give bonuses a value head of their own, whose returns run on across episodes."""

    @property
    def copies(self) -> int:
        return self.environments

    @property
    def on_policy(self) -> bool:
        return True

    def init(self, spaces: Spaces, example: Transition, key: PRNGKeyArray) -> ActorCriticState:
        standardiser, controls = None, spaces.controls
        if self.standardise:
            sizes = tuple(category.size for category in spaces.categories)
            standardiser = Standardiser(Moments.empty((spaces.inputs,)), sizes)
            spaces = replace(Spaces.of_reals(spaces.inputs, spaces.actions), images=spaces.images)

        def network(name: str, outputs: int, gain: float) -> Network:
            layout = self.scale_inputs and not self.standardise, self.activation
            return Network(spaces, self.hidden, outputs, stream(key, name), *layout, last_gain=gain)

        networks = Networks(
            network("actor", controls or spaces.actions, POLICY_GAIN),
            network("critic", 1 + self.separate_values, HIDDEN_GAIN),
            jnp.full(controls, FIRST_LOG_DEVIATION, jnp.float32) if controls else None,
        )
        scale = RewardScale(jnp.zeros(self.environments), Moments.empty())
        return ActorCriticState(
            networks,
            optimiser_state(self._optimiser(self.learning_rate), networks),
            Replay(example, self.rollout),
            standardiser,
            scale if self.scale_rewards else None,
            jax.random.bits(key),
        )

    def blank_record(self) -> Array:
        return jnp.zeros(self.environments)

    def act(
        self,
        state: ActorCriticState,
        obs: Observations,
        first: Array,
        clock: Clock,
        key: PRNGKeyArray,
    ) -> tuple[ActorCriticState, Actions, Array]:
        policy = self.policy(state, obs)
        actions = policy.sample(key)
        return state, actions, policy.log_probability(actions)

    def remember(self, state: ActorCriticState, step: Transition, clock: Clock) -> ActorCriticState:
        if seen := state.standardiser:
            moments = seen.moments.update(seen.dense(step.obs))
            state = state._replace(standardiser=Standardiser(moments, seen.sizes))
        if scale := state.reward_scale:
            returns = jnp.where(step.first, 0, self.gamma * scale.returns) + step.reward
            state = state._replace(reward_scale=RewardScale(returns, scale.moments.update(returns)))
        return state._replace(rollout=state.rollout.write(clock.tick, step))

    def updates_by(self, ticks: Int[Array, ""]) -> Int[Array, ""]:
        return ticks // self.rollout

    def sample(self, state: ActorCriticState, clock: Clock, key: PRNGKeyArray) -> Batch:
        """The rollout that has just been completed, with a row for each environment."""
        environments, ticks = jnp.indices((self.environments, self.rollout))
        return Batch(state.rollout.read(ticks, environments), jnp.ones(ticks.shape))

    def update(
        self,
        state: ActorCriticState,
        batch: Batch,
        rewards: Rewards,
        number: Array,
        clock: Clock,
        anchor: Anchor | None = None,
    ) -> tuple[ActorCriticState, Diagnostics]:
        """`batch.weight` weighs each step, and `anchor` adds a divergence to the loss."""
        steps = batch.steps
        examples = Examples(
            _inputs(state.standardiser, steps.obs),
            steps.action,
            steps.record["learner"],
            self.returns(state, steps, rewards),
            batch.weight,
            anchor and anchor.policy,
        )
        examples = jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), examples)

        def objective(losses: Losses, examples: Examples) -> Callable[[Networks], Array]:
            def loss(networks: Networks) -> Array:
                policy = _distribution(networks.actor(examples.inputs), networks.log_deviation)
                own = losses(policy, networks.critic(examples.inputs), examples)
                cost = -self.entropy_weight * policy.entropy()
                if anchor and examples.anchor is not None:
                    cost += anchor.weight * policy.divergence(examples.anchor)
                return (own + cost).mean()

            return loss

        state, loss = self.improve(state, examples, objective, number, clock)
        return state, {"loss": loss}

    @abc.abstractmethod
    def improve(
        self,
        state: ActorCriticState,
        examples: Examples,
        objective: Objective,
        number: Array,
        clock: Clock,
    ) -> tuple[ActorCriticState, Array]:
        """Train on one rollout, whose loss `objective` gives. Return the mean loss."""

    def returns(
        self, state: ActorCriticState, steps: Transition, rewards: Rewards
    ) -> Float[Array, "rows columns heads"]:
        bonus = steps.record[PAID]
        if scale := state.reward_scale:
            task = (rewards - bonus) / scale.moments.deviation
            rewards = jnp.clip(task, -STANDARD_CLIP, STANDARD_CLIP) + bonus
        values = state.networks.critic(_inputs(state.standardiser, steps.next_obs))
        # A resumed run may have had to restart an episode that never ended.
        ended = steps.terminated | steps.truncated | jnp.roll(steps.first, -1, 1)
        heads = [(rewards, values[..., 0], steps.terminated, ended)]
        if self.separate_values:
            # Across a reset, the next step's return carries on where this one's stops.
            never = jnp.zeros_like(ended)
            heads = [(rewards - bonus, *heads[0][1:]), (bonus, values[..., 1], never, never)]
        along = jax.vmap(
            functools.partial(lambda_returns, gamma=self.gamma, mixing=self.gae_lambda)
        )
        return jnp.stack([along(*head) for head in heads], -1)

    def descend(
        self, state: ActorCriticState, loss: Callable[[Networks], Array], clock: Clock
    ) -> tuple[ActorCriticState, Array]:
        """Take one optimiser step on any function of the networks, and return its value."""
        adam = self._optimiser(
            annealed(self.learning_rate, self.final_learning_rate, clock.progress)
        )
        networks, optimiser, value = gradient_step(adam, loss, state.networks, state.optimiser)
        return state._replace(networks=networks, optimiser=optimiser), value

    def weights(self, state: ActorCriticState) -> Actor:
        return Actor(state.networks.actor, state.standardiser, state.networks.log_deviation)

    def scores(self, weights: Actor, obs: Observations) -> Float[Array, "*batch actions"]:
        """Logits, or for a Box the mean action."""
        outputs = weights.network(_inputs(weights.standardiser, obs))
        return outputs if weights.log_deviation is None else jnp.clip(outputs, -1, 1)

    def policy(self, state: ActorCriticState, obs: Observations) -> Distribution:
        return _policy(self.weights(state), obs)

    def greedy(self, weights: Actor, scores: Array) -> Array:
        return scores.argmax(-1) if weights.log_deviation is None else scores

    def exploit(
        self, weights: Actor, memory: Any, obs: Observations, key: PRNGKeyArray
    ) -> tuple[Any, Actions]:
        if weights.log_deviation is None:
            return super().exploit(weights, memory, obs, key)
        return memory, self.scores(weights, obs)

    def draw(
        self, weights: Actor, memory: Any, obs: Observations, key: PRNGKeyArray
    ) -> tuple[Any, Actions]:
        return memory, _policy(weights, obs).sample(key)

    def _optimiser(self, rate: Array | float) -> optax.GradientTransformation:
        return adam(rate, self.max_gradient_norm, self.adam_epsilon)


def _policy(actor: Actor, obs: Observations) -> Distribution:
    return _distribution(actor.network(_inputs(actor.standardiser, obs)), actor.log_deviation)


def _distribution(outputs: Array, log_deviation: Array | None) -> Distribution:
    if log_deviation is None:
        return Categorical(jax.nn.log_softmax(outputs))
    return ClippedNormal(outputs, jnp.broadcast_to(log_deviation, outputs.shape))


def _inputs(standardiser: Standardiser | None, obs: Observations) -> Array:
    if standardiser is None:
        return obs
    return standardiser.moments.standardised(standardiser.dense(obs), STANDARD_CLIP)
