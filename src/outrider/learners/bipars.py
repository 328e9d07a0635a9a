"""Bi-level optimisation of how much of a shaping reward to use."""

from typing import Any, Literal, NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, Int, PRNGKeyArray
from msgspec.structs import replace

from outrider.core.adam import adam
from outrider.core.errors import InputError
from outrider.core.layers import Linear, linear_layers
from outrider.core.learner import (
    AbstractGradientLearner,
    AbstractLearner,
    AbstractModifier,
    Actions,
    Diagnostics,
    Rewards,
)
from outrider.core.networks import scale_reals
from outrider.core.part import attached, filled, static
from outrider.core.random import stream
from outrider.core.spaces import Real, Spaces
from outrider.core.steps import optimiser_state, when
from outrider.core.transition import Batch, Clock, Observations, Transition
from outrider.core.values import NonNegative, PositiveInt
from outrider.graph import Grid


class Weighting(eqx.Module):
    """`z(s, .) = 1 +` a network with one hidden layer, whose output starts at zero."""

    hidden: Linear
    output: Linear
    grid: Grid = eqx.field(static=True)

    def __init__(self, spaces: Spaces, width: int, key: PRNGKeyArray) -> None:
        self.grid = Grid(spaces)
        (features,) = jax.eval_shape(self.grid.features, jnp.zeros(len(spaces.axes), int)).shape
        (self.hidden,) = linear_layers([(features, width)], key)
        self.output = Linear(jnp.zeros((width, spaces.actions)), jnp.zeros(spaces.actions))

    def __call__(self, obs: Observations) -> Float[Array, "*batch actions"]:
        reals = self.grid.spaces.reals
        categories = self.grid.features(self.grid.coordinates(obs))[..., len(reals) :]
        x = jnp.concatenate([scale_reals(reals, obs[..., : len(reals)]), categories], -1)
        # Plain products, since IMGL differentiates this network in forward mode.
        with jax.numpy_rank_promotion("allow"):
            x = jnp.tanh(x @ self.hidden.weight + self.hidden.bias)
            return 1 + x @ self.output.weight + self.output.bias

    def of(self, steps: Transition) -> Float[Array, "*batch"]:
        return jnp.take_along_axis(self(steps.obs), steps.action[..., None], -1)[..., 0]


class Meta(NamedTuple):
    weighting: Weighting
    optimiser: optax.OptState
    influence: Float[Array, "policy weighting"] | None
    """IMGL's running estimate of d(policy parameters) / d(weighting parameters)."""


class BiPaRSState(NamedTuple):
    shaped: Any
    critic: Any
    """A second copy of the learner, trained on the task's reward alone."""
    meta: Meta


