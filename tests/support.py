"""Small tasks with known answers, and ways to drive parts by hand."""

import contextlib
import functools

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

import outrider
from outrider.agents.methods import build
from outrider.core.random import seed_key
from outrider.core.spaces import Category, Real, Spaces
from outrider.core.transition import Batch, Clock, Transition
from outrider.envs.task import open_task
from outrider.runs.record import Protocol
from outrider.training.job import Job
from outrider.training.pages import unpaged
from outrider.training.runner import Runner

KEY = seed_key(0)
CAR = Spaces(3, (Real("position", -1.2, 0.6, 20), Real("velocity", -0.07, 0.07, 20)))

train = functools.partial(outrider.train, workers=0, progress=False)
compare = functools.partial(outrider.compare, workers=0, progress=False)


def states(count, actions=2):
    return Spaces(actions, categories=(Category("state", count),))


def clock(tick=0, episode=0, progress=0.0):
    return Clock(jnp.int32(tick), jnp.int32(episode), jnp.float32(progress))


def steps(obs, next_obs, action=0, reward=0.0, terminated=False, truncated=False, first=False):
    """Transitions along one axis. A number stands for a state's index, and for every step alike."""
    obs, next_obs = (np.array(x, np.float32, ndmin=1) for x in (obs, next_obs))
    obs, next_obs = np.broadcast_arrays(
        obs.reshape(len(obs), -1), next_obs.reshape(len(next_obs), -1)
    )
    rest = zip((action, reward, terminated, truncated, first), "if???", strict=True)
    action, reward, *flags = (np.broadcast_to(np.array(x, kind), len(obs)) for x, kind in rest)
    return jax.tree.map(jnp.asarray, Transition(obs, action, reward, next_obs, *flags))


def as_batch(transitions):
    return Batch(
        jax.tree.map(lambda x: x[:, None], transitions), jnp.ones((len(transitions.obs), 1))
    )


def observed(bonus, state, transitions):
    """The bonus's state once one environment has taken the steps in turn."""

    def one(state, pair):
        tick, step = pair
        step = jax.tree.map(lambda x: x[None], step)
        step = step._replace(record=bonus.record(state, step))
        return bonus.observe(state, step, clock(tick), jax.random.fold_in(KEY, tick)), None

    return jax.lax.scan(one, state, (jnp.arange(len(transitions.obs)), transitions))[0]


def job(env, method, seeds=(0, 1), settings=None, **protocol):
    task = open_task(env)
    agent = build(method, task.preset).configured(settings or {})
    return Job(task, agent, Protocol.of(**protocol), seeds)


def finished(job, checkpoint=None, ticks=None):
    """A job's last checkpoint, which holds all of its state and tables."""
    with contextlib.closing(Runner(job, checkpoint)) as runner:
        while not runner.finished:
            runner.advance(ticks)
        return unpaged(runner.save())


def assert_same_arrays(one, other):
    assert one.keys() == other.keys()
    for name in one:
        if not name.endswith("seconds"):
            np.testing.assert_array_equal(one[name], other[name], err_msg=name)


def assert_same_run(one, other):
    assert one.tables.keys() == other.tables.keys()
    for name in one.tables:
        tables = (run.tables[name].drop(columns="seconds", errors="ignore") for run in (one, other))
        pd.testing.assert_frame_equal(*tables, check_exact=True)
    assert_same_arrays(one.weights, other.weights)


def scores(run, obs, seed=0):
    """A trained policy's action values."""
    agent = run.acting_agent()
    (weights,) = jax.device_put(run.seed_weights(agent, [seed]))
    return np.asarray(agent.exploiter.scores(weights, jnp.array(obs, jnp.float32, ndmin=2)))


def final_returns(run):
    return run.evaluations.groupby("seed")["return"].last().to_numpy()


class OneState(gymnasium.Env):
    """Pays 1 a step, and ends after five: by termination, or else by a time limit."""

    observation_space = gymnasium.spaces.Discrete(1)
    action_space = gymnasium.spaces.Discrete(1)

    def __init__(self, terminates=False):
        self.terminates = terminates

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return 0, {}

    def step(self, action):
        self.time += 1
        ends = self.time == 5
        return 0, 1.0, ends and self.terminates, ends and not self.terminates, {}


class Corridor(gymnasium.Env):
    """Action 1 moves right and 0 left. Steps cost 1 until the last cell, which terminates."""

    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, length=5, limit=50):
        self.observation_space, self.limit = gymnasium.spaces.Discrete(length), limit

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = self.time = 0
        return self.cell, {}

    def step(self, action):
        self.cell, self.time = max(self.cell + 2 * action - 1, 0), self.time + 1
        arrived = self.cell == self.observation_space.n - 1
        return self.cell, -1.0, arrived, self.time >= self.limit, {"success": arrived}


class Faulty(Corridor):
    """From its 31st step on, returns what `outcome` gives."""

    def __init__(self, outcome):
        super().__init__()
        self.outcome, self.calls = outcome, 0

    def step(self, action):
        self.calls += 1
        return (*self.outcome(), False, False, {}) if self.calls > 30 else super().step(action)
