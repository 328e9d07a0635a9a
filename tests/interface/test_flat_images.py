"""A run whose networks took its images as flat vectors can still be continued."""

import gymnasium
import numpy as np
from msgspec.structs import replace
from support import OneState, train

import outrider
from outrider.envs import task


class Screen(OneState):
    observation_space = gymnasium.spaces.Box(0, 255, (12, 12, 3), np.uint8)

    def reset(self, **options):
        return np.zeros((12, 12, 3), np.uint8), super().reset(**options)[1]

    def step(self, action):
        return np.ones((12, 12, 3), np.uint8), *super().step(action)[1:]


def test_a_flat_run_goes_on_with_its_stored_spaces(tmp_path, monkeypatch):
    describe = task.describe

    def flat(*arguments):
        spaces, codec = describe(*arguments)
        assert spaces.images
        return replace(spaces, images=()), codec

    options = {"out": tmp_path, "evaluations": 0, "settings": {"learner.buffer_size": 100}}
    with monkeypatch.context() as patch:
        patch.setattr(task, "describe", flat)
        old = train(Screen, "dqn", steps=10, **options)

    train(Screen, "dqn", steps=20, **options)

    run = outrider.load(tmp_path)
    assert run.record.task.spaces == old.record.task.spaces
    assert run.episodes["step"].tolist() == [5, 10, 15, 20]
    assert run.policy()(np.ones((12, 12, 3), np.uint8)) == 0
