"""A job's tables as series of points by step, few enough to be drawn while it trains.

A point never changes once it exists, so a log can be appended to, however the chunks fall.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from outrider.runs.arrays import Arrays

EXACT_EPISODES = 1_000
POINTS_PER_DOUBLING = 250


class Series(NamedTuple):
    seed: int
    name: str
    steps: np.ndarray
    columns: Arrays


def series_of(tables: dict[str, Arrays], finished: bool) -> list[Series]:
    """Until the job is `finished`, a mean that later episodes would still enter is left out."""
    found = []
    for seed, rows in _split(tables.get("episodes"), "seed"):
        found.append(_averaged(Series(seed, "episodes", rows.pop("step"), rows), finished))
    for seed, evaluations in _split(tables.get("evaluations"), "seed"):
        for mode, rows in _split(evaluations, "mode"):
            found.append(Series(seed, f"evaluations/{mode}", rows.pop("step"), rows))
    return found


def _split(table: Arrays | None, key: str) -> Iterator[tuple]:
    """Each value of the column `key`, with the other columns of its rows."""
    if table:
        order = np.argsort(table[key], kind="stable")
        values, starts = np.unique(table[key][order], return_index=True)
        for value, rows in zip(values.tolist(), np.split(order, starts)[1:], strict=True):
            yield value, {name: column[rows] for name, column in table.items() if name != key}


def _averaged(episodes: Series, finished: bool) -> Series:
    steps = episodes.steps
    # Copies of an environment can end episodes at one step, which must be one point.
    firsts = _first_of_group(np.searchsorted(steps, steps))
    starts = np.flatnonzero(np.diff(firsts, prepend=-1))
    whole = finished or _first_of_group(np.array(len(steps))) > firsts[-1]
    kept = slice(None if whole else -1)
    means = {}
    for name, column in episodes.columns.items():
        known = ~np.isnan(values := column.astype(float))
        counts = np.add.reduceat(known, starts, dtype=int)
        totals = np.add.reduceat(np.where(known, values, 0), starts)
        means[name] = (totals / np.where(counts, counts, np.nan))[kept]
    return episodes._replace(steps=np.maximum.reduceat(steps, starts)[kept], columns=means)


def _first_of_group(episodes: np.ndarray) -> np.ndarray:
    """Episodes stand alone at first, and then in groups that double as their number does."""
    _, doublings = np.frexp(episodes // EXACT_EPISODES)
    size = np.where(doublings, (EXACT_EPISODES << doublings) // (2 * POINTS_PER_DOUBLING), 1)
    return episodes - episodes % size
