"""DeepSea and Hallway, against their definitions."""

import functools
import itertools

import gymnasium
import jax
import numpy as np
import pytest
from bsuite.environments.deep_sea import DeepSea
from gymnasium.utils.env_checker import check_env
from support import KEY, job, train

from outrider import InputError
from outrider.envs import OneHot
from outrider.envs.task import open_task

SEA, HALL = "outrider/DeepSea-v0", "outrider/Hallway-v0"
LEFT, STAY, RIGHT = range(3)


def played(env, actions):
    """The return and the cells of one episode, which must end with the last action."""
    env.reset()
    obs, rewards, terminated, truncated, _ = zip(*map(env.step, actions), strict=True)
    assert terminated == (False,) * (len(actions) - 1) + (True,) and not any(truncated)
    return sum(rewards), [int(x.argmax()) for x in obs if x.any()]


@pytest.mark.parametrize(("size", "mapping_seed"), [(1, 42), (10, 42), (30, 42), (14, 7)])
def test_deep_sea_is_bsuites_step_for_step(size, mapping_seed):
    ours = gymnasium.make(SEA, size=size, mapping_seed=mapping_seed)
    theirs, random = DeepSea(size, mapping_seed=mapping_seed), np.random.default_rng(0)
    for rightward in [1.0, 0.0, *random.random(20)]:
        obs, expected = ours.reset()[0], theirs.reset()
        while not expected.last():
            np.testing.assert_array_equal(obs, expected.observation)
            action = theirs._action_mapping.flat[obs.argmax()] ^ (random.random() >= rightward)
            (obs, reward, terminated, *_), expected = ours.step(action), theirs.step(action)
            assert (reward, terminated) == (expected.reward, expected.last())
        assert not obs.any() and not expected.observation.any()


def test_deep_sea_ten_over_every_sequence_of_actions():
    env = gymnasium.make(SEA).unwrapped
    episodes = {actions: played(env, actions) for actions in itertools.product((0, 1), repeat=10)}

    returns = np.array([total for total, _ in episodes.values()])
    assert episodes[0, 1, 0, 1, 0, 1, 0, 0, 1, 0][0] == pytest.approx(0.99) == env.optimum
    assert (returns > 0).sum() == 1 and (returns == 0).sum() == 1
    assert returns.mean() == pytest.approx(2**-10 - 0.005)
    assert len({0}.union(*(cells for _, cells in episodes.values()))) == 10 * 11 // 2
    env.reset()
    rewards = [env.step(action)[1] for action in (0, 1, 0, 1, 0, 1, 0, 0, 1, 0)]
    assert np.dot(rewards, 0.99 ** np.arange(10)) == pytest.approx(0.90396, abs=1e-5)


@pytest.mark.parametrize(
    ("left", "right", "optimum"),
    [(10, 0, 1.8), (10, 10, 1.8), (20, 20, 2.6), (30, 0, 3.4), (3, 3, 0.97), (15, 15, 1.75)],
)
def test_hallways_optimum_by_dynamic_programming(left, right, optimum):
    env = gymnasium.make(HALL, left=left, right=right).unwrapped

    @functools.cache
    def value(state):
        moves = (env.twin.rules.move(np.array(state), action) for action in range(3))
        return max(reward + (0 if end else value(tuple(to))) for to, reward, end in moves)

    assert value((0, 0, 0, 0)) == pytest.approx(optimum) == env.optimum


@pytest.mark.parametrize("left", [10, 20, 30])
def test_hallways_local_optima(left):
    env = gymnasium.make(HALL, left=left, right=0)

    assert played(env, [RIGHT] * 2 * left)[0] == pytest.approx(1 - 0.02 * left)
    pacing = [RIGHT] * left + [LEFT, RIGHT] * (left // 2)
    assert played(env, pacing)[0] == pytest.approx(1 - 0.015 * left)


def test_leaving_the_goal_keeps_its_count_of_stays_and_a_reset_clears_it():
    env = gymnasium.make(HALL, left=15)
    split = [RIGHT] * 15 + [STAY] * 5 + [LEFT, STAY, RIGHT] + [STAY] * 5 + [LEFT] * 2
    nine = [RIGHT] * 15 + [STAY] * 9 + [LEFT] * 6

    assert played(env, split)[0] == pytest.approx(2 - 0.27)
    assert played(env, nine)[0] == played(env, nine)[0] == pytest.approx(1 - 0.24)


@pytest.mark.parametrize(
    ("name", "kwargs"), [(SEA, {"size": 3}), (HALL, {"left": 2, "right": 1}), (SEA, {"noise": 2})]
)
def test_the_compiled_form_is_gymnasiums(name, kwargs):
    task = open_task(name, kwargs)
    env, codec, compiled = task.make(), task.record.codec, task.environments()
    check_env(env.unwrapped, skip_render_check=True)
    keys, step = jax.random.split(KEY, (1, 1)), jax.jit(type(compiled).step)
    state, _ = compiled.reset(keys, None)
    env.reset(seed=0)
    successes = 0
    for action in np.random.default_rng(0).integers(env.action_space.n, size=300):
        obs, reward, terminated, _, info = env.step(action)
        state, outcome = step(compiled, state, np.array([[action]]), keys, None)

        assert outcome.next_obs[0, 0, -1] == codec.encode(obs)[-1]
        assert outcome.reward.item() == pytest.approx(reward)
        assert (outcome.terminated.item(), outcome.success.item()) == (terminated, info["success"])
        if terminated:
            successes += info["success"]
            env.reset()
    assert successes or "noise" in kwargs


def test_a_large_sea_is_stored_as_one_number_a_step():
    def size(rows):
        task = open_task(SEA, {"size": 250})
        return (
            job(SEA, "dqn", settings={"learner.buffer_size": rows})._replace(task=task).seed_bytes()
        )

    # Two indices, an action, a reward and three flags.
    assert size(2000) - size(1000) == 1000 * 7 * 4


def test_a_policy_takes_the_one_hot_array():
    policy = train(SEA, "a2c+count", episodes=500, env_kwargs={"size": 4}, evaluations=0).policy()
    env = gymnasium.make(SEA, size=4)
    obs, _ = env.reset()
    for _ in range(4):
        obs, *_, info = env.step(policy(obs))

    assert info["success"]
    with pytest.raises(InputError, match="not one-hot"):
        policy(np.ones((4, 4)))


def test_the_one_hot_space_holds_what_it_says():
    space, blank = OneHot((2, 2)), np.zeros((2, 2), np.float32)

    assert all(space.sample().sum() == 1 and space.sample() in space for _ in range(10))
    assert blank not in space and blank + 1 not in space and blank + 0.25 not in space
    assert blank in OneHot((2, 2), blank=True)


@pytest.mark.parametrize(
    ("name", "kwargs"), [(SEA, {"size": 0}), (SEA, {"size": 10**6}), (HALL, {"right": -1})]
)
def test_a_size_out_of_range_is_refused_by_name(name, kwargs):
    with pytest.raises(InputError, match=f"{next(iter(kwargs))} cannot be"):
        open_task(name, kwargs)
