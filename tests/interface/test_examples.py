"""Every script in examples/ runs, and prints its result."""

import functools
import re
import runpy
import sys
from pathlib import Path

import pytest

import outrider

FOLDER = Path(__file__).parents[2] / "examples"
# The arguments, and what is printed. Those without a small budget must learn.
EXAMPLES = {
    "diagnose": (["10"], r"(?s)Never seen.*Badly scaled: obs\[1\].*Noise: obs\[2\]"),
    "export_policy": (["50"], r"policy-seed0-best.onnx earned -\d+"),
    "jax_environment": ([], r"Compiled: True. The policy reaches the top 100%"),
    "own_bonus": (["50"], r"The policy earns -\d+"),
    "own_environment": (["50"], r"The policy reaches the corner \d+%"),
    "stable_baselines": (["50"], r"Reached the goal in \d+ of \d+ episodes"),
}


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.glob("*.py")))
def test_it_runs_and_prints_its_result(name, tmp_path, monkeypatch, capsys):
    arguments, printed = EXAMPLES[name]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    brief = {"workers": 0, "evaluations": 1, "test_episodes": 2}
    if name == "export_policy":
        brief["method"] = "sarsa"  # scout is slow to compile, and its export has its own tests
    monkeypatch.setattr(outrider, "train", functools.partial(outrider.train, **brief))
    if name == "stable_baselines":
        sb3 = pytest.importorskip("stable_baselines3")
        # Whatever the budget, PPO takes a whole rollout and trains on it.
        monkeypatch.setattr(sb3, "PPO", functools.partial(sb3.PPO, n_steps=256, n_epochs=1))

    runpy.run_path(str(FOLDER / f"{name}.py"), run_name="__main__")

    assert re.search(printed, capsys.readouterr().out)
