"""TD3 and hindsight relabelling."""

import re

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import KEY, clock, final_returns, finished, job, steps, train

from outrider import Agent, InputError
from outrider.core.goal import Goal
from outrider.core.spaces import Real, Spaces
from outrider.envs.task import open_task
from outrider.learners import TD3
from outrider.learners.control_networks import value_of_steps


def line(terminates=False):
    """An observation is a position, and then a goal."""
    goal = Goal(0, 1, (0.0,), (100.0,), 0.5, terminates)
    return Spaces(3, (Real("x"), Real("goal")), controls=1, goal=goal)


def sampled(learner, spaces, places, first, terminated=False):
    """A batch, after steps that each go one to the right from a place, for a goal at 99."""
    agent = Agent(learner)
    obs, next_obs = (np.column_stack([np.add(places, n), np.full(len(places), 99)]) for n in (0, 1))
    walk = steps(obs, next_obs, reward=-1, first=first, terminated=terminated)
    walk = walk._replace(action=jnp.ones((len(places), 1)))

    def one(state, pair):
        step = jax.tree.map(lambda leaf: leaf[None], pair[1])
        return agent.observe(state, step, clock(pair[0]), KEY)[0], None

    def batch():
        state, _ = jax.lax.scan(one, agent.init(spaces, KEY), (jnp.arange(len(places)), walk))
        return learner.sample(state.learner, clock(len(places) - 1), KEY)

    return jax.device_get(jax.jit(batch)())


def test_a_step_count_stands_for_that_many_costs():
    np.testing.assert_allclose(
        value_of_steps(jnp.array([0, 1, 100]), 0.99), [0, -1, -63.397], atol=1e-3
    )


