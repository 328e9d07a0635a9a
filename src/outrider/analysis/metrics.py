"""Each seed's metrics. Infinity means "never reached", and NaN "cannot be measured"."""

import math
from collections.abc import Callable, Iterable
from typing import Literal

import numpy as np
import pandas as pd

from outrider.runs.run import Run

WINDOW = 20
ONSET_SUCCESSES = 10
FINAL_EPISODES = 100

Metrics = dict[str, np.ndarray]
"""For each metric, one value for each of `run.seeds`."""
Mode = Literal["greedy", "sampled"]
"""How an evaluation chose its actions."""


def column(table: pd.DataFrame, name: str) -> np.ndarray:
    """A column as floats; all NaN if the table lacks it."""
    return np.asarray(table[name], float) if name in table else np.full(len(table), np.nan)


def map_points(table: pd.DataFrame, prefix: str = "") -> np.ndarray:
    return np.column_stack([column(table, f"{prefix}x"), column(table, f"{prefix}y")])


def by_seed(run: Run, table: str, name: str, mode: Mode = "greedy") -> list[np.ndarray]:
    """A column of one of the run's tables, split among its seeds. Evaluations are of one mode."""
    rows, wanted = run.table(table), run.seeds
    seeds, values = np.asarray(rows["seed"]), column(rows, name)
    if table == "evaluations":
        kept = np.asarray(rows["mode"]) == mode
        seeds, values = seeds[kept], values[kept]
    # Most tables are in order already, and sorting a long one would be most of the work.
    if (seeds[1:] < seeds[:-1]).any():
        order = np.argsort(seeds, kind="stable")
        seeds, values = seeds[order], values[order]
    ends = np.searchsorted(seeds, wanted), np.searchsorted(seeds, wanted, "right")
    return [values[start:stop] for start, stop in zip(*ends, strict=True)]


def budget_clock(*runs: Run) -> str:
    """The column that counts these runs' budgets; steps, unless all are in episodes."""
    return "step" if any(run.record.protocol.steps for run in runs) else "episode"


def trailing_mean(values: np.ndarray, window: int) -> np.ndarray:
    """The mean of each value and those before it, `window` at most, leaving out NaN."""
    known = np.isfinite(values)
    totals = np.cumsum([np.where(known, values, 0), known], axis=1)
    totals[:, window:] -= totals[:, :-window].copy()
    return totals[0] / np.where(totals[1] > 0, totals[1], np.nan)


def seed_metrics(run: Run, reachable_cells: int) -> Metrics:
    """`reachable_cells` is how many cells the runs that share this one's grid reached together."""
    metrics = _returns(run) | _successes(run) | _convergence(run) | _coverage(run, reachable_cells)
    metrics |= _shift(run)
    on_goals = run.record.task.spaces.goal is not None and run.record.protocol.evaluations > 0
    metrics["greedy_success"] = final_success(run) if on_goals else np.full(len(run.seeds), np.nan)
    return metrics | {"score": metrics["greedy_success" if on_goals else judged_return(run)]}


def judged_return(run: Run) -> str:
    """The metric that is held against the task's threshold."""
    return "greedy_return" if run.record.protocol.evaluations else "final_return"


def final_success(run: Run) -> np.ndarray:
    """Each seed's success rate in its last greedy evaluation."""
    return _each(lambda rates: rates[-1], by_seed(run, "evaluations", "success"))


def evaluation_return(run: Run, mode: Mode = "greedy", of: str = "return") -> np.ndarray:
    """Each seed's mean evaluation, each weighted by the budget spent since the one before."""
    columns = (by_seed(run, "evaluations", name, mode) for name in (of, budget_clock(run)))
    pairs = zip(*columns, strict=True)
    return np.array(
        [returns @ np.diff(at, prepend=0) / at[-1] if len(at) else np.nan for returns, at in pairs]
    )


