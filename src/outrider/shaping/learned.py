"""Potentials that are the learned values of abstract states."""

import abc
from dataclasses import KW_ONLY
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from outrider.core.shaper import AbstractShaper, Potentials
from outrider.core.transition import Clock, Transition
from outrider.core.values import Fraction
from outrider.shaping.series import Move


class LearnedState(NamedTuple):
    abstraction: Any
    values: Float[Array, " states"]
    updates: Float[Array, " states"]
    earned: Float[Array, " environments"]
    """The discounted reward of the stay in the current abstract state."""
    discount: Float[Array, " environments"]
    """`gamma` to the power of that stay's length."""
    newest: Potentials

    @classmethod
    def empty(cls, abstraction: Any, states: int, environments: int) -> "LearnedState":
        zeros = jnp.zeros(environments)
        return cls(
            abstraction, jnp.zeros(states), jnp.zeros(states), zeros, zeros + 1, (zeros, zeros)
        )


class AbstractLearnedPotential(AbstractShaper[LearnedState]):
    """When a stay of `k` steps in `z` ends, `V[z]` moves toward its reward plus `gamma**k V[z']`.

    A stay that a time limit cuts is discarded. Replayed steps are shaped by today's values.
    """

    _: KW_ONLY
    step_size: Fraction = 0.5
    replay_step_size: Fraction | None = 0.1
    """In its place for a learner that replays, divided by 1 + the square of the value's updates:
    each change of the potential puts all that such a learner knows out of date."""

    @abc.abstractmethod
    def move(self, state: LearnedState, steps: Transition) -> Move:
        """The abstract states around steps that hold this part's record."""

    def potentials(self, state: LearnedState, steps: Transition) -> Potentials:
        before, after = self.move(state, steps)
        return state.values[before], state.values[after]

    def paid(self, state: LearnedState, step: Transition) -> Float[Array, " environments"]:
        return self.difference(state.newest, step)

    def observe(
        self, state: LearnedState, step: Transition, clock: Clock, key: PRNGKeyArray
    ) -> LearnedState:
        move = self.move(state, step)
        fresh, after = state.values[move.before], state.values[move.after]
        # Another environment may have changed the value since; carried on, it still telescopes.
        newest = jnp.where(step.first, fresh, state.newest[1]), after
        discount = jnp.where(step.first, 1, state.discount)
        earned = jnp.where(step.first, 0, state.earned) + discount * step.reward
        discount *= self.gamma
        done = step.terminated | (step.truncated & (self.version != "invariant"))
        over = (move.before != move.after) | done
        targets = earned + jnp.where(done, 0, discount * after)
        counted = jax.nn.one_hot(move.before, len(state.values))
        counted *= self.teaching(state, step, over)[:, None]
        # Stays that end together in one state share one step toward the mean of their targets.
        errors = (counted * (targets - fresh)[:, None]).sum(0) / jnp.maximum(counted.sum(0), 1)
        step_size = self.step_size
        if self.replayed and self.replay_step_size is not None and self.version == "invariant":
            step_size = self.replay_step_size / (1 + state.updates**2)
        values = state.values + step_size * self.spread(state, errors)
        return state._replace(
            values=values,
            updates=state.updates + counted.any(0),
            earned=jnp.where(over, 0, earned),
            discount=jnp.where(over, 1, discount),
            newest=(values[move.before], values[move.after]) if self.version == "2020" else newest,
        )

    def teaching(self, state: LearnedState, step: Transition, over: Array) -> Bool[Array, " n"]:
        """Which of the stays that are over update a value."""
        return over

    def spread(self, state: LearnedState, errors: Array) -> Float[Array, " states"]:
        """How each state's error moves every value."""
        return errors
