"""A job whose worker dies is tried again, a bounded number of times, to the same result."""

import functools

import pytest
from support import Corridor, assert_same_run, train

from outrider import TrainingError
from outrider.runs import folder
from outrider.studies import station, workers
from outrider.studies.workers import LocalWorker, WorkerDiedError
from outrider.training.runner import Runner

dyna_q = functools.partial(train, method="dyna-q", evaluations=0)


@pytest.fixture
def mortal(monkeypatch):
    """Workers advance by 10 steps a call, and die after the shares that the test lists."""
    deaths, starts = [], []

    def advance(self):
        self._runner.advance(10)
        return self._runner.progress

    def call(self, name, *arguments):
        if name == "advance" and deaths and self._station._runner.progress >= deaths[0]:
            del deaths[0]
            self._station.release()
            raise WorkerDiedError("It died.")
        reply = self._station.call(name, *arguments)
        starts.extend([reply] * (name == "begin"))
        return reply

    monkeypatch.setattr(station.Station, "advance", advance)
    monkeypatch.setattr(LocalWorker, "call", call)
    return deaths, starts


def test_a_bridged_retry_starts_where_its_call_did(tmp_path, mortal):
    deaths, starts = mortal
    runs = []
    for name, dying in {"unbroken": [], "broken": [0.7, 0.9]}.items():
        dyna_q(Corridor, steps=50, out=tmp_path / name)
        deaths[:], starts[:] = dying, []
        runs.append(dyna_q(Corridor, steps=100, out=tmp_path / name, checkpoint_seconds=0))

    assert starts == [0.5, 0.5, 0.5]
    assert_same_run(*runs)


def test_the_third_death_fails_the_job_and_leaves_its_furthest_checkpoint(tmp_path, mortal):
    mortal[0][:] = [0.8, 0.2, 0.2]

    with pytest.raises(TrainingError, match=r"seed 0 failed\. It died\."):
        dyna_q(Corridor, steps=100, out=tmp_path, checkpoint_seconds=0)

    (block,) = folder.read_run(tmp_path).record.blocks
    assert folder.read_checkpoint(tmp_path, block)["spent"] == [80]


def test_an_environments_own_exception_is_not_retried(mortal):
    class Faulty(Corridor):
        def step(self, action):
            raise KeyError("wheel")

    with pytest.raises(TrainingError, match="wheel"):
        dyna_q(Faulty, steps=100)

    assert mortal[1] == [0]


def test_an_environment_that_cannot_close_costs_neither_results_nor_the_first_error(
    monkeypatch, caplog
):
    def close(runner, close=Runner.close):
        close(runner)
        raise OSError("stuck")

    monkeypatch.setattr(Runner, "close", close)
    assert dyna_q(Corridor, steps=100).seeds == [0] and "stuck" in caplog.text

    monkeypatch.setattr(Runner, "advance", lambda _: 1 / 0)
    with pytest.raises(TrainingError, match="ZeroDivisionError"):
        dyna_q(Corridor, steps=100)


def test_a_call_that_can_get_no_worker_gives_up(monkeypatch):
    monkeypatch.setattr(LocalWorker, "ready", lambda _: False)
    monkeypatch.setattr(workers, "PATIENCE_SECONDS", 0)

    with pytest.raises(TrainingError, match="No worker could be started"):
        dyna_q(Corridor, steps=100)