def cost(run: Run) -> dict[str, float]:
    """Plain means, since the seeds of a job share one clock and so are not separate samples."""
    blocks = [block for block in run.record.blocks if block.budget]
    training = sum(block.training_seconds for block in blocks)
    return {
        "training_seconds": training / (len(run.seeds) or np.nan),
        "seconds_per_episode": training / (len(run.episodes) or np.nan),
        "compile_seconds": sum(block.compile_seconds for block in blocks) / (len(blocks) or np.nan),
    }


def _each(measure: Callable[[np.ndarray], float], seeds: Iterable[np.ndarray]) -> np.ndarray:
    return np.array([measure(values) if len(values) else np.nan for values in seeds], float)


def _at_first(events: Iterable[np.ndarray], clocks: Iterable[np.ndarray]) -> np.ndarray:
    """What each seed's clock read at its first event."""
    pairs = zip(events, clocks, strict=True)
    return np.array([clock[event.argmax()] if event.any() else np.inf for event, clock in pairs])


def _episode_counts(seeds: list[np.ndarray]) -> list[np.ndarray]:
    return [np.arange(1.0, len(values) + 1) for values in seeds]


def _returns(run: Run) -> Metrics:
    training, greedy = by_seed(run, "episodes", "return"), by_seed(run, "evaluations", "return")
    sampled = by_seed(run, "evaluations", "return", "sampled")
    return {
        "greedy_return": _each(lambda returns: returns[-1], greedy),
        "evaluation_return": evaluation_return(run),
        "sampled_return": _each(lambda returns: returns[-1], sampled),
        "sampled_evaluation_return": evaluation_return(run, "sampled"),
        "final_return": _each(lambda returns: returns[-FINAL_EPISODES:].mean(), training),
        "cumulative_reward": _each(np.sum, training),
    }


def _shift(run: Run) -> Metrics:
    names = ("importance_weight", "divergence")
    return {name: _each(_last_tenth_mean, by_seed(run, "episodes", name)) for name in names}


def _last_tenth_mean(values: np.ndarray) -> float:
    """Leaves out NaN, which marks an episode without an update."""
    last = values[-math.ceil(len(values) / 10) :]
    return trailing_mean(last, len(last))[-1]


def _successes(run: Run) -> Metrics:
    successes = [flags > 0 for flags in by_seed(run, "episodes", "success")]
    totals = [np.cumsum(flags) for flags in successes]
    recent = [total - np.append(np.zeros(WINDOW), total)[: len(total)] for total in totals]
    frequent = (count >= ONSET_SUCCESSES for count in recent)
    return {
        "first_success": _at_first(successes, by_seed(run, "episodes", "step")),
        "onset_episode": _at_first(frequent, _episode_counts(successes)),
    }


def _convergence(run: Run) -> Metrics:
    threshold = run.record.task.threshold
    if threshold is None:
        unknown = np.full(len(run.seeds), np.nan)
        return {"convergence_rate": unknown, "convergence_seconds": unknown}
    returns = by_seed(run, "episodes", "return")
    counts = _episode_counts(returns)
    converged = [
        (trailing_mean(values, WINDOW) >= threshold) & (count >= WINDOW)
        for values, count in zip(returns, counts, strict=True)
    ]
    return {
        "convergence_rate": 1 / _at_first(converged, counts),
        "convergence_seconds": _at_first(converged, by_seed(run, "episodes", "seconds")),
    }


def _coverage(run: Run, reachable_cells: int) -> Metrics:
    visits = by_seed(run, "nodes", "visits")
    cells = _each(len, visits)
    # A full coverage graph no longer records every visit, but each step is still one.
    total = np.fmax(_each(np.sum, visits), _each(np.max, by_seed(run, "episodes", "step")))
    return {
        "cells": cells,
        "efficiency": 100 * cells / np.maximum(total, 1),
        "coverage": 100 * cells / float(run.record.cells or np.nan),
        "reachable_coverage": 100 * cells / (reachable_cells or np.nan),
    }
