"""Timing whole processes, and sharing seeds among cores."""

import os
import subprocess
import tempfile
import time
from typing import NamedTuple

CORES = sorted(os.sched_getaffinity(0))


class Process(NamedTuple):
    command: list[str]
    core: int | None = None
    """The one core that it may use; None for all."""
    environment: dict[str, str] | None = None


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    """The peak resident memory of the largest process, workers included."""


def timed(*processes: Process) -> Timing:
    """Run the processes together, from a cold compilation cache, until the last one exits."""
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        started = [
            subprocess.Popen(
                ([] if core is None else ["taskset", "-c", str(core)]) + command,
                env=os.environ | {"JAX_COMPILATION_CACHE_DIR": cache} | (environment or {}),
                stdout=log,
                stderr=log,
            )
            for command, core, environment in processes
        ]
        endings = [os.wait4(process.pid, 0) for process in started]
        seconds = time.perf_counter() - began
        if any(status for _, status, _ in endings):
            log.seek(0)
            raise SystemExit(f"{processes[0].command} failed:\n{log.read()[-3000:]}")
    return Timing(seconds, max(usage.ru_maxrss for _, _, usage in endings) / 1024)
