import json
import pickle
import shutil
from pathlib import Path

import gymnasium
import pandas as pd
import pytest
from analysis.synthetic import comparison, scoring
from support import Corridor, assert_same_run, compare, final_returns, scores, train

import outrider
from outrider import Agent, InputError
from outrider.analysis.notes import caveats
from outrider.core.bonus import AbstractBonus
from outrider.envs.task import open_task
from outrider.learners import DynaQ
from outrider.runs.files import locked, slug
from outrider.training.runner import Runner

LAKE = {"env": "FrozenLake-v1", "method": "dyna-q", "steps": 3000, "seeds": 2, "evaluations": 2}


def contents(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def test_a_run_loads_as_it_was_without_unpickling(tmp_path, monkeypatch):
    run = train(**LAKE, out=tmp_path, settings={"learner.gamma": 0.9})
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.setattr(pickle, name, None)

    loaded = outrider.load(tmp_path)

    assert_same_run(loaded, run)
    assert loaded.record == run.record and loaded.settings["learner.gamma"] == 0.9
    assert loaded.record.format == 1 and "jax" in loaded.record.blocks[0].versions
    policies = loaded.policy(seed=1), run.policy(seed=1)
    assert [policies[0](obs) for obs in range(16)] == [policies[1](obs) for obs in range(16)]
    with pytest.raises(InputError, match="no results for seed 5"):
        loaded.policy(seed=5)


@pytest.mark.parametrize("method", ["gnn-irl", "dyna-q"])
def test_a_folder_of_format_one_opens_whole(method):
    run = outrider.load(Path(__file__).parent / "format-1" / method)

    assert set(run.tables) == {"episodes", "evaluations", "tests", "nodes", "edges"}
    env, policy = gymnasium.make("FrozenLake-v1", **run.record.task.kwargs), run.policy()
    obs, _ = env.reset()
    for _ in range(3):
        obs, reward, *_ = env.step(policy(obs))
    assert reward == 1


def test_a_folder_of_format_one_is_still_the_same_run(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "format-1" / "gnn-irl", tmp_path / "run")
    stored = outrider.load(folder)
    options = {"steps": 1500, "evaluations": 2, "test_episodes": 2, "out": folder}
    options["env_kwargs"] = task = stored.record.task.kwargs
    # The fixture's digest of its environment is not one that any release makes.
    digests = stored.record.task.fingerprint, open_task("FrozenLake-v1", task).record.fingerprint
    (folder / "run.json").write_text((folder / "run.json").read_text().replace(*digests))

    assert_same_run(train("FrozenLake-v1", "gnn-irl", settings=stored.settings, **options), stored)
    with pytest.raises(InputError, match=r"learner\.dueling is False, not True"):
        changed = stored.settings | {"learner.dueling": True}
        train("FrozenLake-v1", "gnn-irl", settings=changed, **options)


def test_a_stored_study_keeps_its_folders_and_its_scout_goes_on(tmp_path, no_report):
    fixture = Path(__file__).parent / "format-1"
    folder = shutil.copytree(fixture / "study", tmp_path / "study")
    (stored,) = outrider.load(folder).values()
    source = tmp_path / "longer.toml"
    source.write_text((fixture / "study.toml").read_text().replace("600", "900"))

    (longer,) = outrider.study(source, out=folder, workers=0, progress=False).values()

    assert longer.path == stored.path and longer.record.blocks[0].earlier_budgets == (600,)
    assert longer.episodes[: len(stored.episodes)].equals(stored.episodes)
    assert longer.episodes["step"].max() > 800


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"env": "Taxi-v4"}, "environment"),
        ({"method": "random"}, "method"),
        ({"settings": {"learner.gamma": 0.5}}, "learner.gamma is 0.99, not 0.5"),
        ({"env_kwargs": {"is_slippery": False}}, "env_kwargs"),
        ({"steps": 100}, "has had 3,000 steps"),
        ({"steps": None, "episodes": 5000}, "unit"),
    ],
)
def test_a_folder_that_holds_another_run_is_left_alone(tmp_path, change, cause):
    train(**LAKE, out=tmp_path)
    before = contents(tmp_path)

    with pytest.raises(InputError, match=f"holds another run.*{cause}"):
        train(**LAKE | change, out=tmp_path)

    assert contents(tmp_path) == before


