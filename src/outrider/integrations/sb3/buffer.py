"""A replay buffer that scores steps when they are sampled, so that no bonus is stale."""

from typing import Any, Unpack

import gymnasium
import jax
import numpy as np
import torch
from stable_baselines3.common.buffers import DictReplayBuffer, ReplayBuffer
from stable_baselines3.common.type_aliases import DictReplayBufferSamples, ReplayBufferSamples
from stable_baselines3.common.vec_env import VecNormalize

from outrider.core.errors import InputError
from outrider.core.values import PositiveInt, checked
from outrider.integrations.choice import Bonuses
from outrider.integrations.payer import HasPayer, Payer
from outrider.integrations.program import WEIGHT
from outrider.integrations.sb3.vec_env import endings
from outrider.integrations.wrappers import Options


class BonusReplayBuffer(ReplayBuffer, HasPayer):
    """Stores the task's reward, and adds the bonus as it stands to each sample.

    Pass it as `replay_buffer_class`, and the keywords after `*` as `replay_buffer_kwargs`. It
    never sees the environment: `task` is the id by which to look up what Outrider knows of it.
    """

    def __new__(
        cls, buffer_size: int = 0, observation_space: Any = None, *others: Any, **named: Any
    ) -> "BonusReplayBuffer":
        keyed = cls is BonusReplayBuffer and isinstance(observation_space, gymnasium.spaces.Dict)
        return object.__new__(DictBonusReplayBuffer if keyed else cls)

    def __init__(
        self,
        buffer_size: int,
        observation_space: gymnasium.Space,
        action_space: gymnasium.Space,
        device: torch.device | str = "auto",
        n_envs: int = 1,
        optimize_memory_usage: bool = False,
        *,
        bonus: Bonuses = "count",
        task: str | None = None,
        n_steps: int = 1,
        **options: Unpack[Options],
    ) -> None:
        if optimize_memory_usage:
            raise InputError(
                "optimize_memory_usage loses each episode's last observation, and takes a time "
                "limit for a termination. Leave it off."
            )
        self.n_steps, gamma = checked("n_steps", n_steps, PositiveInt), options.get("gamma")
        if self.n_steps > 1 and gamma is None:
            raise InputError("n_steps needs your agent's gamma in replay_buffer_kwargs too.")
        spaces = observation_space, action_space
        self.payer = Payer(*spaces, bonus, task=task, environments=n_envs, replayed=True, **options)
        super().__init__(buffer_size, *spaces, device, n_envs)
        self.rows = np.zeros((self.buffer_size, *self.payer.rows.shape), np.float32)
        self._discounts = np.float32(gamma or 0) ** np.arange(self.n_steps + 1, dtype=np.float32)

    def add(
        self, obs: Any, next_obs: Any, action: Any, reward: Any, done: Any, infos: list[dict]
    ) -> None:
        payer, reader, count = self.payer, self.payer.reader, self.n_envs
        left = reader.observations(obs, count)
        # Nobody tells a buffer of a reset in mid-episode, but the observation jumps.
        jumped = left != payer.place.obs
        if jumped.any():
            payer.begin(left, jumped.any(-1))
        # Stable-Baselines3 has already scaled continuous actions to run from -1 to 1.
        acted = (
            action.reshape(count, -1) if reader.spaces.controls else reader.actions(action, count)
        )
        payer.step(acted, reward, reader.observations(next_obs, count), *endings(done, infos))
        self.rows[self.pos] = payer.rows
        super().add(obs, next_obs, action, reward, done, infos)

    def _get_samples(self, batch_inds: np.ndarray, env: VecNormalize | None = None) -> Any:
        members = np.random.randint(0, self.n_envs, len(batch_inds))
        runs, discounts, valid = batch_inds[:, None], None, True
        if self.n_steps > 1:
            runs, lengths = self._runs(batch_inds, members)
            valid = np.arange(self.n_steps) < lengths[:, None]
            discounts = self.to_torch(self._discounts[lengths, None])
        rows, last = self.rows[runs, members[:, None]], runs[:, -1]
        rows[..., WEIGHT] = valid
        # VecNormalize's statistics are of the task's reward alone, which may be all zeros.
        earned = self._normalize_reward(self.rewards[runs, members[:, None]], env)
        rewards = self.payer.task_weight * earned + self.payer.replay(rows)
        returns = (rewards * rows[..., WEIGHT]) @ self._discounts[:-1, None]
        terminated = self.dones[last, members] * (1 - self.timeouts[last, members])
        kind: Any = ReplayBufferSamples
        if isinstance(self.observations, dict):
            kind = DictReplayBufferSamples
        return kind(
            observations=self._observations(self.observations, (batch_inds, members), env),
            actions=self.to_torch(self.actions[batch_inds, members]),
            next_observations=self._observations(self.next_observations, (last, members), env),
            dones=self.to_torch(terminated[:, None]),
            rewards=self.to_torch(returns),
            discounts=discounts,
        )

    def _runs(self, starts: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The places of up to `n_steps` steps of one episode from each start, and how many.

        A short run repeats its last step, since a bonus may make a NaN of an unwritten one.
        """
        ahead = np.arange(self.n_steps)
        later = (starts[:, None] + ahead[1:]) % self.buffer_size
        first = self.rows[later, members[:, None], self.payer.columns.first]
        more = ((later != self.pos) & (first == 0)).cumprod(-1).sum(-1)
        return (starts[:, None] + np.minimum(ahead, more[:, None])) % self.buffer_size, more + 1

    def _observations(self, stored: Any, where: tuple, env: VecNormalize | None) -> Any:
        drawn = jax.tree.map(lambda leaf: leaf[where], stored)
        return jax.tree.map(self.to_torch, self._normalize_obs(drawn, env))


class DictBonusReplayBuffer(BonusReplayBuffer, DictReplayBuffer):  # pyright: ignore[reportIncompatibleMethodOverride, reportIncompatibleVariableOverride]
    """What `BonusReplayBuffer` becomes when observations are a Dict."""
