"""A bonus in a user's own file, by name."""

import sys

import pytest
from support import train

import outrider
from outrider.cli import main

SOURCE = """
from __future__ import annotations
import jax.numpy as jnp
import outrider
from outrider.core.values import Positive

class Flat(outrider.AbstractBonus):
    amount: Positive = 2.0

    def init(self, spaces, environments, key):
        return None

    def reward(self, state, steps):
        return jnp.full_like(steps.reward, self.amount)

class Unfinished(outrider.AbstractBonus):
    pass
"""
STUDY = """
envs = ["FrozenLake-v1"]
methods = ["sarsa+mine.py:Flat"]
steps = 200
measure.evaluations = 0
grid."flat.amount" = [1, 3]
settings."flat.fade" = 0
"""


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(SOURCE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def paid(run):
    return set(run.episodes["bonus"] / run.episodes["length"])


def test_from_the_command_in_a_worker_and_back_without_the_file(tmp_path):
    words = "train FrozenLake-v1 --method sarsa+mine.py:Flat --steps 200 --evaluations 0 --out run"

    assert main([*words.split(), "--set", "flat.amount=5", "flat.fade=0"]) == 0

    (tmp_path / "mine.py").unlink()
    run = outrider.load("run")
    assert run.method == "sarsa+flat" and paid(run) == {5} and run.policy()(0) in range(4)


def test_from_a_study(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)

    runs = outrider.study("study.toml", workers=0, progress=False)

    assert [paid(run) for run in runs.values()] == [{1}, {3}]


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("dqn+absent.py:Flat", "cannot be loaded: FileNotFoundError"),
        ("dqn+absent:Flat", "cannot be loaded: ModuleNotFoundError"),
        ("dqn+mine.py:Flan", "nearest is 'Flat'"),
        ("dqn+mine.py:jnp", "is not a part"),
        ("dqn+mine.py:Unfinished", "Unfinished cannot be made"),
        ("mine.py:Flat", "needs a learner first"),
    ],
)
def test_a_wrong_name_is_explained(method, message):
    with pytest.raises(outrider.InputError, match=message):
        train("FrozenLake-v1", method)
