"""Scout learns with its defaults, where the same scout without an ingredient does not."""

import gymnasium
import jax
import numpy as np
import pytest
from scipy.stats import trim_mean
from support import final_returns, steps, train

import outrider
from outrider.agents.scout.arbiter import Arbiter, Situation

SEA, HALL = "outrider/DeepSea-v0", "outrider/Hallway-v0"


def score(env, settings=None, **options):
    run = train(env, seeds=4, settings=settings, evaluations=1, test_episodes=30, **options)
    return trim_mean(final_returns(run), 0.25)


def test_deep_sea_takes_three_episodes_a_row_and_needs_the_explorer():
    sea = {"env_kwargs": {"size": 30, "mapping_seed": 7}, "episodes": 90}

    assert score(SEA, **sea) == pytest.approx(0.99)
    assert score(SEA, {"learner.arbiter.learning": 0}, **sea) < 0.1


def test_hallway_is_solved_past_the_local_optimum():
    assert score(HALL, episodes=2000) == pytest.approx(1.8)
    assert score(HALL, {"learner.arbiter.learning": 0}, episodes=2000) < 1


@pytest.mark.long
def test_mountain_car_in_other_units_with_useless_sensors():
    def odd_car():
        random, env = np.random.default_rng(0), gymnasium.make("MountainCar-v0")
        space = gymnasium.spaces.Box(-np.inf, np.inf, (3,))
        env = gymnasium.wrappers.TransformObservation(
            env, lambda x: np.float32([1000 * x[0] + 5000, x[1] / 100, random.normal()]), space
        )
        return gymnasium.wrappers.TransformReward(env, lambda reward: reward / 1000)

    run = train(odd_car, steps=7500, seeds=2, evaluations=1, test_episodes=20)

    assert 1000 * final_returns(run).mean() > -125
    assert (run.episodes.groupby("seed")["scout.noise"].last() == 1).all()


def test_a_stored_policy_drives_the_taxi_in_gymnasium(tmp_path):
    train("Taxi-v4", steps=15_000, seeds=2, out=tmp_path, evaluations=0)

    policy, env, returns = outrider.load(tmp_path).policy(1), gymnasium.make("Taxi-v4"), []
    for episode in range(30):
        (obs, _), total, done = env.reset(seed=episode), 0, False
        while not done:
            obs, reward, *ends, _ = env.step(policy(obs))
            total, done = total + reward, any(ends)
        returns.append(total)
    assert np.mean(returns) >= 7


def test_it_crosses_slippery_ice_between_holes():
    assert score("FrozenLake-v1", steps=20_000) > 0.55


@pytest.mark.parametrize(
    ("pay", "gamma"), [(lambda length: 1 - length / 200, 1 - 1 / 25), (lambda _: 1, 1 - 1 / 100)]
)
def test_a_reward_that_shrinks_with_time_shortens_the_horizon(pay, gamma):
    arbiter, now = Arbiter(), Situation(np.ones(3, bool), True, False, 0.0)
    state, observe = arbiter.init(0), jax.jit(arbiter.observe)

    for length in (100, 25, 60, 40):
        last = steps(0, 0, reward=pay(length), terminated=True)
        state = observe(state._replace(steps=np.int32(length - 1)), last, now)

    assert state.gamma == pytest.approx(gamma)


class River(gymnasium.Env):
    """Swimming upstream mostly fails. The bank pays a little and the source a lot, for ever."""

    observation_space, action_space = gymnasium.spaces.Discrete(6), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return 0, {}

    def step(self, action):
        reward = {(0, 0): 0.005, (5, 1): 1.0}.get((self.place, action), 0.0)
        move = self.np_random.choice([-1, 0, 1], p=[0.1, 0.6, 0.3]) if action else -1
        self.place = int(np.clip(self.place + move, 0, 5))
        return self.place, reward, False, False, {}


def test_a_small_sure_reward_does_not_hold_it_in_an_endless_task():
    # Staying on the bank earns 0.5.
    assert score(River, steps=6000, evaluation_steps=100) > 20


def test_a_full_graph_goes_on_exploring():
    # A corridor of 401 cells, and room for 100.
    options = {"env_kwargs": {"left": 400, "right": 0}, "episodes": 10, "evaluations": 0}
    settings = {"learner.pairs": 300, "learner.policies": ["expected"]}

    episodes = train(HALL, settings=settings, **options).episodes

    assert episodes["scout.nodes"].max() <= 100 < 150 < episodes["cells"].max()


@pytest.mark.parametrize(
    ("method", "settings", "cause"),
    [
        ("scout+ucb", {}, "action values"),
        ("scout", {"learner.policies": []}, "at least one"),
        ("scout", {"learner.exploiter.dqn.environments": 2}, "one environment"),
    ],
)
def test_what_makes_no_sense_is_refused(method, settings, cause):
    with pytest.raises(outrider.InputError, match=cause):
        train("Taxi-v4", method, settings=settings)
