"""How far play spreads: over the whole probe, and within an episode's time limit."""

import numpy as np

from outrider.diagnosis.findings import Finding, counted
from outrider.diagnosis.play import Play
from outrider.planning.entries import MAX_FEW_VALUES

BINS = 20
GROWING = 0.08
"""The share of all cells that a quarter of the steps must add. Steady growth gives 0.25."""
SPREADING = 0.14
"""The share of an entry's cells that only the end of the time limit must reach."""
MIN_CUTS = 3


def coverage_finding(random: Play, used: np.ndarray, bins: np.ndarray, starved: bool) -> Finding:
    """`used` marks the kept entries that are not noise, and `bins` says how to divide each."""
    if len(random.kept) < len(random.low):
        cells, noun = random.checksums, "distinct observation"
    else:
        columns = zip(random.steps.next_obs.T[used], bins[used], strict=True)
        cells = np.stack([np.zeros(random.size), *(_binned(*x) for x in columns)], 1)
        noun = "cell"
    cell = np.unique(cells, axis=0, return_inverse=True)[1].ravel()
    quarters = np.zeros((cell.max() + 1, 4), bool)
    quarters[cell, 4 * np.arange(random.size) // random.size] = True
    # Any quarter might have come last, and the mean of the four is less a matter of luck.
    gain = (quarters.sum(1) == 1).mean() / 4
    seen = f"{counted(len(quarters), noun)}, and a quarter more steps would add about {gain:.0%}."
    if gain > GROWING:
        return Finding("Coverage", "growing", f"Still growing: {seen}")
    outlook = " More random play is unlikely to help." if starved else ""
    return Finding("Coverage", "level", f"Has levelled off: {seen}{outlook}", starved)


def limit_finding(
    plays: list[Play], used: np.ndarray, paid_at: int | None, horizon: int | None
) -> Finding:
    """`paid_at` is the earliest step of an episode at which any play met with reward."""
    random, limit = plays[0], plays[0].time_limit
    if limit is None:
        return _uncut(random, horizon)
    cuts = len(random.cuts)
    cut = f"It cuts {cuts:,} of {counted(random.episodes, 'episode')} at step {limit:,}"
    if paid_at is not None:
        when = "from the start" if paid_at == 1 else f"by step {paid_at:,}"
        return Finding("Time limit", "enough", f"{cut}, and reward can come {when}.")
    if cuts < MIN_CUTS:
        return Finding("Time limit", "unknown", f"{cut}, which is too few to judge it by.")
    if not _spreading(plays, used, limit):
        return Finding("Time limit", "enough", f"{cut}, when they have stopped going further.")
    spreading = f"{cut}, while they are still reaching places that no earlier step did."
    if len(plays) == 1:
        # Random play is slow to spread anywhere, even where the limit leaves time to spare.
        text = f"{spreading} Random play alone cannot show whether that leaves time enough."
        return Finding("Time limit", "tight", text)
    text = f"Probably too short. {spreading} That holds for scout's episodes too."
    return Finding("Time limit", "short", text, True)


def _uncut(random: Play, horizon: int | None) -> Finding:
    if not len(random.lengths):
        return Finding("Time limit", "endless", f"No episode ended in {random.size:,} steps.")
    text = f"It cut no episode; the longest took {counted(random.steps.age.max(), 'step')}."
    if horizon is not None and horizon > 1:
        text += " Most terminate just there. If that is a time limit, report it as truncated."
    return Finding("Time limit", "unreached", text)


def _spreading(plays: list[Play], used: np.ndarray, limit: int) -> bool:
    """Whether some entry has values that no episode reached until late."""
    # Random play spreads as the root of time, so its late gains are smaller than scout's.
    early = limit * (0.75 if len(plays) > 1 else 0.5)
    ages = np.concatenate([play.steps.age for play in plays])
    for column in np.concatenate([play.steps.next_obs for play in plays]).T[used]:
        cells = _binned(column, BINS)
        # A clock among the entries reaches new values without going anywhere.
        if len(np.unique(ages * (cells.max() + 1) + cells)) > len(np.unique(ages)):
            soon = len(np.unique(cells[ages <= early]))
            if soon <= (1 - SPREADING) * len(np.unique(cells)):
                return True
    return False


def _binned(column: np.ndarray, bins: int) -> np.ndarray:
    """Few values are their own cells; others fall in bins across the range seen."""
    values, place = np.unique(column, return_inverse=True)
    if not bins or len(values) <= MAX_FEW_VALUES:
        return place
    return np.minimum((column - values[0]) / np.ptp(values) * bins, bins - 1).astype(int)
