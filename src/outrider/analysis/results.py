"""A comparison's entries with their metrics, arranged by experiment and environment."""

import functools
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from outrider.analysis.intervals import Estimate, deviation, interquartile_mean
from outrider.analysis.metrics import Metrics, column, cost, judged_return, seed_metrics
from outrider.runs.comparison import Comparison, Entry, Experiment
from outrider.runs.run import Run

_COUNTED = {
    "succeeded": "first_success",
    "reached_onset": "onset_episode",
    "converged": "convergence_seconds",
}


@dataclass(frozen=True, eq=False)
class Result:
    """One entry of an experiment, measured."""

    entry: Entry
    run: Run
    metrics: Metrics

    @functools.cached_property
    def row(self) -> dict[str, Any]:
        """The entry's row of the summary table."""
        entry = self.entry
        row: dict[str, Any] = {"env": entry.env, "method": entry.method, "label": entry.label}
        row["seeds"] = len(self.run.seeds)
        for name, values in self.metrics.items():
            row |= in_columns(name, interquartile_mean(values))
        row |= {"cumulative_reward_sd": float(deviation(self.metrics["cumulative_reward"]))}
        return row | self._counts() | cost(self.run)

    def estimate(self, metric: str) -> Estimate:
        return estimate_in(self.row, metric)

    def typical_rows(self, table: str) -> pd.DataFrame:
        """A table's rows for the seed with the median score; return, then cells, break ties."""
        keys = self.metrics["cells"], self._returns, self.scores
        rows, order = self.run.table(table), np.lexsort(keys)
        if not len(order):
            return rows
        return rows.loc[column(rows, "seed") == self.run.seeds[order[(len(order) - 1) // 2]]]

    @property
    def scores(self) -> np.ndarray:
        return self.metrics["score"]

    @property
    def _returns(self) -> np.ndarray:
        return self.metrics[judged_return(self.run)]

    def _counts(self) -> dict[str, float]:
        """How many seeds reached each milestone; NaN where the task has no threshold."""
        counts = {name: np.isfinite(self.metrics[of]).sum() for name, of in _COUNTED.items()}
        if (threshold := self.run.record.task.threshold) is None:
            return counts | {"converged": np.nan, "solved": np.nan}
        return counts | {"solved": (self._returns >= threshold).sum()}


def bounded(metric: str) -> list[str]:
    """The columns that hold a metric and its interval."""
    return [metric, f"{metric}_low", f"{metric}_high"]


def in_columns(metric: str, estimate: Estimate) -> dict[str, float]:
    return dict(zip(bounded(metric), map(float, estimate), strict=True))


def estimate_in(row: dict[str, Any], metric: str) -> Estimate:
    return Estimate(*(row.get(name, np.nan) for name in bounded(metric)))


def measure(comparison: Comparison) -> list[tuple[Experiment, list[Result]]]:
    """Every experiment with its results. A run with several places is measured once."""
    experiments = comparison.manifest.experiments
    entries = {entry.folder: entry for experiment in experiments for entry in experiment.entries}
    runs = {folder: comparison.run(entry) for folder, entry in entries.items()}
    # Cell numbers agree only among runs on one grid.
    grids = {folder: (entries[folder].env, run.record.task.spaces) for folder, run in runs.items()}
    reached = defaultdict(set)
    for folder, run in runs.items():
        reached[grids[folder]].update(np.unique(column(run.table("nodes"), "cell")).tolist())
    metrics = {
        folder: seed_metrics(run, len(reached[grids[folder]])) for folder, run in runs.items()
    }
    return [
        (experiment, [Result(e, runs[e.folder], metrics[e.folder]) for e in experiment.entries])
        for experiment in experiments
    ]


def by_env(results: list[Result]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.entry.env, []).append(result)
    return groups
