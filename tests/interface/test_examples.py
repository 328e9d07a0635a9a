"""Every script in examples/ runs, on a small budget."""

import runpy
import sys
from pathlib import Path

import pytest

from outrider.studies import workers

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.py"))


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda path: path.stem)
def test_it_runs_and_prints_its_result(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(script), "100"])
    monkeypatch.setattr(workers, "ProcessWorker", workers.LocalWorker)  # saves its imports

    runpy.run_path(str(script), run_name="__main__")

    assert capsys.readouterr().out.strip()
