"""The examples in the manual run as they are written."""

import re
from pathlib import Path

import outrider
from outrider.testing import check_bonus

DOCS = Path(__file__).parents[2] / "docs"


def example(page, language):
    return re.search(f"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)[1]


def test_the_example_bonus(tmp_path):
    (tmp_path / "mine.py").write_text(source := example("add-a-bonus.md", "python"))

    check_bonus(f"{tmp_path / 'mine.py'}:Distance")

    assert len(source.splitlines()) <= 30


def test_the_example_subgoals(capsys):
    exec(example("shaping.md", "python").replace("10_000", "600, workers=0, evaluations=0"))

    assert re.search(r"subgoals.achieved\n0 +-200.0 +\d", capsys.readouterr().out)


def test_the_example_study(tmp_path):
    # Tuned on as many seeds as are reported, so that each method compiles once.
    text = example("studies.md", "toml").replace("2_000", "300").replace("seeds = 3", "seeds = 2")
    (tmp_path / "study.toml").write_text(f"measure.test_episodes = 10\n{text}")

    runs = outrider.study(tmp_path / "study.toml", "quick", workers=0, progress=False)

    assert len(runs) == 2 + 4 and len(runs.manifest.tuning) == 6 and not runs.failures
