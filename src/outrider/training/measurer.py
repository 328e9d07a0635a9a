"""What is measured of a job's seeds between chunks: evaluations, maps and snapshots."""

from typing import Any

import numpy as np

from outrider.runs.arrays import Arrays, named
from outrider.runs.best import best_evaluation, best_name
from outrider.training import tables
from outrider.training.evaluation import Evaluator
from outrider.training.job import Job
from outrider.training.lanes import Lanes, lane_of
from outrider.training.ledger import Ledger
from outrider.training.loop import SeedState


class Measurer:
    """Adds rows to the runner's tables, and changes no training state."""

    def __init__(self, job: Job, rows: tables.Tables, ledger: Ledger) -> None:
        self._job, self._protocol, self._tables, self._ledger = job, job.protocol, rows, ledger
        self._learner, self._spaces = job.agent.exploiter, job.task.record.spaces
        seeds, budget, count = list(job.seeds), job.protocol.budget, job.protocol.evaluations
        self._evaluators = {
            table: Evaluator(job.task, self._learner, seeds, table == "sampled")
            for table in ("evaluations", "sampled")[: 1 + job.protocol.sampled]
        }
        spread = job.task._replace(test_goals="uniform")
        self._reach = (
            [Evaluator(spread, self._learner, seeds)] if job.protocol.reach_episodes else []
        )
        self.points = np.unique(-(-budget * np.arange(1, count + 1) // max(count, 1)))
        """How much of its budget a seed has spent at each evaluation."""
        self.best: Arrays = {}
        """Each seed's weights at its best evaluation so far."""

    def points_passed(self, spent: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.points, spent, "right")

    def evaluate(self, lanes: Lanes, passed: np.ndarray, last: np.ndarray) -> None:
        """Evaluate the seeds that have `passed` a point, and test those at their `last`."""
        protocol, longest = self._protocol, self._ledger.longest
        if not protocol.evaluations or not (passed | last).any():
            return
        counts = np.where(last, protocol.test_episodes, passed * protocol.evaluation_episodes)
        weights = lanes.widened(self._job.agent.weights(lanes.state.agent))
        for table, evaluator in self._evaluators.items():
            played = evaluator(weights, counts, longest, protocol.evaluation_steps)
            for lane in np.flatnonzero(counts).tolist():
                self._enter(table, lane, played, last[lane])
        for evaluator in self._reach if last.any() else ():
            reaching = last * protocol.reach_episodes
            self._tables.add(
                "reach", evaluator(weights, reaching, longest, protocol.evaluation_steps)
            )
        for lane in np.flatnonzero(counts).tolist():
            self._keep_if_best(lane, weights)
            if protocol.maps:
                self._map(lane, lanes[lane])

    def snapshot(self, lanes: Lanes, before: np.ndarray) -> None:
        """Take the snapshots that fell due since the seeds had finished `before` episodes."""
        for episode in self._protocol.snapshots:
            due = (before <= episode) & (episode < self._ledger.episodes)
            for lane in np.flatnonzero(due).tolist():
                self._snapshot(lane, lanes[lane], episode)

    def conclude(self, lanes: Lanes) -> tuple[dict[str, Arrays], Arrays]:
        """The tables that are made at the end, and the weights to keep."""
        final, weights = tables.Tables(), {}
        for lane, seed in enumerate(self._job.seeds):
            state = lanes[lane]
            weights |= named(str(seed), self._job.agent.weights(state.agent))
            if self._protocol.evaluations and not self._latest_is_best(lane):
                own = f"{best_name(seed)}/"
                weights |= {name: x for name, x in self.best.items() if name.startswith(own)}
            final.add("nodes", {"seed": seed, **tables.node_rows(state.coverage)})
            final.add("edges", {"seed": seed, **tables.edge_rows(state.coverage)})
            if self._protocol.trace:
                final.add("trace", {"seed": seed, **self._trace(lane, state, self._protocol.trace)})
        return final.whole(), weights

    def close(self) -> None:
        for evaluator in [*self._evaluators.values(), *self._reach]:
            evaluator.close()

    def _enter(self, table: str, lane: int, played: Arrays, last: bool) -> None:
        seed, ledger = self._job.seeds[lane], self._ledger
        rows = {name: x[played["seed"] == seed] for name, x in played.items()}
        step = ledger.ticks[lane] * self._learner.copies
        means = {name: rows[name].mean() for name in ("return", "success")}
        self._tables.add(
            table, {"seed": seed, "episode": ledger.episodes[lane], "step": step} | means
        )
        if last and table == "evaluations":
            self._tables.add("tests", rows)

    def _rows(self, table: str, lane: int) -> Arrays:
        own = self._tables[table]["seed"] == self._job.seeds[lane]
        return {name: column[own] for name, column in self._tables[table].items()}

    def _latest_is_best(self, lane: int) -> bool:
        rows = self._rows("evaluations", lane)
        return best_evaluation(rows, self._spaces) == len(rows["seed"]) - 1

    def _keep_if_best(self, lane: int, weights: Any) -> None:
        if self._latest_is_best(lane):
            self.best |= named(best_name(self._job.seeds[lane]), lane_of(weights, lane))

    def _map(self, lane: int, state: SeedState) -> None:
        ticks, copies = int(self._ledger.ticks[lane]), self._learner.copies
        since = np.append(0, self._rows("evaluations", lane)["step"])[-2] // copies
        for table, rows in self._job.agent.maps(state.agent, since, ticks).items():
            self._tables.add(table, {"seed": self._job.seeds[lane], "step": ticks * copies} | rows)

    def _snapshot(self, lane: int, state: SeedState, episode: int) -> None:
        where = {"seed": self._job.seeds[lane], "episode": episode}
        weights = self._job.agent.weights(state.agent)
        self._tables.add(
            "values", where | tables.value_rows(self._learner, weights, state.coverage)
        )
        if self._learner.copies == 1:
            length = self._rows("episodes", lane)["length"][episode]
            self._tables.add("paths", where | self._trace(lane, state, length))

    def _trace(self, lane: int, state: SeedState, count: int) -> Arrays:
        assert state.trace is not None
        return tables.trace_rows(self._spaces, state.trace, self._ledger.ticks[lane], count)
