"""Reading another library's batches of observations and actions as our vectors."""

import contextlib
from typing import Any

import gymnasium
import jax
import numpy as np
from gymnasium.envs.registration import EnvSpec

from outrider.core.errors import InputError, unknown
from outrider.envs.known import KNOWN
from outrider.envs.layout import describe
from outrider.envs.task import open_task

# What `gymnasium.make_vec` adds to a spec, and a window that must not open twice.
_NOT_OF_THE_TASK = ("num_envs", "vectorization_mode", "vector_kwargs", "wrappers", "render_mode")


class Reader:
    """A task's spaces, with all that Outrider knows of it if wrappers have left them alone."""

    def __init__(
        self, observations: gymnasium.Space, actions: gymnasium.Space, task: str | EnvSpec | None
    ) -> None:
        self.spaces, self.codec = describe(observations, actions)
        spec = _registered(task) if isinstance(task, str) else task
        self.name = spec.id if spec else None
        self.preset: str | None = None
        self._plain = self.codec.paths == ((),) and not self.spaces.categories
        self._indexed = not self.codec.action_shape and self.codec.action_starts == (0,)
        # Only a known task is made again: another's might be slow, or hold a device.
        if spec and str(spec.entry_point).replace(":", ".") in KNOWN:
            kwargs = {k: x for k, x in spec.kwargs.items() if k not in _NOT_OF_THE_TASK}
            known = open_task(spec.id, kwargs, compiled=False)
            with contextlib.closing(known.make()) as bare:
                if (bare.observation_space, bare.action_space) == (observations, actions):
                    self.spaces, self.preset = known.record.spaces, known.preset

    def step(self, obs: Any, action: Any) -> tuple[Any, Any]:
        """One environment's observation and action. The usual kinds need no work, and get none."""
        codec = self.codec
        if not (self._plain and getattr(obs, "shape", None) == (codec.width,)):
            obs = codec.encode(obs)
        return obs, action if self._indexed else self.actions(action, 1)

    def observations(self, batch: Any, count: int) -> np.ndarray:
        """One row for each of `count` environments, from observations stacked leaf by leaf."""
        if not self._plain:
            members = [self.codec.encode(_member(batch, n)) for n in range(count)]
            return np.array(members, np.float32)
        rows = np.array(batch, np.float32).reshape(count, -1)
        if rows.shape[1] != self.codec.width:
            raise InputError(f"An observation has {rows.shape[1]} numbers, not {self.codec.width}.")
        return rows

    def actions(self, batch: Any, count: int) -> np.ndarray:
        """One row for each environment: its action's index, or its controls from -1 to 1."""
        codec, rows = self.codec, np.asarray(batch).reshape(count, -1)
        if codec.action_bounds:
            low, high = np.transpose(codec.action_bounds)
            return np.clip(2 * (rows - low) / np.where(high > low, high - low, 1) - 1, -1, 1)
        if not codec.action_shape:
            return rows if self._indexed else rows - codec.action_starts[0]
        choices = rows.astype(int) - codec.action_starts
        return np.reshape(np.ravel_multi_index(tuple(choices.T), codec.action_sizes), (count, 1))


def _member(batch: Any, n: int) -> Any:
    """Text is batched as a tuple of strings, and the codec never reads it."""
    return jax.tree.map(lambda leaf: leaf if isinstance(leaf, str) else leaf[n], batch)


def _registered(name: str) -> EnvSpec:
    if name not in gymnasium.registry:
        raise unknown("environment", name, gymnasium.registry)
    return gymnasium.registry[name]
