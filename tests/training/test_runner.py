import jax.numpy as jnp
import numpy as np
import pytest
from support import Corridor, assert_same_arrays, final_returns, finished, job, train

from outrider import Agent, InputError, TrainingError
from outrider.bonuses import Count
from outrider.core.bonus import AbstractBonus
from outrider.learners import DQN, DynaQ
from outrider.training.runner import Runner


class Constant(AbstractBonus[None]):
    def init(self, spaces, environments, key):
        return None

    def observe(self, state, step, clock, key):
        print("traced")
        return state

    def reward(self, state, steps):
        return steps.reward * 0 + 1


def test_a_step_is_traced_once_whatever_the_numbers(capsys):
    for scale, interval, steps in [(1, 10, 500), (0.25, 7, 900)]:
        agent = Agent(DQN(target_interval=interval), Constant(scale=scale, fade=0))

        run = train("CartPole-v1", agent, steps=steps, seeds=2, evaluations=2)

        np.testing.assert_allclose(run.episodes["bonus"], scale * run.episodes["length"])
        np.testing.assert_array_equal(run.episodes["return"], run.episodes["length"])
    assert capsys.readouterr().out.count("traced") == 1


def test_a_number_used_as_a_shape_must_be_declared_static():
    class Sized(Constant):
        size: int = 8

        def init(self, spaces, environments, key):
            return jnp.zeros(self.size)

    with pytest.raises(InputError, match=r"static\(8\)"):
        train("CartPole-v1", Agent(DQN(), Sized()))


def test_a_part_in_a_numbers_place_is_refused():
    with pytest.raises(InputError, match=r"DQN\.gamma cannot be"):
        DQN(gamma=Count())


def test_an_agent_of_parts_gets_the_tasks_presets_except_where_it_says_otherwise():
    def settings(method):
        return job("Taxi-v4", method).agent.settings()

    assert settings(Agent(DQN(), Count())) == settings("dqn+count")
    assert settings("dqn")["learner.gamma"] == 0.95
    # Even a value that equals the class's default is the user's own.
    assert settings(Agent(DQN(gamma=0.99))) == settings("dqn") | {"learner.gamma": 0.99}


def test_a_shorter_time_limit_drops_the_threshold_unless_one_is_given():
    options = {"steps": 1, "evaluations": 0, "env_kwargs": {"max_episode_steps": 200}}

    assert train("CartPole-v1", "random", **options).record.task.threshold is None
    assert train("CartPole-v1", "random", threshold=195, **options).record.task.threshold == 195


def test_the_tables_count_episodes_steps_and_cells():
    run = train("MountainCar-v0", "random", steps=1000, seeds=[7, 3], evaluations=4, trace=300)

    episodes = run.episodes
    assert list(episodes)[:7] == [
        "seed",
        "episode",
        "step",
        "return",
        "length",
        "terminated",
        "seconds",
    ]
    assert list(run.evaluations) == ["seed", "episode", "step", "mode", "return", "success"]
    assert episodes["seed"].tolist() == [3] * 5 + [7] * 5
    assert episodes["episode"].tolist() == [0, 1, 2, 3, 4] * 2
    assert episodes["step"].tolist() == [200, 400, 600, 800, 1000] * 2
    assert (episodes["return"] == -episodes["length"]).all() and not episodes["terminated"].any()
    assert (episodes.groupby("seed")["seconds"].diff().dropna() > 0).all()
    assert run.evaluations["step"].tolist() == [250, 500, 750, 1000] * 2
    nodes = run.table("nodes").groupby("seed")
    assert nodes["visits"].sum().tolist() == [1005, 1005]
    assert nodes.size().tolist() == episodes.groupby("seed")["cells"].last().tolist()
    assert run.table("trace").groupby("seed")["reward"].sum().tolist() == [-300, -300]


def test_methods_are_tested_from_the_same_starts():
    starts = [
        train("MountainCar-v0", method, steps=10, seeds=2, evaluations=1).table("tests")["start"]
        for method in ("random", "dyna-q")
    ]

    assert starts[0].equals(starts[1]) and starts[0].nunique() == 200


def test_each_seed_spends_exactly_its_episodes_and_is_evaluated_by_its_own_count():
    run = train("CartPole-v1", "dqn", episodes=30, seeds=3, evaluations=3, test_episodes=5)

    assert run.episodes.groupby("seed").size().tolist() == [30] * 3
    assert run.evaluations["episode"].tolist() == [10, 20, 30] * 3
    last = run.episodes.groupby("seed")["step"].last()
    assert last.nunique() == 3
    assert run.evaluations.groupby("seed")["step"].last().equals(last)


