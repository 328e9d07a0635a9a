import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from support import Corridor, final_returns, train

from outrider import InputError, TrainingError


class Oddities(gymnasium.Env):
    """Pays for repeating the hidden pair of numbers, in spaces that are nested and offset."""

    observation_space = spaces.Dict(
        noise=spaces.Box(-np.inf, np.inf, (2, 2)),
        hint=spaces.Tuple([spaces.Discrete(2, start=-1), spaces.MultiBinary(1)]),
    )
    action_space = spaces.MultiDiscrete([2, 2], start=[-1, 5], dtype=np.int32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.hint = self.np_random.integers(2, size=2)
        noise = self.np_random.normal(size=(2, 2)).astype(np.float32)
        return {"noise": noise, "hint": (self.hint[0] - 1, self.hint[1:])}, {}

    def step(self, action):
        assert action in self.action_space
        reward = float((action == self.hint + np.array([-1, 5])).all())
        return self.reset()[0], reward, True, False, {}


def test_nested_and_offset_spaces_are_learned_and_acted_in():
    run = train(Oddities, "dqn", steps=1000, seeds=2, evaluations=1)

    assert final_returns(run).tolist() == [1, 1]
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
def test_a_faulty_environment_stops_its_job_with_the_cause(outcome, message):
    class Faulty(Corridor):
        def step(self, action):
            return *outcome(), False, False, {}

    with pytest.raises(TrainingError, match=message):
        train(Faulty, "random", steps=10, seeds=2)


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


def test_spaces_that_cannot_be_handled_are_refused_by_name():
    class Wordy(Corridor):
        def __init__(self):
            self.observation_space = spaces.Dict(mission=spaces.Text(5))

    with pytest.raises(InputError, match=r"obs\['mission'\] is a Text"):
        train(Wordy)
    with pytest.raises(InputError, match="Actions must be discrete"):
        train("Pendulum-v1")
