"""What every suite does: time Outrider and its peers on one piece of work, and check targets."""

import math
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from peers import Arrangement, Peer
from timing import CORES, Process, Timing, timed

OUTRIDER = [sys.executable, "-m", "outrider"]


class Target(NamedTuple):
    name: str
    value: float
    limit: float
    at_most: bool = False

    @property
    def met(self) -> bool:
        return self.value <= self.limit if self.at_most else self.value >= self.limit

    def __str__(self) -> str:
        verdict = "met" if self.met else "MISSED"
        return f"{self.name:44} {self.value:13,.2f}  target {self.limit:<10,} {verdict}"


class Options(NamedTuple):
    """The command line's choices; `run.main` describes them."""

    seeds: int
    steps: int | None
    repeats: int
    trials: bool
    peers: Path


class Work(NamedTuple):
    learner: str
    env: str
    settings: dict[str, Any]
    """By the names of the settings of Outrider's learner; each peer's script translates them."""
    default_steps: int
    options: Options

    @property
    def steps(self) -> int:
        return self.options.steps or self.default_steps

    def command(self, method: str, steps: int, *flags: str) -> Process:
        budget = f"--method {method} --seeds {self.options.seeds} --steps {steps} --evaluations 0"
        return Process([*OUTRIDER, "train", self.env, *budget.split(), *flags])

    def ours(self, method: str, *flags: str) -> Timing:
        settings = [f"learner.{name}={value}" for name, value in self.settings.items()]
        process = self.command(method, self.steps, *flags, "--set", *settings)
        return statistics.median_low(timed(process) for _ in range(self.options.repeats))

    def theirs(self, peer: Peer, trial_steps: int, measured_steps: int, **extra: str) -> Timing:
        """Try each arrangement briefly, then time the fastest and extrapolate to the whole work.

        Args:
            peer: Whom to time.
            trial_steps: Steps for each seed in a trial.
            measured_steps: The most steps that a seed then really runs.
            extra: Further entries for the peer's script.
        """
        seconds = {}
        for how in peer.arrangements if self.options.trials else ():
            seconds[how] = self._time(peer, how, trial_steps, extra).seconds
            print(f"  {peer.name} would take {seconds[how]:,.0f} s with {how}", flush=True)
        best = min(seconds, key=seconds.__getitem__, default=peer.arrangements[0])
        return self._time(peer, best, measured_steps, extra)

    def race(self, contenders: dict[str, Callable[[], Timing]]) -> dict[str, Timing]:
        """Time the contenders in turn, printing each result."""
        budget = f"{self.options.seeds} seeds x {self.steps:,} steps"
        print(f"{self.learner.upper()} on {self.env}, {budget}, {len(CORES)} cores", flush=True)
        timings = {}
        for name, measure in contenders.items():
            timing = timings[name] = measure()
            rate = self.options.seeds * self.steps / timing.seconds
            line = f"{name:18} {timing.seconds:7.1f} s {rate:9,.0f} steps/s"
            line += f" {timing.megabytes:6.0f} MB"
            if timing.measured < 1:
                line += f"  extrapolated from {timing.measured:.1%} of the steps"
            print(line, flush=True)
        return timings

    def _time(self, peer: Peer, how: Arrangement, steps: int, extra: dict[str, str]) -> Timing:
        steps, seeds, share = min(steps, self.steps), self.options.seeds, 1.0
        if peer.sequential:
            at_once = len(CORES) if how.pinned else 1
            seeds, share = min(seeds, at_once), 1 / math.ceil(seeds / at_once)
        budget = {"env": self.env, "seeds": list(range(seeds)), "steps": steps}
        work = self.settings | budget | extra | {"learner": self.learner}
        timing = timed(*peer.processes(self.options.peers, work, how))
        return timing.extrapolated(share * steps / self.steps)
