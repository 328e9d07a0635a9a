"""Learners, one a file."""

from outrider.learners.a2c import A2C
from outrider.learners.bipars import BiPaRS
from outrider.learners.dqn import DQN
from outrider.learners.dyna_q import DynaQ
from outrider.learners.fourier_ac import FourierActorCritic
from outrider.learners.ppo import PPO
from outrider.learners.sarsa import Sarsa
from outrider.learners.td3 import TD3
from outrider.learners.uniform import Uniform

__all__ = ["A2C", "DQN", "PPO", "TD3", "BiPaRS", "DynaQ", "FourierActorCritic", "Sarsa", "Uniform"]
