"""A run whose networks took its images as flat vectors can still be continued."""

import gymnasium
import numpy as np
import pytest
from msgspec.structs import replace
from support import OneState, train

import outrider
from outrider.agents.presets import ANY_TASK, TUNED
from outrider.envs import task

SHAPE = 12, 12, 3


class Screen(OneState):
    observation_space = gymnasium.spaces.Box(0, 255, SHAPE, np.uint8)

    def reset(self, **options):
        return np.zeros(SHAPE, np.uint8), super().reset(**options)[1]

    def step(self, action):
        return np.ones(SHAPE, np.uint8), *super().step(action)[1:]


gymnasium.register("FlatScreen-v0", Screen)


@pytest.fixture
def stored(monkeypatch):
    """Call a function as version 0.3 would have, where the replay of images would now be cut."""
    describe = task.describe
    monkeypatch.setattr("outrider.agents.methods.IMAGE_REPLAY_ENTRIES", 100 * np.prod(SHAPE).item())
    monkeypatch.setitem(TUNED, "dqn", {ANY_TASK: {"learner.buffer_size": 300}})

    def flat(*arguments):
        spaces, codec = describe(*arguments)
        assert spaces.images
        return replace(spaces, images=()), codec

    def call(function):
        with monkeypatch.context() as patch:
            patch.setattr(task, "describe", flat)
            return function()

    return call


def test_a_flat_run_goes_on_with_its_stored_spaces(tmp_path, stored):
    old = stored(lambda: train(Screen, "dqn", steps=10, out=tmp_path, evaluations=0))

    train(Screen, "dqn", steps=20, out=tmp_path, evaluations=0)

    run = outrider.load(tmp_path)
    assert run.record.task.spaces == old.record.task.spaces
    assert run.settings["learner.buffer_size"] == 300
    assert run.episodes["step"].tolist() == [5, 10, 15, 20]
    assert run.policy()(np.ones(SHAPE, np.uint8)) == 0


def test_a_flat_study_keeps_its_folders(tmp_path, stored):
    file, out = tmp_path / "study.toml", tmp_path / "out"
    experiment = 'name = "A"\nenvs = ["FlatScreen-v0"]\nmethods = ["dqn"]\nsteps = 10'
    file.write_text(f'title = "S"\n[[experiments]]\n{experiment}\nmeasure.evaluations = 0')
    stored(lambda: outrider.study(file, out=out, workers=0, progress=False))

    outrider.study(file, out=out, workers=0, progress=False)

    assert len(list(out.rglob("run.json"))) == 1


def test_a_method_that_joins_a_flat_comparison_is_flat_too(tmp_path, stored):
    options = {"steps": 10, "out": tmp_path, "evaluations": 0, "workers": 0, "progress": False}
    stored(lambda: outrider.compare("FlatScreen-v0", "random", **options))

    runs = outrider.compare("FlatScreen-v0", "dqn", **options)

    assert not runs["FlatScreen-v0", "dqn"].record.task.spaces.images
