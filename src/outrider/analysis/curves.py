"""Learning curves: one statistic over all of a run's seeds at each step or episode."""

from typing import NamedTuple

import numpy as np

from outrider.analysis.intervals import Estimate, interquartile_mean, mean_and_deviation
from outrider.analysis.metrics import by_seed, trailing_mean
from outrider.runs.run import Run

POINTS = 100
SMOOTHING = 10


class Curve(NamedTuple):
    x: np.ndarray
    y: Estimate


def smoothed(seeds: list[np.ndarray], window: int = SMOOTHING) -> list[np.ndarray]:
    """Trailing means, widened in a long run so that no episode falls between the points drawn."""
    return [trailing_mean(values, max(window, len(values) // POINTS)) for values in seeds]


def by_step(run: Run, table: str, seeds: list[np.ndarray]) -> Curve | None:
    """Interquartile means of values that go with `table`'s rows, from when every seed has one.

    A seed that ends before the others keeps its last value.
    """
    steps = by_seed(run, table, "step")
    if not steps or not all(map(len, steps)):
        return None
    grid = np.unique(np.concatenate(steps))
    grid = grid[grid >= max(clock[0] for clock in steps)]
    if len(grid) > POINTS:
        grid = np.linspace(grid[0], grid[-1], POINTS)
    values = [np.interp(grid, clock, seed) for clock, seed in zip(steps, seeds, strict=True)]
    return _known(Curve(grid, interquartile_mean(np.array(values))))


def by_episode(seeds: list[np.ndarray]) -> Curve | None:
    """The mean and one deviation, as far as the episode that every seed finished."""
    episodes = min(map(len, seeds), default=0)
    if not episodes:
        return None
    picked = np.unique(np.linspace(0, episodes - 1, POINTS).round().astype(int))
    return _known(Curve(picked + 1, mean_and_deviation(np.array([seed[picked] for seed in seeds]))))


def _known(curve: Curve) -> Curve | None:
    return curve if np.isfinite(curve.y.value).any() else None