def test_relabelled_goals_are_uniform_over_the_rest_of_the_same_episode_even_as_the_ring_wraps():
    places = np.concatenate([start + np.arange(7) for start in range(0, 50, 10)])
    learner = TD3(hidden=(), buffer_size=17, batch_size=4000, relabel=0.75, relabel_window=5)

    batch = sampled(learner, line(), places, places % 10 == 0).steps

    (here, goals), rewards = batch.obs[:, 0].T, batch.reward[:, 0]
    swapped = goals != 99
    assert swapped.mean() == pytest.approx(0.75, abs=0.03) and here.min() == 24
    assert (goals // 10 == here // 10)[swapped].all()
    offsets = np.bincount((goals - here)[swapped & (here % 10 < 3)].astype(int))
    assert len(offsets) == 6 and offsets[0] == 0 and offsets[1:].min() > 0.8 * offsets.max()
    np.testing.assert_array_equal(rewards, np.where(goals == here + 1, 0, -1))
    np.testing.assert_array_equal(batch.next_obs[:, 0, 1], goals)


@pytest.mark.parametrize("terminates", [False, True])
def test_termination_is_relabelled_where_reaching_the_goal_terminates(terminates):
    places = np.arange(93, 99)  # the last step reaches the task's own goal
    learner = TD3(hidden=(), buffer_size=10, batch_size=200, n_step=3)

    batch = sampled(learner, line(terminates), places, places == 93, (places == 98) & terminates)

    there, goals = batch.steps.next_obs.transpose(2, 0, 1)
    used = batch.weight > 0
    np.testing.assert_array_equal(
        batch.steps.terminated[used], ((there == goals) & terminates)[used]
    )
    assert (there > goals)[used].any() != terminates


def test_the_tasks_own_success_is_no_fall_under_a_smaller_radius():
    learner = TD3(hidden=(), buffer_size=4, batch_size=4, relabel=0, radius=0.1)

    arrival = sampled(learner, line(terminates=True), [97.6], True, terminated=True).steps

    assert not arrival.terminated.any() and (arrival.reward == -1).all()


def test_a_fall_is_no_escape_from_the_costs():
    learner = TD3(hidden=(), buffer_size=4, batch_size=4, gamma=0.9, relabel=0)

    fall = sampled(learner, line(), [5], True, terminated=True).steps

    assert fall.terminated.all() and fall.reward == pytest.approx(-1 / (1 - 0.9))


class Dial(gymnasium.Env):
    """One state and a time limit. It pays 1, less the squared distance from (3, -10)."""

    observation_space = gymnasium.spaces.Discrete(1)
    action_space = gymnasium.spaces.Box(np.float32([[2, -30]]), np.float32([[6, 10]]))

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return 0, 1 - (((action[0] - (3, -10)) / (2, 20)) ** 2).sum(), False, True, {}


@pytest.mark.long
def test_td3_acts_in_the_tasks_own_box_and_bootstraps_through_a_time_limit():
    settings = {"hidden": (32,), "gamma": 0.9, "warmup": 200, "tau": 0.1, "learning_rate": 0.01}
    agent = Agent(TD3(**settings, action_cost=0, target_noise=0))

    arrays = finished(job(Dial, agent, (0,), steps=3000, evaluations=1, test_episodes=1))

    # The policy's one reward is 1, less the square of its error.
    (earned,) = (x for name, x in arrays.items() if re.fullmatch("tables/tests/.*/return", name))
    assert earned.item() > 1 - 0.1**2
    path = "state/agent.learner.brain.critics.online.0.layers"
    hidden = np.maximum(
        [-0.5, 0, 1] @ arrays[f"{path}.0.weight"][0] + arrays[f"{path}.0.bias"][0], 0
    )
    value = hidden @ arrays[f"{path}.1.weight"][0] + arrays[f"{path}.1.bias"][0]
    assert value.item() == pytest.approx(1 / (1 - 0.9), abs=0.5)


@pytest.mark.long
def test_hindsight_is_what_lets_td3_reach_sparse_goals():
    def mean_return(relabel):
        run = train(
            "outrider/PointMaze-v0",
            "td3",
            steps=24_000,
            seeds=3,
            env_kwargs={
                "maze": "open",
                "goals": "uniform",
                "test_goals": "uniform",
                "time_limit": 50,
            },
            settings={"learner.relabel": relabel},
            evaluations=1,
            test_episodes=50,
            block_size=3,
        )
        return final_returns(run)

    assert mean_return(0.8).min() > -35 > mean_return(0).max()


def test_the_compiled_pendulum_steps_as_gymnasiums():
    task, random = open_task("Pendulum-v1"), np.random.default_rng(0)
    env, twin = task.make().unwrapped, task.dynamics
    advance = jax.jit(twin.advance)
    for angle, spin, control in random.uniform([-9, -8, -1], [9, 8, 1], (100, 3)):
        env.state, action = np.array([angle, spin]), np.float32([control])
        state, reward, _ = advance(env.state, action, KEY)

        obs, expected, *_ = env.step(task.record.codec.decode(action))

        np.testing.assert_allclose([*twin.observe(state), reward], [*obs, expected], atol=1e-4)


def test_the_goal_convention_is_read_from_a_foreign_environment():
    gymnasium.register_envs(pytest.importorskip("gymnasium_robotics"))

    sparse, ending, dense = (
        open_task(name, kwargs).record.spaces.goal
        for name, kwargs in [
            ("PointMaze_UMaze-v3", {}),
            ("PointMaze_UMaze-v3", {"continuing_task": False}),
            ("PointMaze_UMazeDense-v3", {}),
        ]
    )

    assert (sparse.radius, sparse.terminates, ending.terminates) == (0.45, False, True)
    assert len(sparse.copies) == 2 and dense.radius is None
    np.testing.assert_allclose([sparse.low, sparse.high], [[-1.5, -1.5], [1.5, 1.5]], atol=0.05)
    with pytest.raises(InputError, match="Set the learner's radius"):
        job("PointMaze_UMazeDense-v3", "beag").seed_bytes()


def test_the_goals_box_is_guessed_from_resets_that_reuse_their_arrays():
    class Thrifty(gymnasium.Env):
        anywhere = gymnasium.spaces.Box(-np.inf, np.inf)
        observation_space = gymnasium.spaces.Dict(achieved_goal=anywhere, desired_goal=anywhere)
        action_space = gymnasium.spaces.Box(-1, 1)

        def __init__(self):
            self.obs = {"achieved_goal": np.zeros(1), "desired_goal": np.zeros(1)}

        def reset(self, *, seed=None, options=None):
            self.obs["desired_goal"][0] = seed % 11
            return self.obs, {}

        def step(self, action):
            return self.obs, -1.0, False, False, {}

        def compute_reward(self, achieved, desired, info):
            return -float(abs(achieved - desired).max() > 0.5)

    goal = open_task(Thrifty).record.spaces.goal

    # Goals from 0 to 10, widened by a tenth.
    assert (goal.low, goal.high) == ((-1,), (11,))


@pytest.mark.parametrize(
    ("env", "method", "cause"),
    [
        ("CartPole-v1", "td3", "needs a Box of actions"),
        ("Pendulum-v1", "beag", "goal convention"),
        ("outrider/PointMaze-v0", "beag+count", "Add count to td3"),
        ("Pendulum-v1", "td3+ucb", "action values"),
        ("outrider/PointMaze-v0", "dqn", "Actions must be discrete for dqn.*td3"),
        ("outrider/PointMaze-v0", "td3+published", "beag, hiro"),
    ],
)
def test_what_does_not_combine_is_refused(env, method, cause):
    with pytest.raises(InputError, match=cause):
        job(env, method).seed_bytes()
