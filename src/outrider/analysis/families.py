"""Returns as shares of each task's optimum, averaged over a family of environments.

These are plain means, unlike the rest of the report, so that they compare with published ones.
"""

from typing import NamedTuple

import numpy as np

from outrider.analysis import rankings
from outrider.analysis.curves import Curve, common_grid, evaluated, on_grid
from outrider.analysis.intervals import Estimate, stratified_mean
from outrider.analysis.metrics import Mode
from outrider.analysis.results import Result, by_env
from outrider.analysis.wording import plural


class Family(NamedTuple):
    entries: dict[str, list[Result]]
    """By label, a result for each environment that has an optimum."""
    caption: str
    """How their returns are averaged, and what is left out."""

    @classmethod
    def of(cls, results: list[Result]) -> "Family":
        # Dividing by a negative optimum would rank the entries backwards.
        known = [result for result in results if _optimum(result) > 0]
        entries, envs = rankings.contenders(known, "greedy_return"), by_env(known)
        caption = (
            "Evaluation return divided by the task's optimum: the mean over "
            f"{plural(len(envs), 'environment')} of the mean over seeds, with 95% stratified "
            "bootstrap intervals. These are plain means, not interquartile means, to compare with "
            "published figures."
        )
        if others := [env for env in by_env(results) if env not in envs]:
            caption += f" Left out, for want of a positive optimum: {'; '.join(others)}."
        return cls(entries, caption + rankings.left_out(results, entries))


def normalised_metric(results: list[Result], metric: str) -> Estimate:
    return _averaged(results, [result.metrics[metric] for result in results])


def normalised_curve(results: list[Result], clock: str, mode: Mode) -> Curve | None:
    """None unless every seed in every environment was evaluated in this mode."""
    evaluations = [evaluated(result.run, clock, mode) for result in results]
    grid = common_grid([times for clocks, _ in evaluations for times in clocks])
    if grid is None:
        return None
    return Curve(grid, _averaged(results, [on_grid(grid, *own) for own in evaluations]))


def _averaged(results: list[Result], returns: list[np.ndarray]) -> Estimate:
    pairs = zip(results, returns, strict=True)
    return stratified_mean([seeds / _optimum(result) for result, seeds in pairs])


def _optimum(result: Result) -> float:
    return result.run.record.task.optimum or np.nan
