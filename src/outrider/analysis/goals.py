"""What goal tasks measure: where a policy can go, where it was heading, and its planner's graph."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from outrider.analysis.columns import Column
from outrider.analysis.intervals import plain_mean
from outrider.analysis.metrics import by_seed, column, map_points
from outrider.analysis.results import Result, in_columns
from outrider.analysis.walls import has_route, obstructed
from outrider.runs.run import Run

IMPOSSIBLE = (
    "A waypoint is impossible if it is in a wall or off the map, or if the straight line to it "
    "from the robot meets a wall."
)
REACH_COLUMNS = (
    Column("goals", "Goals per seed", ""),
    Column("reach", "Success rate", ""),
)
IMPOSSIBLE_COLUMNS = (
    Column("impossible", "Whole run", ""),
    Column("impossible_last_half", "Last half", ""),
)
GRAPH_COLUMNS = (
    *(Column(name, name.title(), "") for name in ("nodes", "reached", "blocked", "refined")),
    Column("routes", "Free route", "", optional=True, tally=True),
)


class Aims(NamedTuple):
    """One seed's sampled steps, in order."""

    snapshots: np.ndarray
    """The step of the evaluation that recorded each."""
    impossible: np.ndarray

    @property
    def steps(self) -> np.ndarray:
        return np.unique(self.snapshots)

    @property
    def shares(self) -> np.ndarray:
        """For each of `steps`, since the one before."""
        return np.array([self.impossible[self.snapshots == step].mean() for step in self.steps])

    def share_after(self, fraction: float) -> float:
        """Each sample stands for an equal part of the steps between its evaluations."""
        steps, counts = np.unique(self.snapshots, return_counts=True)
        if not len(steps):
            return np.nan
        ends = np.cumsum(np.repeat(np.diff(steps, prepend=0) / counts, counts))
        since = fraction * steps[-1]
        weights = np.diff(np.maximum(ends, since), prepend=since)
        return float(np.average(self.impossible, weights=weights))


def aimed_in_a_maze(results: list[Result]) -> list[Result]:
    return [x for x in results if len(x.run.table("aims")) and x.run.record.task.spaces.scenery]


def impossible(run: Run, aims: pd.DataFrame) -> np.ndarray:
    """For each of these rows of the run's `aims`."""
    scenery = run.record.task.spaces.scenery
    assert scenery is not None
    return obstructed(scenery, map_points(aims), map_points(aims, "to_"))


def aims_by_seed(run: Run) -> list[Aims]:
    return [Aims(column(own, "step"), impossible(run, own)) for own in _each_seed(run, "aims")]


def at_step(rows: pd.DataFrame, step: float) -> pd.DataFrame:
    return rows.loc[column(rows, "step") == step]


def first_spacing(waypoints: pd.DataFrame) -> float:
    """Of one seed's grid, given all its snapshots."""
    return column(waypoints, "spacing").max()


def reach_row(result: Result) -> dict[str, Any]:
    seeds = [own for own in by_seed(result.run, "reach", "success") if len(own)]
    rates = plain_mean(np.array([own.mean() for own in seeds]))
    return result.row | {"goals": max(map(len, seeds))} | in_columns("reach", rates)


def impossible_row(result: Result) -> dict[str, Any]:
    shares = [[own.share_after(0), own.share_after(0.5)] for own in aims_by_seed(result.run)]
    return result.row | _means(IMPOSSIBLE_COLUMNS, np.array(shares))


def graph_row(result: Result) -> dict[str, Any]:
    """For a run whose `waypoints` are a grid's."""
    counts, routes, scenery = [], [], result.run.record.task.spaces.scenery
    for own in _each_seed(result.run, "waypoints"):
        last, first = at_step(own, column(own, "step").max()), first_spacing(own)
        reached, blocked, spacings = (column(last, x) for x in ("reached", "blocked", "spacing"))
        counts.append([len(last), reached.sum(), blocked.sum(), (spacings < first).sum()])
        routes.append(has_route(scenery, map_points(last), spacings, first) if scenery else np.nan)
    return result.row | _means(GRAPH_COLUMNS[:-1], np.array(counts)) | {"routes": sum(routes)}


def _each_seed(run: Run, table: str) -> list[pd.DataFrame]:
    return [own for seed, own in run.table(table).groupby("seed") if seed in run.seeds]


def _means(columns: tuple[Column, ...], seeds: np.ndarray) -> dict[str, float]:
    row = {}
    for shown, values in zip(columns, seeds.T, strict=True):
        row |= in_columns(shown.metric, plain_mean(values))
    return row
