"""A worker's side: it holds one runner at a time and answers calls about it."""

import gc
import logging
import os
import pickle
import sys
import time
import traceback
from typing import Any

import jax
import platformdirs

from outrider.core.errors import OutriderError, TrainingError
from outrider.runs.arrays import Arrays, Results
from outrider.studies.capacity import device_memory
from outrider.studies.series import Series, series_of
from outrider.training.job import Job
from outrider.training.runner import CHUNK_SECONDS, Runner

MAX_CACHE_BYTES = 2**30

log = logging.getLogger("outrider")


class Station:
    _runner: Runner

    def call(self, name: str, *arguments: Any) -> Any:
        try:
            return getattr(self, name)(*arguments)
        except Exception as error:
            self.release()
            ours = isinstance(error, OutriderError)
            failure = TrainingError(str(error) if ours else f"{type(error).__name__}: {error}")
            notes = getattr(error, "__notes__", ()) if ours else traceback.format_exception(error)
            if notes:
                failure.add_note("".join(notes))
            raise failure from None

    def answer(self, request: bytes) -> Any:
        """The reply to a call from another process, or its failure."""
        try:
            return self.call("relay", request)
        except TrainingError as failure:
            return failure

    def relay(self, request: bytes) -> Any:
        """Unpickle the parent's call here, where an import that fails is the job's failure."""
        name, arguments = pickle.loads(request)
        return getattr(self, name)(*arguments)

    def device_memory(self) -> int | None:
        return device_memory()

    def begin(self, job: Job, checkpoint: Arrays | None) -> float:
        self._runner = Runner(job, checkpoint)
        return self._runner.progress

    def advance(self) -> float:
        """Train for a moment, and return the share of the job that is done."""
        deadline = time.perf_counter() + CHUNK_SECONDS / 2
        while not self._runner.finished and time.perf_counter() < deadline:
            self._runner.advance()
        return self._runner.progress

    def save(self) -> Arrays:
        return self._runner.save()

    def series(self) -> list[Series]:
        return series_of(self._runner.tables(), finished=False)

    def finish(self) -> Results:
        results = self._runner.results()
        self.release()
        return results

    def release(self) -> None:
        if runner := vars(self).pop("_runner", None):
            try:
                runner.close()
            except Exception as error:  # which must cost neither the results nor an earlier error
                log.warning("An environment could not be closed: %r", error)


def serve() -> None:
    """Answer the parent's calls until it goes away."""
    # The pipes move out of the way, so that an environment that prints cannot corrupt them.
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    configure()
    station = Station()
    try:
        while True:
            pickle.dump(station.answer(pickle.load(requests)), replies)
            replies.flush()
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):
        os._exit(0)


def configure() -> None:
    """Set up a process that does nothing but train."""
    # With one thread, a callback that waits for an asynchronous transfer never returns.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    keep_compiled_code()
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
    gc.freeze()  # the collector would otherwise walk every imported module while JAX traces
    gc.enable()


def keep_compiled_code() -> None:
    """Turn JAX's cache on disk on, unless the user has chosen its folder."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("outrider"))
        jax.config.update("jax_compilation_cache_max_size", MAX_CACHE_BYTES)
