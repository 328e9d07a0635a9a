"""Comparisons across environments, after Agarwal et al. (2021), arXiv:2108.13264.

Intervals come from a stratified bootstrap: seeds are resampled within each environment.
"""

import itertools

import numpy as np
import pandas as pd

from outrider.analysis.curves import Curve
from outrider.analysis.intervals import Estimate, resample_counts, stratified_mean, with_interval
from outrider.analysis.results import Result, by_env

Scores = list[np.ndarray]
"""One entry's seeds' scores in each environment."""

LEVELS = np.linspace(0, 1, 101)
# Figures of more entries than this cannot be read, and would take minutes to draw.
MAX_DRAWN = 50
FEATURED = 20
MAX_PAIRED = 200


def crowded(results: list[Result]) -> bool:
    return len({result.entry.label for result in results}) > MAX_DRAWN


def featured(results: list[Result]) -> list[Result]:
    """The results that figures draw: all of them, unless there are too many entries.

    Then come the first entry, each method's best and the best of the rest, by their rank in score
    summed over environments.
    """
    if not crowded(results):
        return results
    rows = pd.DataFrame(result.row for result in results)
    rows["rank"] = rows.groupby("env")["score"].rank(pct=True)
    totals = rows.groupby(["method", "label"], sort=False, as_index=False).agg({"rank": "sum"})
    best = pd.DataFrame(totals).sort_values("rank", ascending=False, kind="stable")
    order = [results[0].entry.label, *best.drop_duplicates("method")["label"], *best["label"]]
    labels = list(dict.fromkeys(order))[:FEATURED]
    return [result for result in results if result.entry.label in labels]


def contenders(results: list[Result], metric: str = "score") -> dict[str, list[Result]]:
    """By label, the entries that have a metric for every seed in every environment."""
    envs, scored = by_env(results), {}
    for result in results:
        if result.run.seeds and np.isfinite(result.metrics[metric]).all():
            scored.setdefault(result.entry.label, {})[result.entry.env] = result
    complete = {label: found for label, found in scored.items() if len(found) == len(envs)}
    return {label: [found[env] for env in envs] for label, found in complete.items()}


def pairs(results: list[Result]) -> list[tuple[list[Result], list[Result]]]:
    """Every two contenders, or among too many for that, the first with each other."""
    entries = list(contenders(results).values())
    if len(entries) > MAX_PAIRED:
        return [(entries[0], other) for other in entries[1:]]
    return list(itertools.combinations(entries, 2))


def left_out(results: list[Result], complete: dict[str, list[Result]]) -> str:
    """A sentence for a caption, or nothing if every entry is among the complete ones."""
    labels = dict.fromkeys(r.entry.label for r in results if r.entry.label not in complete)
    return f" Left out, for want of a score somewhere: {'; '.join(labels)}." if labels else ""


def scores_of(results: list[Result]) -> Scores:
    return [result.scores for result in results]


def probability_of_improvement(ours: Scores, theirs: Scores) -> Estimate:
    """The chance that a seed of ours beats one of theirs on a random environment. Ties are half."""
    values, resampled = [], []
    for env, (left, right) in enumerate(zip(ours, theirs, strict=True)):
        wins = (np.sign(left[:, None] - right) + 1) / 2
        weighted = resample_counts(len(left), 2 * env) @ wins
        values.append(wins.mean())
        resampled.append((weighted * resample_counts(len(right), 2 * env + 1)).sum(1) / wins.size)
    return with_interval(np.mean(values), np.mean(resampled, 0), min(map(len, ours + theirs)))


def normalised(entries: list[Scores]) -> list[Scores]:
    """In each environment, the worst seed of any entry scores 0 and the best 1. A full tie is 1."""
    pooled = [np.concatenate(env) for env in zip(*entries, strict=True)]
    return [
        [
            1 - (everyone.max() - own) / (np.ptp(everyone) or 1)
            for own, everyone in zip(scores, pooled, strict=True)
        ]
        for scores in entries
    ]


def performance_profile(scores: Scores) -> Curve:
    """The share of seeds whose normalised score reaches each level, averaged over environments."""
    return Curve(LEVELS, stratified_mean([seeds[:, None] >= LEVELS for seeds in scores]))
