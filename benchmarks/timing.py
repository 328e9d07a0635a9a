"""Timing whole processes, and sharing seeds among cores."""

import os
import re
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
    training_seconds: float | None = None
    """The longest that a process says it trained for, start-up and compilation apart."""
    measured_steps: int | None = None
    """The steps that each seed really ran, if `seconds` is an extrapolation."""

    def extrapolated(self, measured_steps: int, steps: int) -> "Timing":
        """The time that a longer run would take: training grows, and start-up counts once."""
        if steps == measured_steps:
            return self
        if self.training_seconds is None:
            raise ValueError("To be extrapolated, a contender must print `training seconds: N`.")
        training = self.training_seconds * steps / measured_steps
        seconds = self.seconds - self.training_seconds + training
        return Timing(seconds, self.megabytes, training, measured_steps)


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
        log.seek(0)
        output = log.read()
    if any(status for _, status, _ in endings):
        raise SystemExit(f"{processes[0].command} failed:\n{output[-3000:]}")
    megabytes = max(usage.ru_maxrss for _, _, usage in endings) / 1024
    reports = re.findall(r"training seconds: (\d+\.\d+)", output)
    return Timing(seconds, megabytes, max(map(float, reports), default=None))
