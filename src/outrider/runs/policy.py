"""A trained policy that acts in the environment's own spaces."""

from typing import Any

import equinox as eqx
import jax
import numpy as np

from outrider.core.learner import AbstractLearner
from outrider.core.random import seed_key
from outrider.envs.codec import Codec


@eqx.filter_jit
def _exploit(learner: AbstractLearner, weights: Any, memory: Any, obs: Any, draw: Any) -> Any:
    key = jax.random.fold_in(seed_key(draw[0]), draw[1])
    return learner.exploit(weights, memory, obs[None], key)


class Policy:
    """Greedy. Call `reset` when an episode starts, since a policy may remember within one."""

    def __init__(self, learner: AbstractLearner, weights: Any, codec: Codec, seed: int) -> None:
        self._learner, self._weights, self._codec = learner, jax.device_put(weights), codec
        self._seed, self._calls = seed, 0
        self.reset()

    def reset(self) -> None:
        self._memory = self._learner.first_memory(self._weights, 1)

    def __call__(self, obs: Any) -> Any:
        vector = self._codec.encode(obs).astype(np.float32)
        draw = np.array([self._seed, self._calls], np.uint32)
        self._memory, actions = _exploit(self._learner, self._weights, self._memory, vector, draw)
        self._calls += 1
        return self._codec.decode(np.asarray(actions)[0] if actions.ndim > 1 else actions.item())
