"""What is wrong with the entries of an observation."""

from collections.abc import Callable

import gymnasium
import numpy as np

from outrider.diagnosis.findings import Finding
from outrider.diagnosis.play import MIN_STEPS, Play
from outrider.envs.codec import piece
from outrider.envs.layout import MAX_BOUND
from outrider.envs.record import TaskRecord

RATIO = 1_000
LARGE = 10_000
NAMED = 4
WIDE = 64
"""Beyond this many entries, as in an image, some are expected never to change."""


def declared_bounds(space: gymnasium.Space, record: TaskRecord) -> np.ndarray:
    """The lows and highs of the real entries. `Spaces` holds their usual ranges instead."""
    codec, ends = record.codec, [np.zeros((2, 0))]
    for place, path in enumerate(codec.paths):
        leaf = piece(space, path)
        if isinstance(leaf, gymnasium.spaces.Box) and place not in codec.one_hot:
            ends.append(np.stack([leaf.low.ravel(), leaf.high.ravel()]))
    return np.hstack(ends)


def entry_findings(
    plays: list[Play], noise: np.ndarray, bounds: np.ndarray, record: TaskRecord
) -> list[Finding]:
    """`noise` holds the numbers of the entries that are noise."""
    labels = [entry.label for entry in record.spaces.reals + record.spaces.categories]
    low, high = np.min([x.low for x in plays], 0), np.max([x.high for x in plays], 0)
    findings = []

    def report(verdict: str, entries: np.ndarray, text: str, detail: Callable[[int], str]) -> None:
        if len(entries):
            named = [labels[entry] + detail(entry) for entry in entries[:NAMED]]
            others = f" and {len(entries) - NAMED:,} more" if len(entries) > NAMED else ""
            problem = verdict != "constant" or len(labels) <= WIDE
            text = text.format(", ".join(named) + others)
            found = tuple(labels[entry] for entry in entries)
            findings.append(Finding("Observation", verdict, text, problem, found))

    def seen(entry: int) -> str:
        return f" ({low[entry]:.5g} to {high[entry]:.5g})"

    def against(entry: int) -> str:
        return f"{seen(entry)[:-1]}, declared {bounds[0, entry]:.5g} to {bounds[1, entry]:.5g})"

    reals = low[: bounds.shape[1]], high[: bounds.shape[1]]
    report("outside", _outside(*reals, bounds), _TEXTS["outside"], against)
    if plays[0].size < MIN_STEPS:
        return [*findings, Finding("Observation", "unjudged", "Too few steps to judge it by.")]
    report("scale", _badly_scaled(*reals), _TEXTS["scale"], seen)
    report("loose", _loose(*reals, bounds), _TEXTS["loose"], against)
    report("noise", noise, _TEXTS["noise"], lambda entry: "")
    report("constant", np.flatnonzero(low == high), _TEXTS["constant"], lambda entry: "")
    if not any(finding.problem for finding in findings):
        size = "its one entry" if len(labels) == 1 else f"its {len(labels):,} entries"
        text = f"No noise, bad scale or broken bound was found in {size}."
        findings.insert(0, Finding("Observation", "sound", text))
    return findings


_TEXTS = {
    "outside": "Outside the declared bounds: {}. Inputs are scaled and binned by those bounds, so "
    "correct the observation space.",
    "scale": "Badly scaled: {}. A network hears only its largest inputs, so bring each to about "
    "±1.",
    "loose": "Using under a thousandth of the declared range: {}. Inputs are scaled and binned by "
    "the bounds, so tighten them.",
    "noise": "Noise: {}. Nothing that was seen depends on it, and it makes every state look new to "
    "a novelty bonus. Leave it out; scout ignores it.",
    "constant": "Never changed: {}. Either it is unused, or what changes it was not reached.",
}


def _outside(low: np.ndarray, high: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    slack = 1e-6 * np.maximum(np.abs(low), np.abs(high))  # bounds are often single precision
    return np.flatnonzero((low + slack < bounds[0]) | (high - slack > bounds[1]))


def _badly_scaled(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Those far larger or smaller than the typical entry, very large, or far from zero."""
    moving = np.flatnonzero(high > low)
    span, size = (high - low)[moving], np.maximum(np.abs(low), np.abs(high))[moving]
    # Of two middle entries, the one nearer to unit size is the typical one.
    typical = np.median(span if len(span) % 2 else np.append(span, 1))
    odd = (span > RATIO * typical) | (span < typical / RATIO)
    return moving[odd | (size > LARGE) | (size > RATIO * span)]


def _loose(low: np.ndarray, high: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    bounded = np.abs(bounds).max(0, initial=0) <= MAX_BOUND
    declared = np.diff(np.where(bounded, bounds, 0), axis=0)[0]
    return np.flatnonzero((high > low) & (declared > RATIO * (high - low)))