def test_a_finished_seed_is_frozen_while_the_others_go_on():
    constant = {"learner.final_learning_rate": None, "epsilon.schedule": "per-episode"}

    def planned(seeds, episodes):
        return job("CartPole-v1", "dqn", seeds, constant, episodes=episodes, evaluations=0)

    short = finished(planned((0, 1, 2), 20))
    assert len(set(short["ledger/ticks"])) == 3
    assert short["state/episodes"].tolist() == [20] * 3

    # With no schedule that depends on the budget, going on equals having asked for more at once.
    extended, whole = finished(planned((0, 1, 2), 40), short), finished(planned((0, 1, 2), 40))
    state = [name for name in whole if name.startswith("state/")]
    assert_same_arrays(*({name: arrays[name] for name in state} for arrays in (extended, whole)))


def test_a_bridged_episode_restarts_and_nothing_else_is_lost():
    planned = job(lambda: Corridor(99, limit=10), "dqn", steps=55, evaluations=0)
    runner = Runner(planned)
    runner.advance(25)

    arrays = finished(planned, runner.save())

    assert arrays["tables/episodes/002/step"][arrays["tables/episodes/000/seed"] == 0].tolist() == [
        10,
        20,
        35,
        45,
        55,
    ]
    first = arrays["state/agent.learner.replay.rows"][0, :55, 0, -1]
    assert np.flatnonzero(first).tolist() == [0, 10, 20, 25, 35, 45]


def test_several_environments_share_one_seeds_budget():
    settings = {"learner.environments": 4}

    run = train("MountainCar-v0", "dqn+count", steps=1600, settings=settings, evaluations=0)

    assert run.episodes["step"].tolist() == [800] * 4 + [1600] * 4
    assert run.episodes["episode"].tolist() == list(range(8))
    assert run.table("nodes")["visits"].sum() == 1608


@pytest.mark.parametrize(
    ("rule", "stops"),
    [
        ({"stop_return": -5}, lambda e: e["return"] >= -5),
        ({"stop_bonus": 0.2}, lambda e: e["bonus"] / e["length"] <= 0.2),
        ({"stop_patience": 3}, lambda e: e["cells"].diff(3) == 0),
    ],
)
def test_a_stop_rule_ends_each_seed_at_its_first_qualifying_episode(rule, stops):
    run = train(Corridor, "dyna-q+count", episodes=500, seeds=2, evaluations=1, **rule)

    for _, episodes in run.episodes.groupby("seed"):
        assert np.flatnonzero(stops(episodes)).tolist() == [len(episodes) - 1]
    assert len(run.evaluations) == 2


def test_sampled_evaluations_draw_from_the_policy():
    # Untrained, it is nearly uniform. Its greedy form always takes the same path.
    sea = {"env_kwargs": {"size": 2}, "steps": 4, "test_episodes": 400}

    run = train("outrider/DeepSea-v0", "a2c", evaluations=1, sampled=True, **sea)

    success = run.evaluations.set_index("mode")["success"]
    assert success["greedy"] in (0, 1) and success["sampled"] == pytest.approx(0.25, abs=0.07)


def test_a_seed_that_diverges_is_named_with_its_step():
    with pytest.raises(TrainingError, match=r"loss of seed 0 became NaN or infinite at step 20\d"):
        train("CartPole-v1", "dqn", steps=500, seeds=2, settings={"learner.learning_rate": 1e30})


def test_a_policy_can_remember_within_an_episode():
    class Patient(DynaQ):
        """Goes left for three steps, and then right."""

        def blank_memory(self, environments):
            return np.zeros(environments, np.int32)

        def exploit(self, weights, memory, obs, key):
            return memory + 1, (memory >= 3).astype(int)

    run = train(Corridor, Agent(Patient()), steps=5, evaluations=1)

    assert final_returns(run).tolist() == [-7]
    policy = run.policy()
    assert [policy(0) for _ in range(4)] == [0, 0, 0, 1]
    policy.reset()
    assert policy(0) == 0


def test_a_block_narrows_as_its_seeds_finish_and_no_result_changes(monkeypatch):
    planned = job("outrider/FourRooms-v0", "sarsa", tuple(range(9)), episodes=12, evaluations=2)
    wide = finished(planned)
    monkeypatch.setattr("outrider.training.runner.NARROW_AFTER", 0)
    runner, widths = Runner(planned), set()

    while len(runner._lanes.held) > 3:
        runner.advance()
        widths.add(len(runner._lanes.held))

    assert widths == {9, 5, 3} and not runner.finished
    assert_same_arrays(finished(planned, runner.save()), wide)
