"""The report's tables: as text for the page and LaTeX, and as numbers for CSV."""

import json
import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from outrider.analysis import columns, escaping, goals, rankings
from outrider.analysis.columns import Column
from outrider.analysis.families import Family, normalised_metric
from outrider.analysis.lengths import Lengths
from outrider.analysis.metrics import final_success
from outrider.analysis.results import Result, bounded, by_env, estimate_in, in_columns
from outrider.analysis.wording import MISSING, interval, number, share, variation
from outrider.runs.comparison import Figure, Trial, spelled_out


class Cell(NamedTuple):
    text: str
    detail: str = ""
    """An interval, a count or varied settings, set smaller."""
    method: str | None = None
    """Whose colour goes beside it."""


class Table(NamedTuple):
    title: str
    caption: str
    headings: list[str]
    rows: list[list[Cell]]
    names: int
    """How many of the first columns hold names, not numbers."""
    numbers: pd.DataFrame

    def latex(self) -> bytes:
        """A `tabular` that needs the booktabs package."""
        alignment = "l" * self.names + "r" * (len(self.headings) - self.names)
        texts = [self.headings, *([f"{c.text} {c.detail}" for c in row] for row in self.rows)]
        heading, *body = (" & ".join(map(escaping.latex, row)) + r" \\" for row in texts)
        opening = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", heading, r"\midrule"]
        return "\n".join([*opening, *body, r"\bottomrule", r"\end{tabular}", ""]).encode()


_ESTIMATES = "Interquartile means over seeds, with 95% bootstrap intervals."
_MEANS = "Plain means over seeds, with 95% bootstrap intervals."
MAX_LISTED_SEEDS = 10


def headline(results: list[Result]) -> Table | None:
    caption = f"{_ESTIMATES} Counts say how many seeds got there."
    shown = columns.HEADLINE
    if columns.all_goal_tasks([result.row for result in results]):
        shown = tuple(column for column in shown if column is not columns.FIRST_SUCCESS)
    return _of_metrics("Headline results", caption, results, shown, with_env=True)


def for_one_environment(
    results: list[Result], requested: tuple[Figure, ...]
) -> dict[str, Table | None]:
    exploration = (
        f"{_ESTIMATES} Reachable coverage is the share of the cells that any run on this "
        "environment in these results reached."
    )
    cost = "Means. Seeds that train together share their job's time."
    return {
        "lengths": lengths(results) if "lengths" in requested else None,
        "reach": reach(results) if "reach" in requested else None,
        "impossible": impossible(results) if "impossible" in requested else None,
        "graphs": graphs(results) if "graphs" in requested else None,
        "learning": _of_metrics("Learning", _ESTIMATES, results, columns.LEARNING),
        "exploration": _of_metrics(
            "Convergence and exploration", exploration, results, columns.EXPLORATION
        ),
        "shift": _of_metrics("Distribution shift", _ESTIMATES, results, columns.SHIFT),
        "cost": _of_metrics("Cost", cost, results, columns.COST),
    }


def lengths(results: list[Result]) -> Table | None:
    rows, shown, caption = Lengths.of(results)
    return _of_metrics("Steps per episode", caption, results, shown, summaries=rows)


def success(results: list[Result]) -> Table | None:
    """Entries by environments on the page, and a row for each seed in the numbers."""
    rates = {x: own for x in results if np.isfinite(own := final_success(x.run)).any()}
    if not rates:
        return None
    envs, names = list(by_env(results)), {x.entry.label: _name(x) for x in results}
    cells = {(x.entry.label, x.entry.env): _mean_and_seeds(own) for x, own in rates.items()}
    rows = [
        [name, *(cells.get((label, env), Cell(MISSING)) for env in envs)]
        for label, name in names.items()
    ]
    numbers = pd.DataFrame(
        {name: result.row[name] for name in ("env", "method", "label")}
        | {"seed": seed, "budget": budget, "unit": result.run.record.protocol.unit}
        | {"success": rate, "mean_success": own.mean()}
        for result, own in rates.items()
        for (seed, budget), rate in zip(_budgets(result), own, strict=True)
    )
    caption = (
        "The share of the final test's episodes that succeed: the plain mean over seeds, then each "
        f"seed's own, or the range of more than {MAX_LISTED_SEEDS}."
    )
    return Table("Final success", caption, ["Method", *envs], rows, 1, numbers)


def reach(results: list[Result]) -> Table | None:
    shown = [result for result in results if len(result.run.table("reach"))]
    caption = f"The final policy's success on goals drawn uniformly over free space. {_MEANS}"
    rows = list(map(goals.reach_row, shown))
    return _of_metrics("Uniform goals", caption, shown, goals.REACH_COLUMNS, summaries=rows)


def impossible(results: list[Result]) -> Table | None:
    shown = goals.aimed_in_a_maze(results)
    title, rows = "Impossible waypoints", list(map(goals.impossible_row, shown))
    caption = f"The share of training steps spent heading for one. {goals.IMPOSSIBLE} {_MEANS}"
    return _of_metrics(title, caption, shown, goals.IMPOSSIBLE_COLUMNS, summaries=rows)


