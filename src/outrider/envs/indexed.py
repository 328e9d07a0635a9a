"""Outrider's own tasks whose observation is one index, compiled and in Gymnasium alike."""

import abc
from typing import Annotated, Any, final

import equinox as eqx
import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jaxtyping import Array, PRNGKeyArray
from msgspec import Meta

from outrider.core.errors import InputError
from outrider.core.values import checked
from outrider.envs.compiled import AbstractDynamics
from outrider.envs.one_hot import OneHot

State = Any
"""A vector of integers, NumPy's or JAX's, whose first entry is what the agent sees."""


class AbstractRules(eqx.Module):
    """A deterministic task, in arithmetic that NumPy and JAX both run."""

    @abc.abstractmethod
    def first(self) -> np.ndarray:
        """The state in which every episode starts."""

    @abc.abstractmethod
    def move(self, state: State, action: Any) -> tuple[State, Any, Any]:
        """Return the next state, the reward and whether the task has terminated."""

    @abc.abstractmethod
    def achieved(self, state: State) -> Any:
        """Whether an episode that ends in this state is a success."""


@final
class Indexed(AbstractDynamics):
    """The compiled form of a task's rules."""

    rules: AbstractRules
    noise: int = eqx.field(static=True)

    def start(self, key: PRNGKeyArray) -> tuple[Array, Array]:
        return jnp.asarray(self.rules.first(), jnp.int32), jax.random.uniform(key, (self.noise,))

    def advance(self, state: Any, action: Array, key: PRNGKeyArray) -> tuple[Any, Array, Array]:
        moved, reward, terminated = self.rules.move(state[0], action)
        return (moved, jax.random.uniform(key, (self.noise,))), reward, terminated

    def observe(self, state: Any) -> Array:
        return jnp.append(state[1], state[0][0])

    def achieved(self, state: Any) -> Array:
        return self.rules.achieved(state[0])


class IndexedEnv(gymnasium.Env):
    """The Gymnasium form. With `noise`, an observation is a pair: the one-hot array, and that
    many uniform numbers that mean nothing."""

    def __init__(self, rules: AbstractRules, cells: OneHot | int, actions: int, noise: int) -> None:
        """`cells` is a count if the observation is the index itself."""
        noise = checked("noise", noise, Annotated[int, Meta(ge=0, le=1000)])
        self.twin, self._cells = Indexed(rules, noise), cells
        self.action_space = spaces.Discrete(actions)
        own = spaces.Discrete(cells) if isinstance(cells, int) else cells
        self.observation_space = spaces.Tuple([own, spaces.Box(0, 1, (noise,))]) if noise else own
        self._state, self.cell = None, 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._state = self.twin.rules.first()
        return self._observation(self._state), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._state is None:
            raise gymnasium.error.ResetNeeded("Call reset before the first step of an episode.")
        if not self.action_space.contains(action):
            raise InputError(f"The action {action!r} is not in {self.action_space}.")
        state, reward, terminated = self.twin.rules.move(self._state, action)
        self._state = None if terminated else state
        info = {"success": bool(self.twin.rules.achieved(state))}
        return self._observation(state), float(reward), bool(terminated), False, info

    def _observation(self, state: State) -> Any:
        self.cell, noise = int(state[0]), self.twin.noise
        cell = self.cell if isinstance(self._cells, int) else self._cells.array(self.cell)
        return (cell, self.np_random.random(noise, np.float32)) if noise else cell
