"""Gymnasium wrappers that add bonuses to the reward."""

from typing import Any, SupportsFloat, TypedDict, Unpack

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from outrider.core.errors import InputError
from outrider.integrations.choice import Bonuses
from outrider.integrations.payer import HasPayer, Payer

TASK_REWARD, BONUS = "task_reward", "bonus"


class Options(TypedDict, total=False):
    """What every wrapper takes beside its bonus."""

    settings: dict[str, Any] | None
    """Any field of any of the bonuses, as in `{"count.scale": 2}`."""
    steps: int | None
    """The budget, summed over this wrapper's environments. Without it nothing fades."""
    gamma: float | None
    """The agent's discount, which shapers need."""
    seed: int
    """Of the bonuses' own networks and draws."""


class BonusWrapper(gymnasium.Wrapper, RecordConstructorArgs, HasPayer):
    """Adds a bonus to the reward. `info` has the two apart, as "task_reward" and "bonus"."""

    def __init__(
        self, env: gymnasium.Env, bonus: Bonuses = "count", **options: Unpack[Options]
    ) -> None:
        if not isinstance(env, gymnasium.Env):
            raise InputError(
                f"BonusWrapper wraps one gymnasium.Env, not a {type(env).__name__}. For several, "
                "there are BonusVectorWrapper and sb3.VecBonus."
            )
        RecordConstructorArgs.__init__(self, bonus=bonus, _disable_deepcopy=True, **options)
        super().__init__(env)
        spaces = env.observation_space, env.action_space
        self.payer = Payer(*spaces, bonus, task=env.unwrapped.spec, **options)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        obs, info = self.env.reset(seed=seed, options=options)
        self.payer.begin(self.payer.reader.codec.encode(obs)[None])
        return obs, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        obs, reward, terminated, truncated, info = self.env.step(action)
        payer = self.payer
        reached, acted = payer.reader.step(obs, action)
        bonus = payer.step(acted, reward, reached, terminated, truncated).item()
        info = {**info, TASK_REWARD: reward, BONUS: bonus}
        return obs, payer.task_weight * float(reward) + bonus, terminated, truncated, info


class BonusVectorWrapper(VectorWrapper, HasPayer):
    """`BonusWrapper` for a Gymnasium vector environment, whose members share one bonus."""

    def __init__(
        self, env: VectorEnv, bonus: Bonuses = "count", **options: Unpack[Options]
    ) -> None:
        if not isinstance(env, VectorEnv):
            raise InputError(
                f"BonusVectorWrapper wraps a gymnasium.vector.VectorEnv, not a "
                f"{type(env).__name__}. Try BonusWrapper or sb3.VecBonus."
            )
        super().__init__(env)
        # Vector environments of one class may share their metadata, so the attribute comes first.
        declared = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self._mode = AutoresetMode(getattr(env.unwrapped, "autoreset_mode", declared))
        self.payer = Payer(
            env.single_observation_space,
            env.single_action_space,
            bonus,
            task=_member_spec(env.unwrapped),
            environments=env.num_envs,
            in_turn=self._mode is AutoresetMode.NEXT_STEP,
            **options,
        )

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        which = (options or {}).get("reset_mask", slice(None))  # the reset removes it
        obs, info = self.env.reset(seed=seed, options=options)
        self.payer.begin(self.payer.reader.observations(obs, self.num_envs), which)
        return obs, info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        obs, rewards, terminated, truncated, info = self.env.step(actions)
        payer, reader, count = self.payer, self.payer.reader, self.num_envs
        seen = reader.observations(obs, count)
        reached, restarted = seen.copy(), np.zeros(count, bool)
        if self._mode is AutoresetMode.NEXT_STEP:
            restarted = payer.place.ended.copy()
        elif self._mode is AutoresetMode.SAME_STEP:
            restarted = np.logical_or(terminated, truncated)
            for n in np.flatnonzero(restarted):
                reached[n] = reader.codec.encode(info["final_obs"][n])
        bonus = payer.step(reader.actions(actions, count), rewards, reached, terminated, truncated)
        payer.begin(seen, restarted)
        info = {**info, TASK_REWARD: rewards, BONUS: bonus.copy()}
        info |= {f"_{name}": np.ones(count, bool) for name in (TASK_REWARD, BONUS)}
        return obs, payer.task_weight * rewards + bonus, terminated, truncated, info


def _member_spec(env: Any) -> EnvSpec | None:
    return env.get_attr("spec")[0] if hasattr(env, "get_attr") else env.spec
