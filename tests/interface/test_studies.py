import functools
import textwrap

import pytest
from support import assert_same_run

import outrider
from outrider import InputError
from outrider.studies.expansion import Expander
from outrider.studies.study_file import locate, read_study, shipped_studies
from outrider.training.job import Job
from outrider.training.runner import Runner

study = functools.partial(outrider.study, workers=0, progress=False)

BASE = """
envs = ["FrozenLake-v1"]
methods = ["dyna-q", "dyna-q+count"]
seeds = 2
steps = 2000
measure.evaluations = 1
env_kwargs.is_slippery = false
"""


def written(folder, text, base=BASE):
    path = folder / "study.toml"
    path.write_text(base + textwrap.dedent(text), "utf-8")
    return path


def expanded(path, scale="standard", inputs=None):
    return Expander(read_study(path, inputs), scale).reported({})


def test_inputs_fill_values_and_switch_experiments_on(tmp_path):
    text = """
    env_kwargs.map_name = "$map"
    inputs = { map = "4x4", extra = "none" }
    experiments = [{ name = "Always" }, { name = "$3 more", only_if = "$extra" }]
    """
    path = written(tmp_path, text)

    plain, given = expanded(path), expanded(path, inputs={"map": "8x8", "extra": "yes"})

    assert [x.name for x in plain.experiments + given.experiments] == ["Always"] * 2 + ["$3 more"]
    maps = [next(iter(x.configurations.values())).task.record.kwargs for x in (plain, given)]
    assert [kwargs["map_name"] for kwargs in maps] == ["4x4", "8x8"]
    with pytest.raises(outrider.InputError, match=r"Unknown input 'mpa'.*'map'"):
        expanded(path, inputs={"mpa": "8x8"})


def test_a_grid_crosses_only_the_settings_that_each_method_has(tmp_path):
    text = """
        variants = [{ epsilon.start = 1, epsilon.end = 0.5 }, { epsilon.start = 0.1 }]
        [grid]
        count.scale = [0.5, 2]
    """

    (experiment,), configurations = expanded(written(tmp_path, text))

    assert [entry.method for entry in experiment.entries] == ["dyna-q"] * 2 + ["dyna-q+count"] * 4
    last = experiment.entries[-1]
    assert last.varied == {"epsilon.start": 0.1, "count.scale": 2}
    assert configurations[last.folder].agent.settings().items() >= last.varied.items()
    assert len({configuration.job().shape() for configuration in configurations.values()}) == 2


def test_later_and_narrower_layers_win_and_equal_runs_are_shared(tmp_path):
    text = """
        settings."learner.gamma" = 0.5
        scale.quick = { episodes = 7, method.dyna-q.settings.learner.gamma = 0.25 }
        [[experiments]]
        name = "first"
        [[experiments]]
        name = "second"
        methods = ["dyna-q"]
        grid.learner.gamma = [0.5, 0.75]
        env.FrozenLake-v1.seeds = [5]
    """
    path = written(tmp_path, text)

    def summary(scale):
        return [
            (c.method, c.agent.settings()["learner.gamma"], c.seeds, c.protocol.budget)
            for c in expanded(path, scale).configurations.values()
        ]

    assert summary("standard") == [
        ("dyna-q", 0.5, (0, 1, 5), 2000),
        ("dyna-q+count", 0.5, (0, 1), 2000),
        ("dyna-q", 0.75, (5,), 2000),
    ]
    assert summary("quick")[0] == ("dyna-q", 0.25, (0, 1), 7)


