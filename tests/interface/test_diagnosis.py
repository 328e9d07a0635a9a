"""`diagnose` finds what was planted, and nothing else."""

import shlex
import time
import types

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from gymnasium.wrappers import TransformReward
from support import Corridor

import outrider
from outrider import InputError, api, cli
from outrider.diagnosis import play, probe, scouting

NO_SCOUT = 10  # too few seconds to compile it


@pytest.fixture(autouse=True)
def _brief(monkeypatch, tmp_path):
    monkeypatch.setattr(probe, "STEPS", 3000)
    monkeypatch.setattr(scouting, "STEPS", 300)
    monkeypatch.chdir(tmp_path)


class Walk(gymnasium.Env):
    """A walk between walls that pays its position. `extra` gives further entries."""

    action_space = Discrete(2)

    def __init__(self, extra=lambda env: [], bound=np.inf):
        self.extra, self.position, self.count = extra, 0.0, 0
        self.observation_space = Box(-bound, bound, self.observed().shape, np.float64)

    def observed(self):
        self.last = np.array([self.position, *self.extra(self)])
        return self.last

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = self.np_random.uniform(-1, 1)
        return self.observed(), {}

    def push(self, action):
        return 0.2 * action - 0.1

    def step(self, action):
        self.count += 1
        self.position = np.clip(self.position + self.push(action), -1, 1)
        return self.observed(), self.position, False, self.count % 50 == 0, {}


def problems(env, **kwargs):
    findings = outrider.diagnose(env, kwargs, NO_SCOUT).findings
    return {finding.verdict: finding.entries for finding in findings if finding.problem}


@pytest.mark.parametrize(
    ("env", "verdict", "method"),
    [
        ("MountainCar-v0", "never", "scout"),
        ("MountainCarContinuous-v0", "never", "scout"),
        ("outrider/DeepSea-v0", "never", "scout"),
        ("FrozenLake-v1", "rare", "scout"),
        ("Blackjack-v1", "common", "scout"),
        ("CartPole-v1", "survival", "scout"),
        ("Pendulum-v1", "dense", "td3"),
    ],
)
def test_known_tasks_get_their_verdict_and_no_false_alarm(env, verdict, method):
    found = outrider.diagnose(env, {"size": 20} if "Sea" in env else {}, NO_SCOUT)

    assert found.findings[0].verdict == verdict and "sound" in found.verdicts
    assert set(found.problems) <= {verdict, "level"}
    assert f"--method {method} " in str(found).splitlines()[-1]


def test_an_early_end_is_the_reward_where_every_step_costs():
    class Silent(Corridor):
        def step(self, action):
            return *super().step(action)[:4], {}

    assert problems(Silent, length=4) == {} and problems(Silent, length=14) == {"rare": ()}


@pytest.mark.parametrize(
    ("extra", "bound", "verdict"),
    [
        (lambda env: [env.np_random.normal()], np.inf, "noise"),
        (lambda env: [env.np_random.integers(2)], 1, "noise"),
        (lambda env: [0.5], 1, "constant"),
        (lambda env: [1e6 * env.position], np.inf, "scale"),
        (lambda env: [1e-6 * env.position], np.inf, "scale"),
        (lambda env: [3 * env.position], 1, "outside"),
        (lambda env: [env.position / 100], 100, "loose"),
    ],
)
def test_a_planted_entry_is_found_and_no_other(extra, bound, verdict):
    assert problems(Walk, extra=extra, bound=bound) == {verdict: ("obs[1]",)}


def test_a_random_entry_that_moves_another_is_not_noise():
    class Windy(Walk):
        def push(self, action):
            return super().push(action) + 0.05 * self.last[1]

    assert problems(Windy, extra=lambda env: [env.np_random.normal()]) == {}


def shaken(env, deviation):
    draws = np.random.default_rng(0)
    return lambda: TransformReward(env(), lambda reward: reward + draws.normal(0, deviation))


@pytest.mark.parametrize(
    ("env", "deviation", "verdicts"),
    [
        (lambda: gymnasium.make("MountainCarContinuous-v0"), 5, ["never", "noisy"]),
        (lambda: gymnasium.make("FrozenLake-v1"), 0.05, ["rare", "noisy"]),
        (lambda: Corridor(4), 1, ["common", "noisy"]),
        (lambda: gymnasium.make("CartPole-v1"), 1, ["survival", "noisy"]),
        (Walk, 2, ["dense"]),
    ],
)
def test_noise_in_the_reward_neither_makes_it_dense_nor_hides_it(env, deviation, verdicts):
    found = outrider.diagnose(shaken(env, deviation), seconds=NO_SCOUT)

    assert [x.verdict for x in found.findings if x.topic == "Reward"] == verdicts


