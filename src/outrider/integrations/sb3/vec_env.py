"""A wrapper for Stable-Baselines3's own kind of vector environment."""

from typing import Unpack

import numpy as np
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, unwrap_vec_normalize
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from outrider.core.errors import InputError
from outrider.integrations.choice import Bonuses
from outrider.integrations.payer import HasPayer, Payer
from outrider.integrations.wrappers import BONUS, TASK_REWARD, Options


class VecBonus(VecEnvWrapper, HasPayer):
    """`BonusWrapper` for a `VecEnv`, whose members share one bonus."""

    def __init__(self, venv: VecEnv, bonus: Bonuses = "count", **options: Unpack[Options]) -> None:
        if not isinstance(venv, VecEnv):
            raise InputError(
                f"VecBonus wraps a Stable-Baselines3 VecEnv, not a {type(venv).__name__}. "
                "Try BonusWrapper or BonusVectorWrapper."
            )
        if (normaliser := unwrap_vec_normalize(venv)) and normaliser.norm_obs:
            raise InputError(
                "Normalised observations drift, and a bonus would take that for novelty. "
                "Put VecNormalize outside: VecNormalize(VecBonus(venv))."
            )
        super().__init__(venv)
        task = venv.get_attr("spec", 0)[0] if venv.has_attr("spec") else None
        spaces = venv.observation_space, venv.action_space
        self.payer = Payer(*spaces, bonus, task=task, environments=venv.num_envs, **options)
        self._acted = np.zeros(0)

    def reset(self) -> VecEnvObs:
        obs = self.venv.reset()
        self.payer.begin(self.payer.reader.observations(obs, self.num_envs))
        return obs

    def step_async(self, actions: np.ndarray) -> None:
        self._acted = self.payer.reader.actions(actions, self.num_envs)
        self.venv.step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        obs, rewards, dones, infos = self.venv.step_wait()
        payer = self.payer
        seen = payer.reader.observations(obs, self.num_envs)
        reached, ended = seen.copy(), dones.nonzero()[0]
        for n in ended:
            reached[n] = payer.reader.codec.encode(infos[n]["terminal_observation"])
        terminated, truncated = endings(dones, infos)
        bonus = payer.step(self._acted, rewards, reached, terminated, truncated)
        if len(ended):
            payer.begin(seen, ended)
        for info, reward, paid in zip(infos, rewards.tolist(), bonus.tolist(), strict=True):
            info[TASK_REWARD], info[BONUS] = reward, paid
        return obs, payer.task_weight * rewards + bonus, dones, infos


def endings(dones: np.ndarray, infos: list[dict]) -> tuple[list[bool], list[bool]]:
    """Which episodes terminated, and which were truncated."""
    cut = [info.get("TimeLimit.truncated", False) for info in infos]
    pairs = list(zip(dones.tolist(), cut, strict=True))
    return [done and not cut for done, cut in pairs], [done and cut for done, cut in pairs]
