"""Finding, among entries whose settings were varied, what to plot against what."""

from typing import Any, NamedTuple

import numpy as np

from outrider.analysis.results import Result


class Line(NamedTuple):
    """Results that differ only in the swept settings, each at its level."""

    method: str
    fixed: dict[str, Any]
    points: dict[int, Result]


class Sweep(NamedTuple):
    paths: list[str]
    """Settings that vary together along the axis."""
    levels: list[list[Any]]
    """Their values at each point of it."""
    lines: list[Line]

    def axis(self) -> tuple[np.ndarray, bool]:
        """Where the levels lie, and whether on a log scale. Categories are evenly spaced."""
        ranks = np.arange(len(self.levels), dtype=float)
        if not _numeric(self.levels) or len(ranks) < 3:
            return ranks, False
        values = np.array(self.levels, float)[:, 0]
        if values[0] > 0 and values[-1] >= 8 * values[0] and _spread_out(np.log(values)):
            return values, True
        return values if _spread_out(values) else ranks, False

    @property
    def ordered(self) -> bool:
        """Whether a line between neighbouring levels means something."""
        return all(map(_is_number, _flat(self.levels)))


def sweeps(results: list[Result]) -> list[Sweep]:
    """One for each set of settings that was varied."""
    groups: dict[frozenset[str], list[Result]] = {}
    for result in results:
        if result.entry.varied:
            groups.setdefault(frozenset(result.entry.varied), []).append(result)
    return [sweep for sweep in map(_sweep, groups.values()) if len(sweep.levels) > 1]


def _sweep(results: list[Result]) -> Sweep:
    """Along the setting with the most values, and any that change exactly when it does."""
    paths = list(results[0].entry.varied)
    longest = max(paths, key=lambda path: len(_levels(results, [path])))
    count = len(_levels(results, [longest]))
    swept = [
        path
        for path in paths
        if len(_levels(results, [path])) == count == len(_levels(results, [longest, path]))
    ]
    levels = _levels(results, swept)
    levels = sorted(levels) if _numeric(levels) else levels
    ranks = {repr(level): rank for rank, level in enumerate(levels)}
    lines: dict[str, Line] = {}
    for result in results:
        method, varied = result.entry.method, result.entry.varied
        fixed = {path: varied[path] for path in paths if path not in swept}
        line = lines.setdefault(repr((method, fixed)), Line(method, fixed, {}))
        line.points[ranks[repr([varied[path] for path in swept])]] = result
    return Sweep(swept, levels, list(lines.values()))


def _levels(results: list[Result], paths: list[str]) -> list[list[Any]]:
    # By their text, since a value may be a list, and True must differ from 1.
    levels = ([result.entry.varied[path] for path in paths] for result in results)
    return list({repr(level): level for level in levels}.values())


def _flat(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in _flat(item)]
    return [value]


def _numeric(levels: list[list[Any]]) -> bool:
    return all(_is_number(value) for level in levels for value in level)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _spread_out(positions: np.ndarray) -> bool:
    """Whether there is room to label every level."""
    return bool(np.diff(positions).min() >= 0.08 * np.ptp(positions) > 0)
