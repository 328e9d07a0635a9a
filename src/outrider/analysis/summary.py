"""The summary table, and its short forms for the terminal.

Every `outrider train` ends here, so nothing slow to import belongs in this module.
"""

import math
from typing import Any

import pandas as pd

from outrider.analysis import columns
from outrider.analysis.intervals import interquartile_mean
from outrider.analysis.metrics import column
from outrider.analysis.results import Result, estimate_in, measure
from outrider.analysis.wording import MISSING, number, number_and_interval, share
from outrider.runs.comparison import Comparison, Experiment


def summarise(comparison: Comparison) -> pd.DataFrame:
    """One row for each experiment and entry. Infinity means that a milestone was not reached."""
    return summary_table(measure(comparison))


def summary_table(measured: list[tuple[Experiment, list[Result]]]) -> pd.DataFrame:
    return pd.DataFrame(
        {"experiment": experiment.name} | result.row
        for experiment, results in measured
        for result in results
    )


def headline(rows: pd.DataFrame) -> pd.DataFrame:
    """The main columns of some of `summarise`'s rows, as text."""
    records = rows.to_dict("records")
    table = pd.DataFrame(map(_headline_row, records))
    if columns.present((columns.SUCCESS,), records):
        rates = [number_and_interval(estimate_in(row, columns.SUCCESS.metric)) for row in records]
        table.insert(2, "Success rate", pd.Series(rates))
    return table.drop(columns="Steps to success") if columns.all_goal_tasks(records) else table


def headline_of_episodes(table: pd.DataFrame) -> pd.DataFrame:
    """One row of text for each run in `outrider.evaluate`'s table."""
    rows = []
    for _, episodes in table.groupby(["env", "method"], sort=False):
        seeds = pd.DataFrame(episodes.groupby("seed")[["return", "success"]].mean())
        rows.append(
            {
                "Environment": episodes["env"].iloc[0],
                "Method": episodes["method"].iloc[0],
                "Return": number_and_interval(interquartile_mean(column(seeds, "return"))),
                "Success": f"{number(100 * column(seeds, 'success').mean())}%",
                "Seeds": str(len(seeds)),
            }
        )
    return pd.DataFrame(rows)


def _headline_row(row: dict[str, Any]) -> dict[str, str]:
    first_success = f"{number(row['first_success'])} ({share(row['succeeded'], row['seeds'])})"
    return {
        "Environment": row["env"],
        "Method": row["label"],
        "Greedy return": number_and_interval(estimate_in(row, "greedy_return")),
        "Training": number(row["final_return"]),
        "Steps to success": first_success if row["seeds"] else MISSING,
        "Solved": share(row["solved"], row["seeds"]),
        "Coverage": _coverage(row),
    }


def _coverage(row: dict[str, Any]) -> str:
    if not math.isnan(row["coverage"]):
        return f"{number(row['coverage'])}%"
    return MISSING if math.isnan(row["cells"]) else f"{row['cells']:,.0f} cells"
