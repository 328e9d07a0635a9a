"""The runner: all that the rest of the program sees of a job in training."""

import contextlib
import platform
import time
from importlib import metadata

import jax
import numpy as np

from outrider.core.errors import TrainingError
from outrider.core.values import MAX_INTEGER
from outrider.runs.arrays import Arrays, Results, named, restored
from outrider.runs.best import BEST
from outrider.training import loop, tables
from outrider.training.compiler import bind
from outrider.training.job import Job
from outrider.training.lanes import Lanes
from outrider.training.ledger import Ledger
from outrider.training.measurer import Measurer
from outrider.training.pages import paged, unpaged
from outrider.training.stopping import has_stop_rule, should_stop

# Progress and Ctrl-C wait for a chunk, so chunks are sized in time.
CHUNK_SECONDS = 0.25
# A narrower block must be compiled anew, which pays in long runs alone. The rule counts ticks and
# not seconds, since a block's width affects its rounding.
NARROW_AFTER = 100_000
_PACKAGES = ("outrider", "jax", "jaxlib", "equinox", "optax", "gymnasium", "numpy")


class Runner:
    """Trains a job from its start or from a checkpoint. How chunks fall changes no result."""

    def __init__(self, job: Job, checkpoint: Arrays | None = None) -> None:
        began = time.perf_counter()
        self._job, self._protocol, self._seeds = job, job.protocol, np.array(job.seeds)
        self._program = program = job.program(job.task.environments())
        self._copies, self._tables = program.copies, tables.Tables()
        self._ledger = Ledger.empty(len(job.seeds))
        if checkpoint:
            self._ledger = jax.tree.map(np.array, restored("ledger", checkpoint, self._ledger))
        self._measurer = Measurer(job, self._tables, self._ledger)
        try:
            self._compile(checkpoint)
        except BaseException:
            with contextlib.suppress(Exception):  # the first error is the one to report
                self.close()
            raise
        self._compile_seconds = time.perf_counter() - began
        self._chunk = 8

    @property
    def finished(self) -> bool:
        return not self._unfinished.any()

    @property
    def progress(self) -> float:
        """The share of the job that is done."""
        return float(np.where(self._unfinished, self._spent / self._protocol.budget, 1).mean())

    def advance(self, ticks: int | None = None) -> None:
        """Train for one chunk, of at most `ticks`, and make the measurements that fall due."""
        ledger, unfinished = self._ledger, self._unfinished
        # Ticks differ only among seeds that spent a budget of episodes and were then given more.
        tick = int(ledger.ticks[unfinished].min())
        running = unfinished & (ledger.ticks == tick)
        self._select(running, tick)
        stop = min([tick + (ticks or self._chunk), *ledger.ticks[unfinished & ~running]])
        spent, episodes = self._spent, ledger.episodes.copy()
        self._train(self._bounds(running, tick, *self._limits(stop, running)))
        if has_stop_rule(self._protocol):
            for lane in np.flatnonzero(ledger.episodes > episodes):
                seed = self._seeds[lane]
                ledger.stopped[lane] = should_stop(self._protocol, self._tables["episodes"], seed)
        passed = self._measurer.points_passed(self._spent) > self._measurer.points_passed(spent)
        self._measurer.evaluate(self._lanes, passed, running & ~self._unfinished)
        self._measurer.snapshot(self._lanes, episodes)

    def tables(self) -> dict[str, Arrays]:
        """All rows so far."""
        return tables.with_modes(self._tables.whole())

    def save(self) -> Arrays:
        """A checkpoint."""
        arrays = paged(named("state", self._lanes.whole())) | named("ledger", self._ledger)
        arrays |= self._measurer.best
        arrays["spent"] = np.minimum(self._spent, self._protocol.budget)
        for name, columns in self._tables.whole().items():
            for order, (column, values) in enumerate(columns.items()):
                arrays[f"tables/{name}/{order:03}/{column}"] = values
        return jax.tree.map(np.array, arrays)

    def results(self) -> Results:
        final, weights = self._measurer.conclude(self._lanes)
        versions = {name: metadata.version(name) for name in _PACKAGES}
        versions |= {"python": platform.python_version(), "device": jax.devices()[0].device_kind}
        seconds = float(self._ledger.seconds.sum())
        return Results(self.tables() | final, weights, seconds, self._compile_seconds, versions)

    def close(self) -> None:
        self._program.environments.close()
        self._measurer.close()

    @property
    def _spent(self) -> np.ndarray:
        if self._protocol.episodes:
            return self._ledger.episodes.copy()
        return self._ledger.ticks * self._copies

    @property
    def _unfinished(self) -> np.ndarray:
        return (self._spent < self._protocol.budget) & ~self._ledger.stopped

    def _compile(self, checkpoint: Arrays | None) -> None:
        """Make the block's state, and run it for no ticks."""
        program, tick = self._program, int(self._ledger.ticks.max())
        idle = self._bounds(self._unfinished, tick, 0)
        state = bind(loop.start, program, hot=False)(idle)
        if checkpoint:
            state = self._resume(state, checkpoint)
        self._columns = loop.log_columns(program, state)
        self._advance = bind(loop.advance, program, donate=True)
        self._lanes = Lanes(jax.block_until_ready(self._advance(state, idle))[0])
        self._check_environments(tick)

    def _resume(self, fresh: loop.SeedState, checkpoint: Arrays) -> loop.SeedState:
        columns: dict[str, Arrays] = {}
        for path in sorted(name for name in checkpoint if name.startswith("tables/")):
            _, table, _, column = path.split("/", 3)
            columns.setdefault(table, {})[column] = checkpoint[path]
        for table, rows in columns.items():
            self._tables.add(table, rows)
        for table in ("tests", "reach"):
            self._tables.drop(table, self._seeds[self._unfinished])
        self._measurer.best = {k: x for k, x in checkpoint.items() if k.startswith(BEST)}
        state = restored("state", unpaged(checkpoint), fresh)
        if not self._job.task.record.compiled:
            # The insides of a Gymnasium environment cannot be saved, so its episode restarts.
            state = state._replace(obs=fresh.obs, sums=fresh.sums)
        return jax.tree.map(jax.numpy.array, state)

    def _select(self, running: np.ndarray, tick: int) -> None:
        lanes, width = self._lanes, len(self._lanes.held)
        long = self._ledger.ticks[~running].max(initial=0) >= NARROW_AFTER
        lanes.run_only(running, long and self._job.task.record.compiled)
        if len(lanes.held) != width:
            began = time.perf_counter()
            idle = self._held(self._bounds(running, tick, 0))
            lanes.state = jax.block_until_ready(self._advance(lanes.state, idle))[0]
            self._compile_seconds += time.perf_counter() - began

    def _held(self, bounds: loop.Bounds) -> loop.Bounds:
        return jax.tree.map(lambda x: x[self._lanes.held] if x.ndim else x, bounds)

    def _bounds(
        self, running: np.ndarray, start: int, stop: int, marks: np.ndarray | int = MAX_INTEGER
    ) -> loop.Bounds:
        marks = np.where(running, marks, np.iinfo(np.int32).max)
        seeds, start_, stop_, marks = (
            np.array(x, np.int32) for x in (self._seeds, start, stop, marks)
        )
        return loop.Bounds(seeds, running, start_, stop_, marks)  # pyright: ignore[reportArgumentType]

    def _limits(self, stop: int, running: np.ndarray) -> tuple[int, np.ndarray]:
        """The tick and the episode counts at which the host next has something to do."""
        protocol, episodes, copies = self._protocol, self._ledger.episodes, self._copies

        def after(points: np.ndarray | list[int], spent: np.ndarray) -> np.ndarray:
            return np.append(points, MAX_INTEGER)[np.searchsorted(points, spent, "right")]

        point = np.minimum(after(self._measurer.points, self._spent), protocol.budget)
        marks = after([episode + 1 for episode in sorted(protocol.snapshots)], episodes)
        if has_stop_rule(protocol):
            marks = episodes + 1
        stop = min(stop, self._ledger.ticks[running][0] + loop.chunk_ticks(len(running) * copies))
        if protocol.episodes:
            return stop, np.minimum(marks, point)
        return min(stop, -(-point[running][0] // copies)), marks

    def _train(self, bounds: loop.Bounds) -> None:
        began = time.perf_counter()
        self._lanes.state, reached, log = self._advance(self._lanes.state, self._held(bounds))
        ticks = int(reached) - int(bounds.start)
        self._check_environments(int(bounds.start))
        seconds = time.perf_counter() - began
        self._chunk = int(np.clip(ticks * CHUNK_SECONDS / seconds, 1, 4 * self._chunk))
        self._chunk = min(self._chunk, loop.MAX_TICKS)
        running = np.asarray(bounds.active)
        log = self._lanes.widened(np.asarray(log)[:ticks], axis=1)
        self._log(log, running, seconds / running.sum() / ticks)

    def _check_environments(self, start: int) -> None:
        def place(lane: int, ticks: int) -> str:
            seed = self._seeds[lane // self._copies]
            return f"At step {(start + ticks) * self._copies:,} of seed {seed}"

        self._program.environments.check(place)

    def _log(self, log: np.ndarray, running: np.ndarray, tick_seconds: float) -> None:
        """Enter a chunk in the ledger and its finished episodes in their table."""
        ledger = self._ledger
        ended = (log[..., self._columns.index("ended")] > 0) & running[None, :, None]
        lanes, ticks, copies = np.nonzero(ended.transpose(1, 0, 2))
        logged = log[ticks, lanes, copies]
        self._check_finite(lanes, logged, running, log)
        rows = tables.episode_rows(
            dict(zip(self._columns, logged.T, strict=True)), self._job.agent.diagnostics
        )
        self._tables.add(
            "episodes",
            {
                "seed": self._seeds[lanes],
                "episode": ledger.episodes[lanes]
                + np.arange(len(lanes))
                - np.searchsorted(lanes, lanes),
                "step": (ledger.ticks[lanes] + ticks + 1) * self._copies,
                **{name: rows.pop(name) for name in ("return", "length", "terminated")},
                "seconds": ledger.seconds[lanes] + (ticks + 1) * tick_seconds,
                **rows,
            },
        )
        np.maximum.at(ledger.longest, lanes, logged[:, 1].astype(int))
        ledger.episodes[:] += ended.sum((0, 2))
        ledger.ticks[running] += len(log)
        ledger.seconds[running] += len(log) * tick_seconds

    def _check_finite(
        self, lanes: np.ndarray, logged: np.ndarray, running: np.ndarray, log: np.ndarray
    ) -> None:
        if np.isfinite(logged).all() and np.isfinite(log[-1, running]).all():
            return
        tick, lane, _, column = np.argwhere(~np.isfinite(log) & running[None, :, None, None])[0]
        step = (self._ledger.ticks[lane] + tick + 1) * self._copies
        raise TrainingError(
            f"The {self._columns[column]} of seed {self._seeds[lane]} became NaN or infinite at "
            f"step {step:,}."
        )