def test_a_different_function_is_a_different_run(tmp_path):
    def run(limit):
        return train(lambda: Corridor(limit=limit), "random", steps=20, evaluations=0, out=tmp_path)

    assert_same_run(run(5), run(5))
    with pytest.raises(InputError, match="environment's code"):
        run(6)


def test_a_folder_of_other_files_or_in_use_is_refused(tmp_path):
    (tmp_path / "thesis.tex").write_text("precious")
    with pytest.raises(InputError, match="holds something else"):
        train(**LAKE, out=tmp_path)
    with pytest.raises(InputError, match="is a file"):
        train(**LAKE, out=tmp_path / "thesis.tex")
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]

    with locked(tmp_path / "busy"), pytest.raises(InputError, match="Another process"):
        train(**LAKE, out=tmp_path / "busy")


def test_more_seeds_leave_the_old_ones_alone(tmp_path):
    first = train(**LAKE, out=tmp_path)
    checkpoints = contents(tmp_path / "checkpoints")

    more = train(**LAKE | {"seeds": 4}, out=tmp_path)

    assert contents(tmp_path / "checkpoints").items() > checkpoints.items()
    pd.testing.assert_frame_equal(more.episodes.query("seed < 2"), first.episodes)
    assert_same_run(outrider.load(tmp_path), train(**LAKE | {"seeds": 4}, block_size=2))


def test_a_finished_run_can_be_given_more_steps(tmp_path):
    train(**LAKE, out=tmp_path)

    longer = train(**LAKE | {"steps": 6000}, out=tmp_path)

    assert longer.record.blocks[0].earlier_budgets == (3000,)
    assert "began under a budget of 3,000" in caveats(outrider.load(tmp_path), "it")[0]
    assert longer.evaluations["step"].tolist() == [1500, 3000, 6000] * 2
    # Dyna-Q has no schedule that depends on the budget, so nothing else tells the two apart.
    whole = train(**LAKE | {"steps": 6000})
    for run in (longer, whole):
        del run.tables["evaluations"]
        run.weights = {name: x for name, x in run.weights.items() if not name.startswith("best/")}
    assert_same_run(longer, whole)


