"""Learning curves: one statistic over all of a run's seeds at each step or episode."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from outrider.analysis.intervals import Estimate, interquartile_mean, mean_and_deviation
from outrider.analysis.metrics import Mode, by_seed, trailing_mean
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
    """Interquartile means of values that go with `table`'s rows."""
    return by_clock(by_seed(run, table, "step"), seeds)


def evaluated(run: Run, clock: str, mode: Mode) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """When each seed was evaluated, and its returns."""
    return by_seed(run, "evaluations", clock, mode), by_seed(run, "evaluations", "return", mode)


def by_clock(
    clocks: list[np.ndarray],
    seeds: list[np.ndarray],
    statistic: Callable[[np.ndarray], Estimate] = interquartile_mean,
) -> Curve | None:
    """A statistic of values that each seed measured at times of its own."""
    grid = common_grid(clocks)
    if grid is None:
        return None
    return _known(Curve(grid, statistic(on_grid(grid, clocks, seeds))))


def common_grid(clocks: list[np.ndarray]) -> np.ndarray | None:
    """The times to draw, from when every seed has a value until the last one ends."""
    if not clocks or not all(map(len, clocks)):
        return None
    first, last = max(clock[0] for clock in clocks), max(clock[-1] for clock in clocks)
    # A clock only rises, so its end shows whether it has too many times to draw each one.
    grid = np.unique(np.concatenate([clock[-POINTS - 1 :] for clock in clocks]))
    grid = grid[grid >= first]
    return grid if len(grid) <= POINTS else np.linspace(first, last, POINTS)


def on_grid(grid: np.ndarray, clocks: list[np.ndarray], seeds: list[np.ndarray]) -> np.ndarray:
    """Values as [seed, time]. A seed that ends before the others keeps its last value."""
    return np.array([np.interp(grid, *pair) for pair in zip(clocks, seeds, strict=True)])


def by_episode(
    seeds: list[np.ndarray], statistic: Callable[[np.ndarray], Estimate] = mean_and_deviation
) -> Curve | None:
    """A statistic over seeds, as far as the episode that every seed finished."""
    episodes = min(map(len, seeds), default=0)
    if not episodes:
        return None
    picked = np.unique(np.linspace(0, episodes - 1, POINTS).round().astype(int))
    return _known(Curve(picked + 1, statistic(np.array([seed[picked] for seed in seeds]))))


def _known(curve: Curve) -> Curve | None:
    return curve if np.isfinite(curve.y.value).any() else None
