"""Steps per episode, measured as Okudo and Yamada (2021) do: plain means, and time to threshold.

Their scripts report Pinball's time five episodes too low and four-rooms' lengths one step too low.
Here every step and episode counts, from 1.
"""

from typing import Any, NamedTuple

import numpy as np

from outrider.agents.okudo import FOUR_ROOMS, PINBALL
from outrider.analysis.columns import Column
from outrider.analysis.intervals import plain_mean
from outrider.analysis.metrics import by_seed, column, trailing_mean
from outrider.analysis.results import Result, in_columns

LIMIT_SHARES = (0.75, 0.5, 0.25, 0.1)


class Span(NamedTuple):
    heading: str
    episodes: slice
    fewest: int
    """How many episodes a seed needs to have finished."""

    def mean(self, lengths: np.ndarray) -> float:
        return lengths[self.episodes].mean() if len(lengths) >= self.fewest else np.nan


SPANS = {
    "length_first_10": Span("First 10", slice(10), 10),
    "length_first_100": Span("First 100", slice(100), 100),
    "length_41_50": Span("41\N{EN DASH}50", slice(40, 50), 50),
    "length_last_10": Span("Last 10", slice(-10, None), 10),
    "length_all": Span("All", slice(None), 1),
}


class Rule(NamedTuple):
    """When a seed counts as having crossed a threshold."""

    thresholds: tuple[int, ...]
    window: int
    earliest: int
    strict: bool = False

    def crossing(self, lengths: np.ndarray, threshold: int) -> float:
        """The first such episode, or infinity."""
        means = trailing_mean(lengths, self.window)
        crossed = means < threshold if self.strict else means <= threshold
        crossed[: self.earliest - 1] = False
        return crossed.argmax() + 1.0 if crossed.any() else np.inf

    def __str__(self) -> str:
        start = f", from episode {self.earliest} on," if self.earliest > 1 else ""
        length = f"trailing {self.window}-episode mean" if self.window > 1 else "length"
        bound = "below" if self.strict else "at most"
        return f"the first episode{start} whose {length} is {bound} N steps"


PUBLISHED = {
    PINBALL: Rule((3000, 2000, 1000, 500), window=10, earliest=6),
    FOUR_ROOMS: Rule((500, 300, 100, 50), window=1, earliest=1, strict=True),
}


class Lengths(NamedTuple):
    """The entries of one environment, measured by one rule."""

    rows: list[dict[str, Any]]
    columns: tuple[Column, ...]
    caption: str

    @classmethod
    def of(cls, results: list[Result]) -> "Lengths":
        rule, seeds = rule_for(results), [by_seed(x.run, "episodes", "length") for x in results]
        # Under a budget of steps, a slow seed's own count of episodes would flatter it.
        most = max((len(lengths) for own in seeds for lengths in own), default=0)
        rows = [
            result.row | _measured(own, rule, result.run.record.protocol.episodes or most)
            for result, own in zip(results, seeds, strict=True)
        ]
        columns = [Column(name, span.heading, "", optional=True) for name, span in SPANS.items()]
        columns += [
            Column(f"episodes_to_{n}", f"To {n:,}", "", optional=True, missed=f"never_{n}")
            for n in rule.thresholds
        ]
        caption = (
            "Mean steps per episode over each span of episodes; the last 10 give the asymptotic "
            "performance. These are plain means over seeds, with 95% bootstrap intervals."
        )
        if rule.thresholds:
            caption += (
                f" “To N” is the time to threshold: {rule}. Seeds that never get there score the "
                "episode budget, and are counted in brackets."
            )
        return cls(rows, tuple(columns), caption)


def rule_for(results: list[Result]) -> Rule:
    """The published rule, or else shares of the time limit or of the longest episode."""
    task = results[0].run.record.task
    if published := PUBLISHED.get((task.id or "").rpartition(":")[2]):
        return published
    longest = task.time_limit or max(
        column(result.run.episodes, "length").max(initial=0) for result in results
    )
    # Where the aim is to survive, a short episode is no achievement.
    shares = () if task.success == "survived" else LIMIT_SHARES
    thresholds = dict.fromkeys(int(share * longest) for share in shares)
    return Rule(tuple(filter(None, thresholds)), window=10, earliest=10)


def _measured(seeds: list[np.ndarray], rule: Rule, budget: int) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for name, span in SPANS.items():
        row |= in_columns(name, plain_mean(np.array([span.mean(lengths) for lengths in seeds])))
    for threshold in rule.thresholds:
        times = np.array([rule.crossing(lengths, threshold) for lengths in seeds])
        never = np.isinf(times)
        scores = np.where(never, budget or np.nan, times)
        row |= in_columns(f"episodes_to_{threshold}", plain_mean(scores))
        row[f"never_{threshold}"] = int(never.sum())
    return row
