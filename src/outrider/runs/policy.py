"""A trained policy that acts in the environment's own spaces."""

from typing import Any

import equinox as eqx
import jax
import numpy as np

from outrider.core.learner import AbstractLearner
from outrider.core.random import seed_key
from outrider.envs.codec import Codec


@eqx.filter_jit
def _exploit(learner: AbstractLearner, weights: Any, memory: Any, obs: Any, step: Any) -> Any:
    return learner.exploit(weights, memory, obs[None], seed_key(step))


class Policy:
    """Greedy. Call `reset` when an episode starts, since a policy may remember within one."""

    def __init__(self, learner: AbstractLearner, weights: Any, codec: Codec) -> None:
        self._learner, self._weights, self._codec = learner, jax.device_put(weights), codec
        self.reset()

    def reset(self) -> None:
        self._memory, self._step = self._learner.blank_memory(1), 0

    def __call__(self, obs: Any) -> Any:
        vector = self._codec.encode(obs).astype(np.float32)
        self._memory, actions = _exploit(
            self._learner, self._weights, self._memory, vector, np.array(self._step, np.int32)
        )
        self._step += 1
        return self._codec.decode(actions.item())
