"""One job as the parent sees it: driving a worker through it, and writing what comes back."""

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from outrider.runs import folder
from outrider.runs.arrays import Arrays
from outrider.runs.record import Block
from outrider.runs.run import Run
from outrider.studies.workers import Worker
from outrider.training.job import Job

if TYPE_CHECKING:
    from outrider.studies.logs import Logs

LOG_SECONDS = 2.0
# Logs are brought up to date less often if they would take more than this share of the time.
LOG_SHARE = 0.05


class Shared(NamedTuple):
    """What all the jobs of one call have in common."""

    checkpoint_seconds: float
    tensorboard: bool
    stopping: threading.Event
    records: threading.Lock
    """Held to change a run, which several jobs may belong to."""
    saving: threading.Semaphore
    """Bounds the checkpoints in the parent's memory, which a cluster's workers could fill."""


class Assignment:
    def __init__(self, run: Run, block: Block, job: Job, shared: Shared) -> None:
        self._run, self._block, self._job, self._shared = run, block, job, shared
        self.weight = len(block.seeds) * job.protocol.budget
        self.attempts = 0
        self._origin: Arrays | None = None
        self._saved_share = 0.0

    @property
    def name(self) -> str:
        return f"{self._run.method} on {self._run.env}, {self._block.label}"

    def attempt(self, worker: Worker, show: Callable[[float], None]) -> None:
        """Train until the job is done or the call is stopping."""
        shared = self._shared
        self.attempts += 1
        show(done := worker.call("begin", self._job, self._starting_point()))
        logs = self._logs()
        saved = next_log = time.monotonic()
        while done < 1 and not shared.stopping.is_set():
            show(done := worker.call("advance"))
            due = time.monotonic() - saved >= shared.checkpoint_seconds
            # The last checkpoint is what lets a finished run be given more steps.
            if due or done == 1 or shared.stopping.is_set():
                self._save(worker, done)
                saved = time.monotonic()
            if logs and done < 1 and (began := time.monotonic()) >= next_log:
                logs.extend(worker.call("series"))
                next_log = began + max(LOG_SECONDS, (time.monotonic() - began) / LOG_SHARE)
        if done < 1:
            return worker.call("release")
        results, self._origin = worker.call("finish"), None
        with shared.records:
            folder.add_results(self._run, self._block, results)
        if logs:
            logs.complete()

    def fail(self, reason: str) -> None:
        self._origin = None
        with self._shared.records:
            folder.write_record(self._run, msgspec.structs.replace(self._block, error=reason))

    def _starting_point(self) -> Arrays | None:
        """The last checkpoint, unless going on from it would let a death change the numbers."""
        compiled, path = self._job.task.record.compiled, self._run.path
        if compiled:
            return path and folder.read_checkpoint(path, self._block)
        # A checkpoint lacks a Gymnasium environment's insides, so its retry retraces every step.
        if self.attempts == 1:
            self._origin = path and folder.read_checkpoint(path, self._block)
        return self._origin

    def _save(self, worker: Worker, done: float) -> None:
        # A retry that has not caught up yet leaves the further checkpoint in place.
        if self._run.path and done >= self._saved_share:
            with self._shared.saving:
                folder.write_checkpoint(self._run.path, self._block, worker.call("save"))
            self._saved_share = done

    def _logs(self) -> "Logs | None":
        if not self._shared.tensorboard:
            return None
        from outrider.studies.logs import Logs

        return Logs(self._run, self._block)