def test_a_mistyped_budget_can_be_taken_back(tmp_path, monkeypatch):
    first = train(**LAKE, out=tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(Runner, "advance", None)
        with pytest.raises(outrider.TrainingError):
            train(**LAKE | {"steps": 3_000_000}, out=tmp_path)

    again = train(**LAKE, out=tmp_path)

    assert_same_run(again, first)
    assert again.record == first.record


def test_a_damaged_or_newer_folder_names_its_file(tmp_path):
    train(**LAKE, out=tmp_path)
    (tmp_path / "episodes.parquet").write_bytes(b"oops")
    with pytest.raises(InputError, match=r"episodes\.parquet is missing or damaged"):
        outrider.load(tmp_path)

    (tmp_path / "run.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="needs a newer Outrider"):
        outrider.load(tmp_path)


def test_a_comparison_grows_by_method_and_loads(tmp_path, monkeypatch):
    options = {"steps": 300, "seeds": 2, "evaluations": 1, "out": tmp_path}
    with monkeypatch.context() as patch:
        patch.setattr("outrider.analysis.report.write_report", lambda *_: None)
        compare(["Taxi-v3"], ["random"], **options)
    before = contents(tmp_path / "Taxi-v4" / "random" / "checkpoints")

    runs = compare(["Taxi-v3"], ["dyna-q"], **options, settings={"learner.gamma": 0.5})

    assert contents(tmp_path / "Taxi-v4" / "random" / "checkpoints") == before
    assert (
        list(runs)
        == list(outrider.load(tmp_path))
        == [("Taxi-v4", "random"), ("Taxi-v4", "dyna-q")]
    )
    assert runs["Taxi-v3"]["dyna-q"] is runs["Taxi-v4", "dyna-q"]
    assert "dyna-q" in (tmp_path / "report.html").read_text("utf-8")
    for other in ({"steps": 600}, {"env_kwargs": {"is_rainy": True}}):
        with pytest.raises(InputError, match="holds another run, random on Taxi-v4"):
            compare(["Taxi-v4"], ["dqn"], **options | other)


def test_an_environment_may_be_given_a_name_that_gymnasium_has_retired():
    run = scoring([1], env="Taxi-v3")

    runs = comparison(run)

    assert list(runs.values()) == [run] and runs["Taxi-v3"] == {"dqn": run}


def test_custom_parts_are_passed_back_in_only_if_the_policy_needs_them(tmp_path):
    class Nothing(AbstractBonus[None]):
        def init(self, spaces, environments, key):
            return None

        def reward(self, state, steps):
            return 0 * steps.reward

    class Mine(DynaQ):
        pass

    train(Corridor, Agent(DynaQ(), Nothing()), steps=500, evaluations=0, out=tmp_path / "bonus")
    train(Corridor, Agent(Mine()), steps=500, evaluations=0, out=tmp_path / "learner")

    assert outrider.load(tmp_path / "bonus").policy()(2) == 1
    with pytest.raises(InputError, match="Pass the agent back in"):
        outrider.load(tmp_path / "learner").policy()
    assert outrider.load(tmp_path / "learner", Agent(Mine())).policy()(2) == 1


def test_an_agent_passed_back_in_takes_the_runs_settings(tmp_path, no_report):
    class Mine(DynaQ):
        pass

    settings = {"learner.cells.low": [-1, -0.02], "learner.cells.high": [0, 0.02]}
    options = {"steps": 2000, "evaluations": 0, "settings": settings}
    runs = compare("MountainCar-v0", Agent(Mine()), out=tmp_path, **options)

    loaded = outrider.load(tmp_path, Agent(Mine()))

    obs = [[-0.5, 0.01], [-0.6, 0]]
    ours, theirs = (scores(results["MountainCar-v0", "mine"], obs) for results in (loaded, runs))
    assert theirs.any() and (ours == theirs).all()


def test_arguments_that_json_would_change_must_be_passed_back_in(tmp_path):
    def maze(walls):
        return Corridor(3 if (0, 1) in walls else 9)

    kwargs = {"walls": {(0, 1): 1}}
    train(maze, "dyna-q", steps=300, env_kwargs=kwargs, evaluations=0, out=tmp_path)

    with pytest.raises(InputError, match="Pass them back in"):
        outrider.evaluate(tmp_path, 1, maze)
    assert outrider.evaluate(tmp_path, 1, maze, kwargs)["return"].item() == -2


def test_evaluating_never_imports_what_a_file_names(tmp_path):
    run = train(Corridor, "dyna-q", steps=500, evaluations=1, out=tmp_path)
    record = json.loads((tmp_path / "run.json").read_text())
    record["task"]["id"] = "some_module:Corridor-v0"
    (tmp_path / "run.json").write_text(json.dumps(record))

    with pytest.raises(InputError, match="Pass it back in"):
        outrider.evaluate(tmp_path)
    assert outrider.evaluate(tmp_path, 3, Corridor)["return"].tolist() == [*final_returns(run)] * 3


def test_any_name_makes_a_harmless_and_distinct_folder():
    names = ["../up", "..", "a/b", "a b", "a_b", "CON", "-rf", "", "登山", "x" * 300, "x" * 301]

    slugs = [slug(name) for name in names]

    assert len(set(slugs)) == len(names)
    assert all(s.replace("_", "").isalnum() and s.isascii() and len(s) < 80 for s in slugs)
    assert slug("dqn+count") == "dqn+count" and "CON" not in slugs
