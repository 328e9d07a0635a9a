"""Sharing jobs among workers, and giving a job out again when its worker dies."""

import collections
import itertools
import logging
import threading
import time
from collections.abc import Iterator
from typing import Any

from outrider.core.errors import TrainingError
from outrider.studies.assignment import Assignment, Shared
from outrider.studies.planning import Plan, demand
from outrider.studies.pools import Pool
from outrider.studies.progress import Progress
from outrider.studies.workers import Worker, WorkerDiedError, available_cores, check_patience

MAX_ATTEMPTS = 3

log = logging.getLogger("outrider")


class Scheduler:
    """Runs every unfinished block of the plans. A job that fails does not stop the others."""

    def __init__(
        self, plans: list[Plan], pool: Pool, checkpoint_seconds: float, tensorboard: bool
    ) -> None:
        self._plans, self._pool, self._stopping = plans, pool, threading.Event()
        saving = threading.Semaphore(available_cores())
        shared = Shared(checkpoint_seconds, tensorboard, self._stopping, threading.Lock(), saving)
        self._shapes = dict(_assignments(plans, shared))
        self._waiting = list(self._shapes)
        self._begun: set[int] = set()
        self._running, self._last_busy = 0, time.monotonic()
        self._changed = threading.Condition()
        self._fatal: list[BaseException] = []
        self.failures: list[TrainingError] = []

    def run(self, show_progress: bool) -> None:
        """Work until all is done. On Ctrl-C, save what is in progress and raise."""
        if not self._waiting:
            return
        fitting, job_bytes = demand(self._plans)
        workers = self._pool.take(min(len(self._waiting), fitting), job_bytes)
        weights = [item.weight for item in self._waiting]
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
                self._stop()
                for end in ends:
                    end.wait()
        if self._fatal:
            raise self._fatal[0]

    def _stop(self) -> None:
        with self._changed:
            self._stopping.set()
            self._changed.notify_all()

    def _work(self, worker: Worker, progress: Progress, end: threading.Event) -> None:
        try:
            shape = None
            while self._work_remains():
                # A worker whose node is gone may never be replaced, so it holds no job meanwhile.
                if not worker.ready():
                    self._check_patience()
                elif item := self._next(shape):
                    shape = self._shapes[item]
                    self._carry_out(item, worker, progress)
        except BaseException as error:  # a full disk, say: nothing else could be saved either
            self._fatal.append(error)
            self._stop()
        finally:
            end.set()

    def _work_remains(self) -> bool:
        """Wait for a job, as long as any is running and so might come back."""
        with self._changed:
            stopping = self._stopping.is_set
            self._changed.wait_for(lambda: stopping() or self._waiting or not self._running)
            return bool(self._waiting) and not stopping()

    def _check_patience(self) -> None:
        with self._changed:
            if not self._running:
                check_patience(self._last_busy)

    def _next(self, compiled: int | None) -> Assignment | None:
        """The next job: one that this worker has compiled, or else one that no other has."""
        with self._changed:
            if not self._waiting:
                return None
            alike = (item for item in self._waiting if self._shapes[item] == compiled)
            unclaimed = (item for item in self._waiting if self._shapes[item] not in self._begun)
            item = next(itertools.chain(alike, unclaimed, self._waiting))
            self._waiting.remove(item)
            self._begun.add(self._shapes[item])
            self._running += 1
            return item

    def _carry_out(self, item: Assignment, worker: Worker, progress: Progress) -> None:
        again = []
        try:
            with progress.job(item.name, item.weight) as show:
                try:
                    item.attempt(worker, show)
                except TrainingError as error:
                    if isinstance(error, WorkerDiedError) and item.attempts < MAX_ATTEMPTS:
                        raise
                    error.args = (f"{item.name} failed. {error}",)
                    self.failures.append(error)
                    item.fail(str(error))
        except WorkerDiedError as error:
            log.warning("%s will be tried again. %s", item.name, error)
            again = [item]
        with self._changed:
            self._waiting[:0] = again
            self._running, self._last_busy = self._running - 1, time.monotonic()
            self._changed.notify_all()


def _assignments(plans: list[Plan], shared: Shared) -> Iterator[tuple[Assignment, int]]:
    """Each job, with a number that it shares with the jobs that run the same compiled code."""
    numbers: dict[Any, int] = collections.defaultdict(itertools.count().__next__)
    for plan in plans:
        by_size: dict[int, int] = {}
        for block in plan.run.record.unfinished:
            job, size = plan.configuration.job(block.seeds), len(block.seeds)
            if size not in by_size:
                by_size[size] = numbers[job.shape()]
            yield Assignment(plan.run, block, job, shared), by_size[size]
