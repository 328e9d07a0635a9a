"""Train Stable-Baselines3's PPO with a bonus of RLeXplore's, joined by a callback as it documents.

Its own PPO agent is not used: in 1.0.1 that adds the bonus to the rewards after computing the
advantages, so the bonus never reaches the policy.

Only the embedding's size is an option, so every network of the bonus has one hidden layer of 256:
encoders are 256-16 where Outrider's are 64-64-16, and ICM's heads have 256 units for Outrider's 64.
Its default normalisation is kept. Its optimisers, which step once a rollout, cannot be fused.
"""

import json
import sys
from typing import Any

import numpy as np
import torch
from rllte.common.prototype import BaseReward
from rllte.xplore.reward import E3B, ICM, RE3, RIDE, RND
from sb3_agents import train
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv


class AddBonus(BaseCallback):
    """Score each rollout, train the bonus on it, and add the scores to advantages and returns."""

    def __init__(self, bonus: BaseReward) -> None:
        super().__init__()
        self.bonus = bonus

    def _on_step(self) -> bool:
        if not isinstance(self.bonus, RND | ICM):  # whose `watch` does nothing
            names = "obs_tensor", "actions", "rewards", "dones", "dones", "new_obs"
            self.bonus.watch(*(torch.as_tensor(self.locals[name]) for name in names))
        return True

    def _on_rollout_end(self) -> None:
        rollout = self.model.rollout_buffer
        next_obs = np.concatenate([rollout.observations[1:], self.locals["new_obs"][None]])
        ended = np.concatenate([rollout.episode_starts[1:], self.locals["dones"][None]])
        samples = {
            "observations": rollout.observations,
            "actions": rollout.actions,
            "rewards": rollout.rewards,
            "terminateds": ended,
            "truncateds": ended,
            "next_observations": next_obs,
        }
        scores = self.bonus.compute({name: torch.as_tensor(x) for name, x in samples.items()})
        rollout.advantages += scores.numpy()
        rollout.returns += scores.numpy()


work: dict[str, Any] = json.loads(sys.argv[1])


def callback(envs: VecEnv) -> AddBonus:
    if work["bonus"] == "re3":
        return AddBonus(RE3(envs, latent_dim=16))
    bonus = {"rnd": RND, "icm": ICM, "ride": RIDE, "e3b": E3B}[work["bonus"]]
    whole_rollout = work["environments"] * work["rollout"]
    return AddBonus(bonus(envs, latent_dim=16, batch_size=whole_rollout))


train(work, callback)
