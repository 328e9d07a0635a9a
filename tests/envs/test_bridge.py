import contextlib
import multiprocessing
import os
import signal

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from support import Corridor, Faulty, assert_same_run, final_returns, train

from outrider import InputError, TrainingError
from outrider.envs.host import Host
from outrider.envs.parallel import ParallelHost
from outrider.envs.task import open_task

SEEDS = RIGHT = np.ones((2, 1), np.int32)


class Oddities(gymnasium.Env):
    """Pays for repeating the hidden pair of numbers, in spaces that are nested and offset."""

    observation_space = spaces.Dict(
        motto=spaces.Text(5),
        noise=spaces.Box(-np.inf, np.inf, (2, 2)),
        hint=spaces.Tuple([spaces.Discrete(2, start=-1), spaces.MultiBinary(1)]),
    )
    action_space = spaces.MultiDiscrete([2, 2], start=[-1, 5], dtype=np.int32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.hint = self.np_random.integers(2, size=2)
        noise = self.np_random.normal(size=(2, 2)).astype(np.float32)
        return {"motto": "go", "noise": noise, "hint": (self.hint[0] - 1, self.hint[1:])}, {}

    def step(self, action):
        assert action in self.action_space
        reward = float((action == self.hint + np.array([-1, 5])).all())
        return self.reset()[0], reward, True, False, {}


def test_nested_and_offset_spaces_are_learned_and_acted_in(caplog):
    run = train(Oddities, "dqn", steps=1000, seeds=2, evaluations=1)

    assert final_returns(run).tolist() == [1, 1]
    assert "obs['motto'] is text, and is left out" in caplog.text
    env, policy = Oddities(), run.policy()
    assert all(env.step(policy(env.reset(seed=seed)[0]))[1] for seed in range(20))


def test_the_real_lunar_lander_runs_and_repeats():
    one, other = (train("LunarLander-v3", "dqn", steps=400, seeds=2, evaluations=0) for _ in "ab")

    first_returns = one.episodes.groupby("seed")["return"].first()
    assert first_returns[0] != first_returns[1]
    assert one.episodes["return"].tolist() == other.episodes["return"].tolist()


def test_training_takes_exactly_its_budget_of_steps():
    taken = []

    class Counted(Corridor):
        def step(self, action):
            taken.append(action)
            return super().step(action)

    run = train(Counted, "random", steps=123, seeds=2, evaluations=0)
    assert len(taken) == 246

    taken.clear()
    run = train(Counted, "random", episodes=7, seeds=2, evaluations=0)
    assert len(taken) == run.episodes["length"].sum()


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: (0, np.nan), "a reward that is not finite"),
        (lambda: ([0, 1], 0.0), "2 numbers, not 1"),
        (lambda: (5, 0.0), "outside its space"),
    ],
)
def test_a_faulty_environment_stops_its_job_with_the_cause_and_the_step(outcome, message):
    options = {"steps": 50, "seeds": [7, 8], "evaluations": 0}

    with pytest.raises(TrainingError, match=f"At step 31 of seed 7: .*{message}"):
        train(lambda: Faulty(outcome), "random", **options)


def test_a_fault_keeps_the_last_checkpoint(tmp_path):
    def run(steps):
        return train(lambda: Faulty(lambda: 1 / 0), "random", steps=steps, seeds=2, **options)

    options = {"evaluations": 0, "out": tmp_path}
    run(20)
    before = (tmp_path / "checkpoints/0.safetensors.zst").read_bytes()

    # The environments are new again, so their 31st step is the seed's 51st.
    with pytest.raises(TrainingError, match="At step 51 of seed 0"):
        run(100)

    assert (tmp_path / "checkpoints/0.safetensors.zst").read_bytes() == before


def test_a_transposed_image_is_a_fault():
    class Sideways(Corridor):
        def __init__(self):
            self.observation_space = spaces.Box(0, 1, (2, 3))

        def reset(self, *, seed=None, options=None):
            return np.zeros((3, 2)), {}

    with pytest.raises(TrainingError, match=r"obs has the shape \[3, 2\], not \[2, 3\]"):
        train(Sideways, "random", steps=5)


def test_processes_change_no_result():
    def cart():
        return gymnasium.make("CartPole-v1")

    options = {"episodes": 4, "seeds": 3, "evaluations": 0}

    assert_same_run(train(cart, "random", parallel=2, **options), train(cart, "random", **options))
    with pytest.raises(InputError, match="--parallel"):
        train(lambda: gymnasium.make_vec("CartPole-v1", 2))


def test_processes_outlive_ctrl_c_may_have_children_and_all_end_when_one_dies():
    class Brittle(gymnasium.Env):
        observation_space = action_space = spaces.Discrete(3)

        def reset(self, *, seed=None, options=None):
            assert not multiprocessing.current_process().daemon
            return 0, {}

        def step(self, action):
            return os._exit(1) if action == 2 else (0, 1 / action, False, False, {})

    with contextlib.closing(ParallelHost(Brittle, open_task(Brittle).record, 2)) as host:
        assert not host.serve(True, SEEDS).any()
        for process in multiprocessing.active_children():
            os.kill(process.pid, signal.SIGINT)

        assert host.serve(False, RIGHT)[:, 0].tolist() == [1, 1]
        raised, died = (host.serve(False, np.int32(x)) for x in ([[1], [0]], [[2], [1]]))

    assert raised.lane == 1 and "ZeroDivisionError" in raised.message and "died" in died.message
    assert not multiprocessing.active_children()


def test_a_fault_at_the_first_reset_closes_every_environment():
    made, closed = [], []

    class Stillborn(Corridor):
        def reset(self, *, seed=None, options=None):
            made.append(self)
            return (99 if len(made) == 2 else 0), {}

        def close(self):
            closed.append(self)

    with pytest.raises(TrainingError, match="outside its space"):
        train(Stillborn, "random", steps=5, seeds=2, evaluations=0)

    assert set(made) < set(closed)


def test_a_reused_buffer_an_empty_box_and_a_reward_in_an_array_are_read():
    class Thrifty(gymnasium.Env):
        observation_space = spaces.Tuple([spaces.Box(0, 9), spaces.Box(0, 1, (0,))])
        action_space = spaces.Discrete(2)
        buffer = np.zeros(1)

        def reset(self, *, seed=None, options=None):
            self.buffer[0] = 3
            return (self.buffer, np.zeros(0)), {}

        def step(self, action):
            self.buffer[0] = 7
            return (self.buffer, np.zeros(0)), np.array([2.0]), True, False, {}

    host = Host(Thrifty, open_task(Thrifty).record)
    host.serve(True, SEEDS)

    # The reward, three flags and a zero, the successor and the next start.
    assert host.serve(False, RIGHT).tolist() == [[2, 1, 0, 1, 0, 7, 3]] * 2


def test_one_instance_cannot_serve_several_seeds():
    shared = Corridor()

    with pytest.raises(TrainingError, match="a new one at every call"):
        train(lambda: shared, "random", steps=10, seeds=2)
    with pytest.raises(InputError, match="function that makes one"):
        train(shared, "random")


def test_an_endless_episode_cannot_hang_evaluation():
    run = train(lambda: Corridor(10**6, np.inf), "random", steps=5, seeds=2, test_episodes=2)

    assert run.table("tests")["length"].tolist() == [1000] * 4
    assert run.episodes.empty
