"""A bonus of your own. The command and study files call it examples/own_bonus.py:Distance.

python examples/own_bonus.py [STEPS]
"""

import sys

import jax.numpy as jnp

import outrider
from outrider.core.moments import Moments
from outrider.learners import DQN
from outrider.testing import check_bonus


class Distance(outrider.AbstractBonus):
    """Pay for arriving far from the mean observation so far."""

    limit: float = 3.0

    def init(self, spaces, environments, key):
        return Moments.empty((spaces.width,))

    def observe(self, state, step, clock, key):
        return state.update(step.next_obs)

    def reward(self, state, steps):
        distance = jnp.abs(steps.next_obs - state.mean[None]) / state.deviation[None]
        return jnp.minimum(distance.mean(-1), self.limit)


if __name__ == "__main__":
    check_bonus(Distance)
    steps = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
    run = outrider.train("MountainCar-v0", outrider.Agent(DQN(), Distance(scale=0.3)), steps=steps)
    print(f"The policy earns {run.evaluations['return'].iloc[-1]:.0f}; missing the goal is -200.")