def graphs(results: list[Result]) -> Table | None:
    shown = [result for result in results if "spacing" in result.run.table("waypoints")]
    caption = (
        f"Nodes at the end of training. {_MEANS} A free route leads from the start to every goal "
        "over edges that touch no wall, whatever the planner believes of them."
    )
    rows = list(map(goals.graph_row, shown))
    return _of_metrics("The final graph", caption, shown, goals.GRAPH_COLUMNS, summaries=rows)


def normalised(results: list[Result]) -> Table | None:
    family = Family.of(results)
    if not family.entries:
        return None
    summaries = [_normalised_row(entries) for entries in family.entries.values()]
    shown = columns.present(columns.EVALUATIONS, summaries)
    rows = [
        [_name(entries[0]), *(_cell(summary, column) for column in shown)]
        for entries, summary in zip(family.entries.values(), summaries, strict=True)
    ]
    headings = ["Method", *(column.heading for column in shown)]
    numbers = _numbers(summaries, ["method", "label"], shown)
    return Table("Normalised returns", family.caption, headings, rows, 1, numbers)


def improvement(results: list[Result]) -> Table | None:
    rows, numbers = [], []
    for ours, theirs in rankings.pairs(results):
        chance = rankings.probability_of_improvement(*map(rankings.scores_of, (ours, theirs)))
        rows.append(
            [_name(ours[0]), _name(theirs[0]), Cell(number(chance.value), interval(chance))]
        )
        numbers.append([ours[0].entry.label, theirs[0].entry.label, *map(float, chance)])
    if not rows:
        return None
    return Table(
        "Probability of improvement by pair",
        "The chance that a seed of X scores above a seed of Y, with its 95% interval. Among more "
        f"than {rankings.MAX_PAIRED} entries, X is only the first.",
        ["X", "Y", "P(X > Y)"],
        rows,
        2,
        pd.DataFrame(numbers, columns=pd.Index(["x", "y", *bounded("probability")])),
    )


def tuning(trials: tuple[Trial, ...]) -> Table:
    numbers = [
        {
            "env": trial.env,
            "method": trial.method,
            "settings": json.dumps(trial.settings, ensure_ascii=False, default=str),
            "score": math.nan if trial.score is None else trial.score,
            "chosen": trial.chosen,
        }
        for trial in trials
    ]
    rows = [
        [
            Cell(trial.env),
            Cell(trial.method),
            Cell(spelled_out(trial.settings)),
            Cell("failed" if trial.score is None else number(trial.score)),
            Cell("chosen" if trial.chosen else ""),
        ]
        for trial in trials
    ]
    headings = ["Environment", "Method", "Settings", "Score", "Outcome"]
    caption = "Every candidate that the tuning stage tried."
    return Table("Tuning trials", caption, headings, rows, 3, pd.DataFrame(numbers))


def _of_metrics(
    title: str,
    caption: str,
    results: list[Result],
    shown: tuple[Column, ...],
    with_env: bool = False,
    summaries: list[dict[str, Any]] | None = None,
) -> Table | None:
    summaries = summaries or [result.row for result in results]
    shown = columns.present(shown, summaries)
    if not shown or not results:
        return None
    rows = [
        [Cell(result.entry.env)] * with_env
        + [_name(result), Cell(str(result.row["seeds"]))]
        + [_cell(summary, column) for column in shown]
        for result, summary in zip(results, summaries, strict=True)
    ]
    headings = ["Environment"] * with_env + ["Method", "Seeds", *(c.heading for c in shown)]
    numbers = _numbers(summaries, ["env", "method", "label", "seeds"], shown)
    return Table(title, caption, headings, rows, 1 + with_env, numbers)


def _numbers(
    rows: list[dict[str, Any]], names: list[str], shown: tuple[Column, ...]
) -> pd.DataFrame:
    wanted = names + [name for c in shown for name in (*bounded(c.metric), c.reached, c.missed)]
    return pd.DataFrame({name: row[name] for name in wanted if name in row} for row in rows)


def _normalised_row(results: list[Result]) -> dict[str, Any]:
    row: dict[str, Any] = {"method": results[0].entry.method, "label": results[0].entry.label}
    for column in columns.EVALUATIONS:
        row |= in_columns(column.metric, normalised_metric(results, column.metric))
    return row


def _budgets(result: Result) -> list[tuple[int, int]]:
    """Each seed with the budget that its results are from, which an unfinished job leaves lower."""
    blocks = result.run.record.blocks
    return sorted((seed, block.budget) for block in blocks if block.budget for seed in block.seeds)


def _mean_and_seeds(rates: np.ndarray) -> Cell:
    listed = ", ".join(map(number, rates))
    if len(rates) > MAX_LISTED_SEEDS:
        listed = f"{number(rates.min())} to {number(rates.max())}"
    return Cell(number(rates.mean()), f"({listed})" if len(rates) > 1 else "")


def _name(result: Result) -> Cell:
    method = result.entry.method
    return Cell(method, variation(result.entry.varied), method)


def _cell(row: dict[str, Any], column: Column) -> Cell:
    if column.tally:
        return Cell(share(row[column.metric], row["seeds"]))
    estimate = estimate_in(row, column.metric)
    details = [] if math.isinf(estimate.value) else [interval(estimate)]
    if column.reached and not math.isnan(estimate.value):
        details.append(f"({share(row[column.reached], row['seeds'])})")
    if column.missed and row[column.missed]:
        details.append(f"({row[column.missed]} never)")
    return Cell(number(estimate.value), " ".join(details).strip())