def test_experiments_that_differ_only_in_budget_keep_their_folders_when_reordered(tmp_path):
    short, long = (f"[[experiments]]\nname = '{n}'\nsteps = {n}\n" for n in (100, 200))
    before = expanded(written(tmp_path, short + long)).experiments

    def again(text):
        return Expander(read_study(written(tmp_path, text)), "standard").reported({}, before)

    assert before[0].entries != before[1].entries
    assert again(long + short).experiments == before[::-1]
    assert again(long).experiments == before[1:]


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = written(tmp_path, 'title = "Études"\ndescription = """\na\nb"""\n')
    clean = read_study(path)

    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))

    assert read_study(path) == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("titel = 'x'", "Unknown key 'titel'. The nearest is 'title'"),
        ("evaluations = 3", "measure.evaluations"),
        ("block_size = 'two'", "block_size: Expected int, got str"),
        ("title = ", "line 8"),
        ("[[experiments]]\nname = 'a'\nmethod_s = []", "experiments[0]: Unknown key 'method_s'"),
        ("[[experiments]]\nname = 'a'\nfigures = ['heatmap']", "The nearest is 'heatmaps'"),
        ("[[experiments]]\nname = 'a'\n[[experiments]]\nname = 'a'", "Two experiments"),
        ("[[experiments]]\nname = 'a'\nmethods = ['dqn']\ngrid.count.scale = [1]", "needs count"),
        ("scale.quik.seeds = 1", "The nearest is 'quick'"),
        ("env.FrozenLake.seeds = 1", "The nearest is 'FrozenLake-v1'"),
        ("scale.paper.settings.learner.gama = 1", "The nearest is 'learner.gamma'"),
        ("method.dyna-q.settings.count.scale = 1", "needs count"),
        ("grid.count.scale = 1", "grid.count.scale must be a list"),
        ("grid.count.scale = [1, 'big']", "count.scale cannot be 'big'"),
        ("settings.learner.slots = 2_000_000_000", "GB of memory"),
        (f"grid.count = {{ scale = {[*range(999)]}, fade = {[*range(999)]} }}", "limit is 5,000"),
        ("tuning.grid.count.scale = [1, 2]", "dyna-q has 1 candidates"),
        ("tuning = { first_seed = 1, grid.learner.gamma = [0.5, 1] }", "Seed 1 is both"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_named_with_its_fault_before_anything_runs(tmp_path, text, message):
    with pytest.raises(InputError) as caught:
        study(written(tmp_path, text), out=tmp_path / "out")

    assert "study.toml" in str(caught.value) and message in str(caught.value)
    assert not (tmp_path / "out").exists()


def test_tuning_picks_on_its_own_seeds_and_the_choice_is_reported(tmp_path, no_report):
    # With gamma at zero, no value reaches the start, so that candidate must lose.
    text = """
        settings.epsilon = { start = 1, decay = 1 }
        tuning = { methods = ["dyna-q"], steps = 4000, grid.learner.gamma = [0, 0.9] }
    """

    runs = study(written(tmp_path, text), out=tmp_path / "out")

    assert [(t.settings["learner.gamma"], t.chosen) for t in runs.manifest.tuning] == [
        (0, 0),
        (0.9, 1),
    ]
    assert [run.settings["learner.gamma"] for run in runs.values()] == [0.9, 0.99]
    assert all(run.seeds == [0, 1] for run in runs.values())
    tuning = outrider.load(tmp_path / "out" / "_tuning")
    assert all(run.seeds == [10_000, 10_001] for run in tuning.values())


def test_an_edited_study_runs_only_what_is_new(tmp_path, monkeypatch, no_report):
    first = study(written(tmp_path, "", BASE.replace(', "dyna-q+count"', "")), out=tmp_path / "out")
    begun, begin = [], Runner.__init__

    def noting(self, job, checkpoint):
        begun.append((len(job.agent.bonuses), job.seeds))
        begin(self, job, checkpoint)

    monkeypatch.setattr(Runner, "__init__", noting)

    same = study(tmp_path / "study.toml", out=tmp_path / "out")
    study(written(tmp_path, "", BASE.replace("seeds = 2", "seeds = 4")), out=tmp_path / "out")

    assert_same_run(*(runs["FrozenLake-v1", "dyna-q"] for runs in (same, first)))
    assert begun == [(0, (2, 3)), (1, (0, 1, 2, 3))]
    with pytest.raises(InputError, match="at standard scale"):
        study(tmp_path / "study.toml", "quick", out=tmp_path / "out")


def test_a_job_that_goes_nan_is_named_and_the_rest_finish(tmp_path):
    text = """
        title = "<b>Mine</b>"
        grid.learner.learning_rate = [1e30, 1e-3]
    """
    base = 'envs = ["CartPole-v1"]\nmethods = ["dqn"]\nseeds = 2\nsteps = 500\n'

    runs = study(written(tmp_path, text, base), out=tmp_path / "out")

    assert [run.seeds for run in runs.values()] == [[], [0, 1]]
    (failure,) = runs.failures
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "dqn on CartPole-v1, seeds 0, 1 failed" in failure and failure in page
    assert "<b>Mine" not in page


@pytest.mark.parametrize("scale", ["quick", "standard", "paper"])
@pytest.mark.parametrize("name", shipped_studies())
def test_every_shipped_configuration_is_valid(name, scale, monkeypatch):
    if scale != "quick":  # tracing each of hundreds of agents would take minutes
        monkeypatch.setattr(Job, "seed_bytes", lambda job: 1)
    experiments, configurations = expanded(locate(name), scale)

    assert {e.folder for x in experiments for e in x.entries} == configurations.keys() != set()
