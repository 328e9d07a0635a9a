"""Give Stable-Baselines3's PPO a count bonus on MountainCar.

Its default network needs scaled observations: without VecNormalize, the bonus is not enough.

python examples/stable_baselines.py [STEPS]
"""

import sys

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from outrider.integrations.sb3 import VecBonus

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 50_000

env = make_vec_env("MountainCar-v0", seed=0)
env = VecBonus(env, "count", steps=steps)  # the one new line
env = VecNormalize(env, norm_reward=False)
PPO("MlpPolicy", env, seed=0, device="cpu").learn(steps)

# The monitor lies inside the wrapper, so these are the task's own returns.
(returns,) = env.env_method("get_episode_rewards")
goals = sum(value > -200 for value in returns)
print(f"Reached the goal in {goals} of {len(returns)} episodes.")
