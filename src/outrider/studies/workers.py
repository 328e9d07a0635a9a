"""Worker processes, and the calls by which one is driven through a job.

Only the parent writes files, so a worker that is orphaned or far away needs no access to them.
This module starts workers before anything heavy is imported, and so imports little itself.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import time
from typing import Any, Protocol

import psutil

from outrider.core.errors import InputError, TrainingError
from outrider.core.sending import pickled

PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"
# One thread a worker: for networks this small, threads cost more than they bring.
_ONE_THREAD = dict.fromkeys(("PJRT_NPROC", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
WORKER_VARIABLES = _ONE_THREAD | {"JAX_ENABLE_X64": "0"}
# Nothing is collected during the imports, where it would find little and take a tenth of the time.
_BOOT = (
    "import gc, pickle, sys; gc.disable(); sys.path[:] = pickle.load(sys.stdin.buffer); "
    "from outrider.studies.station import serve; serve()"
)
# How long a call waits while it has no worker at all.
PATIENCE_SECONDS = 600


class WorkerDiedError(TrainingError):
    """A worker was lost, through no fault of its job's that we know of."""


class Worker(Protocol):
    def ready(self) -> bool:
        """Whether it can be given a job. It waits for a moment before it says no."""
        ...

    def call(self, name: str, *arguments: Any) -> Any:
        """Run a method of the worker's `Station`. Any failure there is a `TrainingError`."""

    def close(self) -> None: ...


def packed(name: str, arguments: tuple[Any, ...]) -> bytes:
    """A call, in the form that `Station.answer` takes."""
    try:
        return pickled((name, arguments))
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"The environment or method cannot be sent to a worker process ({error}). "
            "Pass workers=0 to train in this process."
        ) from error


def unpacked(reply: Any) -> Any:
    if isinstance(reply, TrainingError):
        raise reply
    return reply


class LocalWorker:
    """Trains in this process, for debuggers and for environments that cannot be pickled."""

    def __init__(self) -> None:
        from outrider.studies.station import Station, keep_compiled_code

        keep_compiled_code()
        self._station = Station()

    def ready(self) -> bool:
        return True

    def call(self, name: str, *arguments: Any) -> Any:
        return self._station.call(name, *arguments)

    def close(self) -> None:
        self._station.release()


class ProcessWorker:
    """A fresh interpreter, which needs no main guard in the user's script."""

    def __init__(self) -> None:
        self._process = self._spawn()

    def _spawn(self) -> Any:
        process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # The first to use a GPU would otherwise take most of its memory.
            env=os.environ | WORKER_VARIABLES | {PREALLOCATE: "false"},
            start_new_session=True,  # Ctrl-C is for the parent, which first asks for a checkpoint
        )
        pickle.dump(sys.path, process.stdin)
        process.stdin.flush()
        return process

    def ready(self) -> bool:
        if self._process.poll() is not None:
            self.close()
            self._process = self._spawn()
        return True

    def call(self, name: str, *arguments: Any) -> Any:
        request = packed(name, arguments)
        try:
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            reply = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            status = self._process.wait()
            raise WorkerDiedError(f"Its process died with status {status}.") from None
        return unpacked(reply)

    def close(self) -> None:
        self._process.kill()
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        self._process.stdout.close()
        self._process.wait()


def check_patience(since: float) -> None:
    """Give up if there has been no worker for long, by `time.monotonic`."""
    if time.monotonic() - since > PATIENCE_SECONDS:
        raise TrainingError(
            f"No worker could be started for {PATIENCE_SECONDS} seconds: the cluster's nodes are "
            "busy or gone. With a folder for the results, the same command resumes."
        )


def available_cores() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1
