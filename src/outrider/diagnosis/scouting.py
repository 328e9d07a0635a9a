"""Scout's explorer as a player, without the network that takes most of scout's time."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from outrider.agents.methods import build, check_paths
from outrider.core.agent import AbstractAgent
from outrider.core.random import seed_key, stream
from outrider.core.spaces import Spaces
from outrider.core.transition import Clock, Transition
from outrider.diagnosis.play import Step
from outrider.training.compiler import bind

STEPS = 10_000
_EXPLORING = {
    "learner.policies": ["expected"],
    "learner.arbiter.mapping": 1,
    "learner.arbiter.learning": 1,
    "learner.pairs": 65_536,
    "learner.exploiter.dqn.buffer_size": STEPS,
}


class Scouting:
    """Acts from Python, a step at a time, so that a deadline can stop it anywhere."""

    def __init__(self, spaces: Spaces, seed: int) -> None:
        agent = build("scout").configured(_EXPLORING)
        check_paths(_EXPLORING, [agent])  # `configured` passes over a path that matches nothing
        start = bind(functools.partial(_start, spaces), agent, hot=False)
        self._state, self._action, self._record = start(seed)
        self._advance, self._seed, self._tick = bind(_advance, agent, donate=True), seed, 0

    def __call__(self, obs: np.ndarray, last: Step | None) -> tuple[int, Any]:
        if last is not None:
            seen = last.obs, last.reward, last.next_obs
            flags = np.array([[last.terminated], [last.truncated], [last.age == 1]])
            before, *after = (np.array([x], np.float32) for x in seen)
            fields: list[Any] = [before, self._action, *after, *flags, self._record]
            step = Transition(*fields)
            self._state, self._action, self._record = self._advance(
                self._state, step, obs.astype(np.float32), self._seed, self._tick
            )
            self._tick += 1
        action = np.asarray(self._action)[0]
        return 0, action if action.ndim else int(action)


def _start(spaces: Spaces, agent: AbstractAgent, seed: Array) -> tuple[Any, Array, Any]:
    """The state, and a first action, which needs no map."""
    state = agent.init(spaces, stream(seed_key(seed), "agent"))
    # Weak types would become strong in the first step, and have it compiled again.
    state = jax.tree.map(lambda x: jax.lax.convert_element_type(x, x.dtype), state)
    return state, Transition.blank(spaces, 1).action, agent.exploiter.blank_record()


def _advance(
    agent: AbstractAgent, state: Any, step: Transition, obs: Array, seed: Array, tick: Array
) -> tuple[Any, Array, Any]:
    """Take in the last step, and choose the next."""
    key = jax.random.fold_in(seed_key(seed), tick)
    clock = Clock(tick, jnp.int32(0), jnp.float32(0))
    state, _ = agent.observe(state, step, clock, stream(key, "learn"))
    first = step.terminated | step.truncated
    return agent.act(state, obs[None], first, clock._replace(tick=tick + 1), stream(key, "act"))
