"""Interquartile means over seeds, with percentile bootstrap intervals.

After Agarwal et al. (2021), arXiv:2108.13264. Resamples are fixed, so the same results always
give the same intervals.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

RESAMPLES = 2000
TAIL = 0.025


class Estimate(NamedTuple):
    """A statistic and its bounds, as numbers or as arrays. What is unknown is NaN."""

    value: Any
    low: Any
    high: Any


@functools.lru_cache(maxsize=64)
def resample_counts(seeds: int, stream: int = 0) -> np.ndarray:
    """How often each resample draws each seed, as [resample, seed]. Streams are independent."""
    return np.random.default_rng(stream).multinomial(seeds, np.full(seeds, 1 / seeds), RESAMPLES)


def with_interval(value: Any, resampled: np.ndarray, seeds: int) -> Estimate:
    """Bound `value` by the middle 95% of `resampled`, unless there is only one seed."""
    if seeds < 2:
        return Estimate(value, *np.full((2, *np.shape(value)), np.nan))
    # Order statistics, since interpolating between two infinities would give NaN.
    rank, ordered = round(TAIL * RESAMPLES), np.sort(resampled, axis=0)
    return Estimate(value, ordered[rank], ordered[-1 - rank])


def interquartile_mean(values: np.ndarray) -> Estimate:
    """The mean along the first axis without its lowest and highest `len(values) // 4`.

    Infinity stands for "never", and carries over to any mean that includes it. One NaN makes the
    estimate NaN, so that no seed is ever dropped.
    """
    ordered = np.sort(np.asarray(values, float), axis=0)
    if not len(ordered):
        return Estimate(np.nan, np.nan, np.nan)
    weights = _middle_weights(len(ordered))
    finite = np.where(np.isfinite(ordered), ordered, 0)
    # Centred on one of the values, so that equal values give exactly that value back.
    means = finite[0] + weights @ (finite - finite[0])
    if np.isinf(ordered).any():
        means = np.where(weights @ np.isinf(ordered) > 0, np.inf, means)
    means = np.where(np.isnan(ordered[-1]), np.nan, means)
    return with_interval(means[0], means[1:], len(ordered))


def stratified_mean(strata: list[np.ndarray]) -> Estimate:
    """The mean over strata of the mean along each one's first axis, resampled within each."""
    value = np.mean([seeds.mean(0) for seeds in strata], 0)
    resampled = [resample_counts(len(x), stream) @ x / len(x) for stream, x in enumerate(strata)]
    return with_interval(value, np.mean(resampled, 0), min(map(len, strata)))


def plain_mean(values: np.ndarray) -> Estimate:
    """The mean along the first axis, for comparison with published means."""
    return stratified_mean([values]) if len(values) else Estimate(np.nan, np.nan, np.nan)


def mean_and_deviation(values: np.ndarray) -> Estimate:
    """The mean along the first axis, between bounds of one sample standard deviation."""
    mean, spread = values.mean(0), deviation(values)
    return Estimate(mean, mean - spread, mean + spread)


def mean_and_range(values: np.ndarray) -> Estimate:
    """The mean along the first axis, between the lowest and the highest value."""
    return Estimate(values.mean(0), values.min(0), values.max(0))


def deviation(values: np.ndarray) -> Any:
    return values.std(0, ddof=1) if len(values) > 1 else np.nan


@functools.lru_cache(maxsize=16)
def _middle_weights(seeds: int) -> np.ndarray:
    """Each sorted seed's weight in the mean: first in the sample itself, then in each resample.

    A resample of sorted values needs no sorting of its own, so a bootstrap is one matrix product.
    """
    counts = np.vstack([np.ones(seeds), resample_counts(seeds)])
    cut = seeds // 4
    kept = np.diff(np.clip(counts.cumsum(1), cut, seeds - cut), prepend=cut)
    return kept / (seeds - 2 * cut)
