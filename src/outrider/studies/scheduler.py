"""Sharing jobs among workers, and keeping each run's folder up to date as they go."""

import itertools
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from outrider.core.errors import TrainingError
from outrider.runs import folder
from outrider.runs.record import Block
from outrider.runs.run import Run
from outrider.studies.planning import Plan, workers_that_fit
from outrider.studies.progress import Progress
from outrider.studies.workers import Pool, Worker
from outrider.training.job import Job


class _Item(NamedTuple):
    run: Run
    block: Block
    job: Job
    shape: Any

    @property
    def name(self) -> str:
        seeds = self.block.seeds
        listed = f"seed {seeds[0]}" if len(seeds) == 1 else f"seeds {', '.join(map(str, seeds))}"
        if len(seeds) > 5 and seeds == tuple(range(seeds[0], seeds[-1] + 1)):
            listed = f"seeds {seeds[0]} to {seeds[-1]}"
        return f"{self.run.method} on {self.run.env}, {listed}"


class Scheduler:
    """Runs every unfinished block of the plans. A job that fails does not stop the others."""

    def __init__(self, plans: list[Plan], pool: Pool, checkpoint_seconds: float) -> None:
        self._plans, self._pool, self._checkpoint_seconds = plans, pool, checkpoint_seconds
        self._waiting = [
            _Item(plan.run, block, job, job.shape())
            for plan in plans
            for block in plan.run.record.unfinished
            for job in [plan.configuration.job(block.seeds)]
        ]
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._begun: set[Any] = set()
        self._fatal: list[BaseException] = []
        self.failures: list[TrainingError] = []

    def run(self, show_progress: bool) -> None:
        """Work until all is done. On Ctrl-C, save what is in progress and raise."""
        if not self._waiting:
            return
        workers = self._pool.take(min(len(self._waiting), workers_that_fit(self._plans)))
        weights = [self._weight(item) for item in self._waiting]
        with Progress(sum(weights), len(weights), show_progress) as progress:
            ends = [threading.Event() for _ in workers]
            for worker, end in zip(workers, ends, strict=True):
                threading.Thread(
                    target=self._work, args=(worker, progress, end), daemon=True
                ).start()
            try:
                for end in ends:
                    end.wait()
            finally:
                self._stopping.set()
                for end in ends:
                    end.wait()
        if self._fatal:
            raise self._fatal[0]

    @staticmethod
    def _weight(item: _Item) -> int:
        return len(item.block.seeds) * item.job.protocol.budget

    def _work(self, worker: Worker, progress: Progress, end: threading.Event) -> None:
        try:
            item = None
            while not self._stopping.is_set() and (item := self._next(item)):
                with progress.job(item.name, self._weight(item)) as show:
                    self._attempt(worker, item, show)
        except BaseException as error:  # a full disk, say: nothing else could be saved either
            self._fatal.append(error)
            self._stopping.set()
        finally:
            end.set()

    def _next(self, last: _Item | None) -> _Item | None:
        """The next job: one that this worker has compiled, or else one that no other has."""
        with self._lock:
            if not self._waiting:
                return None
            alike = (i for i, item in enumerate(self._waiting) if last and item.shape == last.shape)
            unclaimed = (i for i, item in enumerate(self._waiting) if item.shape not in self._begun)
            item = self._waiting.pop(next(itertools.chain(alike, unclaimed), 0))
            self._begun.add(item.shape)
            return item

    def _attempt(self, worker: Worker, item: _Item, show: Callable[[float], None]) -> None:
        try:
            self._train(worker, item, show)
        except TrainingError as error:
            error.args = (f"{item.name} failed. {error}",)
            with self._lock:
                self.failures.append(error)
                folder.write_record(item.run, msgspec.structs.replace(item.block, error=str(error)))

    def _train(self, worker: Worker, item: _Item, show: Callable[[float], None]) -> None:
        run, block = item.run, item.block
        done = worker.call("begin", item.job, run.path and folder.read_checkpoint(run.path, block))
        saved = time.monotonic()
        while done < 1 and not self._stopping.is_set():
            show(done := worker.call("advance"))
            due = time.monotonic() - saved >= self._checkpoint_seconds
            # The last checkpoint is what lets a finished run be given more steps.
            if run.path and (due or done == 1 or self._stopping.is_set()):
                folder.write_checkpoint(run.path, block, worker.call("save"))
                saved = time.monotonic()
        if done < 1:
            return worker.call("release")
        results = worker.call("finish")
        with self._lock:
            folder.add_results(run, block, results)