def test_a_reward_for_answering_a_random_cue_is_not_noise():
    class Quiz(Walk):
        def step(self, action):
            reward = self.last[1] * (2 * action - 1)
            obs, _, *rest = super().step(action)
            return obs, reward, *rest

    assert problems(Quiz, extra=lambda env: [env.np_random.normal()]) == {}


def test_a_wide_observation_is_summed_up():
    found = outrider.diagnose(lambda: Walk(lambda env: np.zeros(300)), seconds=NO_SCOUT)

    assert "and 296 more" in " ".join(str(found).split()) and not found.problems
    assert found.command.startswith("outrider.train(env, ")


def test_coverage_grows_in_the_open_and_levels_off_between_walls():
    open_, walled = (outrider.diagnose(Corridor, {"length": n, "limit": 9999}, 5) for n in (999, 9))

    assert "growing" in open_.verdicts and "level" in walled.verdicts
    assert "endless" in open_.verdicts


def test_a_limit_is_tight_only_while_episodes_still_spread():
    class Walled(Corridor):
        def step(self, action):
            self.cell = min(self.cell, 3)
            return super().step(action)

    assert "tight" in outrider.diagnose(Corridor, {"length": 30, "limit": 8}, NO_SCOUT).verdicts
    assert "enough" in outrider.diagnose(Walled, {"length": 30, "limit": 50}, NO_SCOUT).verdicts


def test_scout_tells_a_hard_goal_from_a_short_limit():
    def lake(limit):
        return {"desc": ["S" + "F" * 28 + "G"], "is_slippery": False, "max_episode_steps": limit}

    hard, short = (outrider.diagnose("FrozenLake-v1", lake(n), seconds=600) for n in (60, 10))

    assert {"never", "found", "enough"} <= hard.verdicts.keys()
    assert {"never", "unfound", "short"} <= short.verdicts.keys()
    assert short.command.endswith("max_episode_steps=40")


def test_the_command_gives_train_the_same_arguments(monkeypatch, capsys):
    given = ["desc=['SF', 'FG']", "map_name=it's $HOME [b]", "render_mode='ansi'"]
    calls = []
    monkeypatch.setattr(api, "train", lambda *x, **named: calls.append((x, named)) or 1 / 0)

    assert cli.main(["diagnose", "FrozenLake-v1", "--env-kwarg", *given]) == 0
    with pytest.raises(ZeroDivisionError):
        cli.main(shlex.split(capsys.readouterr().out.splitlines()[-1])[1:])

    ((names, options),) = calls
    kwargs = {"desc": ["SF", "FG"], "map_name": "it's $HOME [b]", "render_mode": "ansi"}
    assert names == ("FrozenLake-v1", "scout") and options["env_kwargs"] == kwargs


def test_a_function_gets_a_python_call_into_a_new_folder(tmp_path):
    (tmp_path / "runs" / "corridor").mkdir(parents=True)

    command = outrider.diagnose(Corridor, {"length": 4}).command

    assert command == (
        "outrider.train(Corridor, method='scout', steps=50000, seeds=4, out='runs/corridor-2', "
        "env_kwargs={'length': 4})"
    )


def test_a_seed_repeats_its_diagnosis():
    one, again, other = (outrider.diagnose(Corridor, seed=seed) for seed in (1, 1, 2))

    assert one == again != other


@pytest.mark.parametrize(("cost", "steps"), [(1, 8), (100, 1)])
def test_a_slow_simulator_is_stopped_in_time(monkeypatch, cost, steps):
    now = [time.monotonic()]
    monkeypatch.setattr(play, "time", types.SimpleNamespace(monotonic=lambda: now[0]))

    class Slow(Corridor):
        def step(self, action):
            now[0] += cost
            return super().step(action)

    found = outrider.diagnose(Slow, {"length": 99}, seconds=10)

    # 8.5 of the seconds are for playing.
    assert found.steps == steps and "allow more seconds" in found.findings[0].text


@pytest.mark.parametrize(
    ("entry", "message"),
    [(lambda: np.nan, r"obs\[1\] is nan"), (lambda: 1 / 0, "failed: ZeroDivisionError")],
)
def test_a_failure_is_reported_with_its_step(entry, message):
    with pytest.raises(InputError, match=rf"At step 57 \(step 7 of its episode\).*{message}"):
        outrider.diagnose(lambda: Walk(lambda env: [entry() if env.count == 57 else 0]))


@pytest.mark.parametrize("options", [{"seconds": 0}, {"seconds": float("nan")}, {"seed": -1}])
def test_bad_options_are_refused(options):
    with pytest.raises(InputError, match=f"{next(iter(options))} cannot be"):
        outrider.diagnose("CartPole-v1", **options)
