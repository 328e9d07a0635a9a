"""Each method learns, over several seeds, where a control without it does not."""

import numpy as np
import pytest
from scipy.stats import trim_mean
from support import final_returns, train

pytestmark = pytest.mark.long

SEEDS = 6


def greedy_return(env, method, steps, settings=None):
    run = train(
        env, method, steps=steps, seeds=SEEDS, settings=settings, evaluations=1, test_episodes=30
    )
    return trim_mean(final_returns(run), 0.25)


@pytest.mark.parametrize(
    ("env", "steps", "solved"), [("CartPole-v1", 50_000, 475), ("Taxi-v4", 50_000, 7)]
)
def test_dqn_solves_the_dense_tasks_and_random_does_not(env, steps, solved):
    assert greedy_return(env, "dqn", steps) >= solved > greedy_return(env, "random", 1) + 100


def test_gnn_irl_finds_the_goal_in_every_seed_and_learns_the_way():
    run = train("MountainCar-v0", "gnn-irl", steps=30_000, seeds=SEEDS, evaluations=1)

    first_success = run.episodes.query("success").groupby("seed")["step"].min()
    assert len(first_success) == SEEDS and first_success.max() <= 10_000
    assert trim_mean(final_returns(run), 0.25) >= -120
    losses = run.episodes.groupby("seed")["graph.loss"]
    assert (losses.last() < losses.max() / 2).all()


@pytest.fixture(scope="module")
def plain_dqn():
    return greedy_return("MountainCar-v0", "dqn", 10_000)


@pytest.mark.parametrize("addition", ["count", "rnd", "heuristic", "thompson", "bipars"])
def test_directed_exploration_beats_plain_dqn_on_mountain_car(addition, plain_dqn):
    assert greedy_return("MountainCar-v0", f"dqn+{addition}", 10_000) > plain_dqn + 20


def test_choosing_by_value_loses_less_than_plain_dqn_beside_a_cliff():
    def reward(method):
        limit = {"max_episode_steps": 200}
        run = train(
            "CliffWalking-v1", method, steps=10_000, seeds=SEEDS, env_kwargs=limit, evaluations=0
        )
        return trim_mean(run.episodes.groupby("seed")["return"].sum(), 0.25)

    plain = reward("dqn")
    for addition in ("boltzmann", "entropy", "ucb"):
        assert reward(f"dqn+{addition}") > plain + 2000, addition


def test_planning_speeds_dyna_q_up():
    def successes(planning_steps):
        settings = {"learner.planning_steps": planning_steps}
        run = train(
            "Taxi-v4", "dyna-q", steps=30_000, seeds=SEEDS, settings=settings, evaluations=0
        )
        return run.episodes.groupby("seed")["success"].sum().to_numpy()

    assert np.min(successes(5)) > np.max(successes(0))


def sea(method, size, episodes):
    run = train(
        "outrider/DeepSea-v0",
        method,
        episodes=episodes,
        seeds=4,
        env_kwargs={"size": size},
        evaluations=1,
    )
    return trim_mean(final_returns(run), 0.25)


@pytest.mark.parametrize("method", ["a2c+count", "dedqn+count", "a2c"])
def test_a2c_finds_the_treasure_with_a_count_bonus_and_not_without(method):
    assert sea(method, 14, 10_000) == pytest.approx(0 if method == "a2c" else 0.99, abs=0.09)


def test_decoupled_a2c_finds_the_treasure():
    assert sea("dea2c+count", 10, 20_000) >= 0.9


def test_decoupled_ppo_finds_the_treasure_and_plain_ppo_does_not():
    assert sea("deppo+count", 10, 4000) >= 0.9 > 0.1 > sea("ppo", 10, 4000)


def test_ppo_balances_the_pole():
    assert greedy_return("CartPole-v1", "ppo", 60_000) >= 475