@final
class BiPaRS(AbstractModifier, AbstractLearner[BiPaRSState]):
    """Train on `r + z(s, a) * f` for the bonus `f`, and learn `z` to raise the true return.

    Hu et al. (2020), arXiv:2011.02669, adapted from policy gradients to DQN. The policy is
    `softmax(Q)`, and `z` ascends `mean(log pi(a | s) * A(s, a))` over the latest steps, with
    advantages from a second critic that sees no bonus. The gradient reaches `z` through one
    virtual SGD step on the TD loss ("mgl"), through the sum of all such steps so far, without
    the Hessian ("imgl"), or through `z(s, .)` as an input of `Q` ("em"). With no other bonus in
    the agent, `f` is the count bonus.
    """

    gradient: Literal["mgl", "em", "imgl"] = static("mgl")
    width: PositiveInt = static(16)
    learning_rate: NonNegative = 1e-3
    interval: PositiveInt = static(200)
    """Updates between steps of `z`, and how many of the latest steps each one uses."""
    learner: AbstractGradientLearner = attached()

    def attach(self, learner: AbstractLearner) -> AbstractLearner:
        if not isinstance(learner, AbstractGradientLearner):
            raise InputError(
                f"bipars differentiates a loss on action values, and {learner.name} has none."
            )
        return filled(self, "learner", learner)

    @property
    def copies(self) -> int:
        return self.learner.copies

    @property
    def diagnostics(self) -> tuple[str, ...]:
        return ("loss", "bonus_weight")

    def discount(self, state: BiPaRSState) -> Array | float:
        return self.learner.discount(state.shaped)

    def blank_record(self) -> Any:
        return self.learner.blank_record()

    def init(self, spaces: Spaces, example: Transition, key: PRNGKeyArray) -> BiPaRSState:
        weighting = Weighting(spaces, self.width, stream(key, "weighting"))
        critic = self.learner.init(spaces, example, stream(key, "critic"))
        if self.gradient == "em":
            inputs = tuple(Real(f"z{action}", -1, 3, bins=1) for action in range(spaces.actions))
            images = tuple(replace(image, at=image.at + len(inputs)) for image in spaces.images)
            spaces = replace(spaces, reals=inputs + spaces.reals, images=images)
        shaped = self.learner.init(spaces, self._seen_steps(weighting, example), key)
        influence = None
        if self.gradient == "imgl":
            sizes = (ravel_pytree(x)[0].size for x in (self.learner.parameters(shaped), weighting))
            influence = jnp.zeros(tuple(sizes))
        meta = Meta(weighting, optimiser_state(adam(self.learning_rate), weighting), influence)
        return BiPaRSState(shaped, critic, meta)

    def act(
        self, state: BiPaRSState, obs: Observations, first: Array, clock: Clock, key: PRNGKeyArray
    ) -> tuple[BiPaRSState, Actions, Any]:
        seen = self._seen(state.meta.weighting, obs)
        shaped, actions, record = self.learner.act(state.shaped, seen, first, clock, key)
        return state._replace(shaped=shaped), actions, record

    def remember(self, state: BiPaRSState, step: Transition, clock: Clock) -> BiPaRSState:
        seen = self._seen_steps(state.meta.weighting, step)
        return state._replace(
            shaped=self.learner.remember(state.shaped, seen, clock),
            critic=self.learner.remember(state.critic, step, clock),
        )

    def updates_by(self, ticks: Int[Array, ""]) -> Int[Array, ""]:
        return self.learner.updates_by(ticks)

    def sample(self, state: BiPaRSState, clock: Clock, key: PRNGKeyArray) -> Batch:
        return self.learner.sample(state.critic, clock, key)

    def update(
        self, state: BiPaRSState, batch: Batch, rewards: Rewards, number: Array, clock: Clock
    ) -> tuple[BiPaRSState, Diagnostics]:
        def adapt(meta: Meta) -> Meta:
            gradient, influence = self.meta_gradient(
                state._replace(meta=meta), batch, rewards, clock
            )
            descent = jax.tree.map(jnp.negative, gradient)
            updates, optimiser = adam(self.learning_rate).update(descent, meta.optimiser)
            return Meta(eqx.apply_updates(meta.weighting, updates), optimiser, influence)

        meta = when((number + 1) % self.interval == 0, adapt, state.meta)
        seen, weighted = self._weighted(meta.weighting, batch, rewards)
        shaped, diagnostics = self.learner.update(state.shaped, seen, weighted, number, clock)
        critic, _ = self.learner.update(state.critic, batch, batch.steps.reward, number, clock)
        weight = meta.weighting.of(batch.steps).mean()
        return BiPaRSState(shaped, critic, meta), diagnostics | {"bonus_weight": weight}

    def meta_gradient(
        self, state: BiPaRSState, batch: Batch, rewards: Rewards, clock: Clock
    ) -> tuple[Weighting, Array | None]:
        """The gradient of `true_objective` in the weighting, and IMGL's new influence."""
        weighting, _, influence = state.meta
        parameters = self.learner.parameters(state.shaped)

        def stepped(weighting: Weighting) -> Any:
            return self.virtual_step(state, weighting, batch, rewards, clock)

        if self.gradient == "em":
            return jax.grad(lambda z: self.true_objective(state, parameters, z, clock))(
                weighting
            ), None
        if self.gradient == "mgl":
            return jax.grad(lambda z: self.true_objective(state, stepped(z), z, clock))(
                weighting
            ), None
        flat, unflatten = ravel_pytree(weighting)
        influence += jax.jacfwd(lambda z: ravel_pytree(stepped(unflatten(z)))[0])(flat)
        outer = jax.grad(self.true_objective, 1)(state, stepped(weighting), weighting, clock)
        return unflatten(ravel_pytree(outer)[0] @ influence), influence

    def virtual_step(
        self, state: BiPaRSState, weighting: Weighting, batch: Batch, rewards: Rewards, clock: Clock
    ) -> Any:
        """The policy's parameters after one SGD step on rewards weighted by `weighting`."""
        seen, weighted = self._weighted(weighting, batch, rewards)
        parameters = self.learner.parameters(state.shaped)
        gradient = jax.grad(lambda p: self.learner.losses(p, state.shaped, seen, weighted).mean())
        rate = self.learner.step_size(clock)
        return jax.tree.map(lambda p, g: p - rate * g, parameters, gradient(parameters))

    def true_objective(
        self, state: BiPaRSState, parameters: Any, weighting: Weighting, clock: Clock
    ) -> Float[Array, ""]:
        """`mean(log pi(a | s) * A(s, a))` over the latest steps, with the critic's advantages."""
        learner = self.learner
        steps = learner.recent(state.critic, clock, self.interval)
        values = learner.scores(learner.weights(state.critic), steps.obs)
        policy = jax.nn.softmax(self.scores(self.weights(state), steps.obs))
        advantages = values - (policy * values).sum(-1, keepdims=True)
        logits = learner.logits(parameters, state.shaped, self._seen(weighting, steps.obs))
        terms = jax.nn.log_softmax(logits) * advantages
        return jnp.take_along_axis(terms, steps.action[:, None], -1).mean()

    def weights(self, state: BiPaRSState) -> tuple[Any, Weighting]:
        return self.learner.weights(state.shaped), state.meta.weighting

    def scores(self, weights: tuple[Any, Weighting], obs: Observations) -> Array:
        return self.learner.scores(weights[0], self._seen(weights[1], obs))

    def _weighted(
        self, weighting: Weighting, batch: Batch, rewards: Rewards
    ) -> tuple[Batch, Array]:
        task = batch.steps.reward
        seen = batch._replace(steps=self._seen_steps(weighting, batch.steps))
        return seen, task + weighting.of(batch.steps) * (rewards - task)

    def _seen(self, weighting: Weighting, obs: Observations) -> Array:
        """Observations as the policy sees them: under "em", after the weights."""
        return jnp.concatenate([weighting(obs), obs], -1) if self.gradient == "em" else obs

    def _seen_steps(self, weighting: Weighting, steps: Transition) -> Transition:
        obs, next_obs = (self._seen(weighting, x) for x in (steps.obs, steps.next_obs))
        return steps._replace(obs=obs, next_obs=next_obs)
