"""The logs hold what the run's tables hold, once, however the run came about."""

import sys

import numpy as np
import pytest
from support import train
from tensorboard.backend.event_processing.event_file_loader import RawEventFileLoader
from tensorboard.compat.proto.event_pb2 import Event

from outrider import InputError
from outrider.runs import folder
from outrider.studies import assignment, station
from outrider.studies.series import series_of

OPTIONS = {"seeds": [0, 7], "evaluations": 2, "test_episodes": 2, "evaluation_episodes": 2}


def lake(out, steps=1_000, **options):
    return train("FrozenLake-v1", "dyna-q", steps=steps, out=out, **OPTIONS | options)


def logged(out, seed):
    """Every point in every file, by tag. TensorBoard's own reader checks the checksums."""
    points = {}
    for file in sorted((out / "tensorboard" / f"seed-{seed}").glob("events*")):
        for event in map(Event.FromString, RawEventFileLoader(str(file)).Load()):
            for value in event.summary.value:
                points.setdefault(value.tag, []).append((event.step, value.simple_value))
    return points


def assert_logs_match(run):
    for seed in run.seeds:
        expected = {}
        for name, table in {
            "episodes": run.episodes,
            "evaluations/greedy": run.evaluations,
        }.items():
            rows = table[table["seed"] == seed].set_index("step").drop(columns="seed")
            for column, values in rows.select_dtypes(["number", "bool"]).items():
                if points := list(values.dropna().astype(np.float32).items()):
                    expected[f"{name}/{column}"] = points
        assert {"episodes/return", "evaluations/greedy/success"} <= expected.keys()
        assert logged(run.path, seed) == expected


def test_logs_are_live_and_a_resumed_run_repeats_no_point(tmp_path, monkeypatch):
    def one_chunk(self):
        self._runner.advance(100)
        return self._runner.progress

    def fill_disk(*_):
        raise OSError("No space left")

    monkeypatch.setattr(station.Station, "advance", one_chunk)
    monkeypatch.setattr(assignment, "LOG_SECONDS", 0)
    monkeypatch.setattr(assignment, "LOG_SHARE", np.inf)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(folder, "write_checkpoint", fill_disk)
        lake(tmp_path, tensorboard=True)
    assert 800 < logged(tmp_path, 7)["episodes/return"][-1][0] <= 900

    assert_logs_match(lake(tmp_path, tensorboard=True))


def test_a_finished_run_gets_its_logs_and_they_follow_its_budget(tmp_path):
    lake(tmp_path)
    assert not (tmp_path / "tensorboard").exists()
    assert_logs_match(lake(tmp_path, tensorboard=True))

    files = set(tmp_path.glob("tensorboard/*/*"))
    lake(tmp_path, tensorboard=True)
    assert set(tmp_path.glob("tensorboard/*/*")) == files

    assert_logs_match(lake(tmp_path, 1_500, tensorboard=True))
    lake(tmp_path, 2_000)
    assert_logs_match(lake(tmp_path, 2_000, tensorboard=True))


def episodes(steps, values, finished):
    table = {"seed": np.zeros(len(steps), int), "step": np.array(steps), "x": np.array(values)}
    (series,) = series_of({"episodes": table}, finished)
    return list(zip(series.steps.tolist(), series.columns["x"].tolist(), strict=True))


def test_many_episodes_are_averaged_into_points_that_never_change():
    count = np.arange(1_024_000)

    whole = episodes(count + 1, count, finished=True)

    # 1,000 alone, then 250 for each of ten doublings; the first group is episodes 1,000 to 1,003.
    assert len(whole) == 1_000 + 10 * 250
    assert whole[999:1_001] == [(1_000, 999), (1_004, 1_001.5)]
    for cut, points in [(1_000, 1_000), (1_003, 1_000), (1_004, 1_001), (2_015, 1_251)]:
        assert episodes(count[:cut] + 1, count[:cut], finished=False) == whole[:points]
    assert episodes(count[:1_003] + 1, count[:1_003], finished=True)[-1] == (1_003, 1_001)


def test_episodes_that_end_at_one_step_are_one_point():
    assert episodes([8, 8, 8, 16], [1, np.nan, 3, 5], finished=False) == [(8, 2), (16, 5)]


def test_logs_need_a_folder_and_the_extra(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="give one with out"):
        lake(None, tensorboard=True)
    monkeypatch.setitem(sys.modules, "tensorboardX", None)
    with pytest.raises(InputError, match=r"outrider\[tensorboard\]"):
        lake(tmp_path / "run", tensorboard=True)
    assert not (tmp_path / "run").exists()
