"""Timing whole processes, and sharing seeds among cores."""

import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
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
    measured: float = 1.0
    """The share of the steps that really ran, if `seconds` is an extrapolation."""

    def extrapolated(self, share: float) -> "Timing":
        """The time for all the work, if this was a share: training grows, start-up counts once."""
        if self.training_seconds is None:
            raise ValueError("To be extrapolated, a contender must print `training seconds: N`.")
        training = self.training_seconds / share
        seconds = self.seconds - self.training_seconds + training
        return Timing(seconds, self.megabytes, training, share)


def timed(*processes: Process, cache: str | None = None) -> Timing:
    """Run the processes together until the last one exits, by default with nothing compiled."""
    with tempfile.TemporaryDirectory() as cold, tempfile.TemporaryFile("w+") as log:
        # The benchmarks' own tasks are found by their modules' names.
        shared = {"JAX_COMPILATION_CACHE_DIR": cache or cold, "PYTHONPATH": str(HERE)}
        began = time.perf_counter()
        started = [
            subprocess.Popen(
                ([] if core is None else ["taskset", "-c", str(core)]) + command,
                env=os.environ | shared | (environment or {}),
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
