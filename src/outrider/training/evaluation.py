"""Greedy or sampled episodes, in environments of their own."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from outrider.core.learner import AbstractLearner
from outrider.core.random import seed_key, stream
from outrider.envs.base import AbstractEnvironments
from outrider.envs.task import Task
from outrider.runs.arrays import Arrays
from outrider.training.compiler import bind

WIDTH = 10
MAX_BRIDGED = 32
# Where a task has no time limit, episodes are cut here or at the longest one seen in training.
MIN_CUTOFF = 1000


def episode_cutoff(asked: int | None, time_limit: int | None, longest: Any) -> Any:
    return asked or time_limit or np.maximum(longest, MIN_CUTOFF)


class _Play(NamedTuple):
    tick: Int[Array, ""]
    env: Any
    obs: Array
    memory: Any
    going: Bool[Array, "seeds episodes"]
    totals: dict[str, Array]


def _play(
    parts: tuple[AbstractLearner, AbstractEnvironments, bool],
    weights: Any,
    seeds: Int[Array, " seeds"],
    episodes: Int[Array, " episodes"],
    wanted: Bool[Array, "seeds episodes"],
    cutoffs: Int[Array, " seeds"],
) -> dict[str, Array]:
    learner, environments, sampled = parts
    act = learner.draw if sampled else learner.exploit
    # An episode's start depends on its number and the seed alone, so all methods share starts.
    roots = jax.vmap(lambda seed: stream(seed_key(seed), "evaluation"))(seeds)
    keys = jax.vmap(jax.vmap(jax.random.fold_in, (None, 0)), (0, None))(roots, episodes)
    env, first = environments.reset(keys, wanted)

    def step(play: _Play) -> _Play:
        now = jax.vmap(jax.vmap(lambda key: jax.random.fold_in(key, play.tick)))(keys)
        ties = jax.vmap(lambda key: stream(key, "ties"))(now[:, 0])
        memory, actions = jax.vmap(act)(weights, play.memory, play.obs, ties)
        env, outcome = environments.step(play.env, actions, now, play.going)
        ended = outcome.terminated | outcome.truncated
        amounts = {"return": outcome.reward, "length": 1, "success": ended & outcome.success}
        totals = {k: v + jnp.where(play.going, amounts[k], 0) for k, v in play.totals.items()}
        going = play.going & ~ended & (play.tick + 1 < cutoffs[:, None])
        return _Play(play.tick + 1, env, outcome.obs, memory, going, totals)

    memory = jax.vmap(lambda own, _: learner.first_memory(own, len(episodes)))(weights, seeds)
    totals = {str(name): jnp.zeros(wanted.shape) for name in ("return", "length", "success")}
    play = _Play(jnp.int32(0), env, first, memory, wanted, totals)
    return jax.lax.while_loop(lambda play: play.going.any(), step, play).totals | {"start": first}


class Evaluator:
    """Plays a block of seeds' policies. It reads their weights and changes nothing."""

    def __init__(
        self, task: Task, learner: AbstractLearner, seeds: list[int], sampled: bool = False
    ) -> None:
        self._time_limit, self._seeds = task.record.time_limit, np.array(seeds, np.int32)
        self._goal, self._environments = (
            task.record.spaces.goal,
            task.with_goals(task.test_goals).environments(),
        )
        self._play = bind(_play, (learner, self._environments, sampled))
        bridged = min(max(MAX_BRIDGED // len(seeds), 1), WIDTH)
        self._width = WIDTH if task.record.compiled else bridged

    def __call__(
        self, weights: Any, counts: np.ndarray, longest: np.ndarray, cutoff: int | None
    ) -> Arrays:
        """Play `counts` episodes for each seed, and return one row for each episode."""
        cutoffs = np.zeros_like(self._seeds)
        cutoffs[:] = episode_cutoff(cutoff, self._time_limit, longest)
        numbers = np.arange(-(-counts.max() // self._width) * self._width, dtype=np.int32)
        wanted = numbers[None] < counts[:, None]
        rounds = []
        for episodes in numbers.reshape(-1, self._width):
            totals = self._play(weights, self._seeds, episodes, wanted[:, episodes], cutoffs)
            rounds.append(jax.device_get(totals))
            self._environments.check(self._place)
        played = {name: np.hstack([r[name] for r in rounds])[wanted] for name in rounds[0]}
        lanes, episodes = np.nonzero(wanted)
        goals = self._goal.desired(played["start"]).T.astype(np.float64) if self._goal else ()
        return {
            "seed": self._seeds[lanes].astype(np.int64),
            "episode": episodes,
            "start": played["start"][:, 0].astype(np.float64),
            **dict(zip(("goal_x", "goal_y"), goals, strict=False)),
            "return": played["return"].astype(np.float64),
            "length": played["length"].astype(np.int64),
            "success": played["success"] > 0,
        }

    def _place(self, lane: int, ticks: int) -> str:
        return f"At step {ticks:,} of an evaluation of seed {self._seeds[lane // self._width]}"

    def close(self) -> None:
        self._environments.close()
