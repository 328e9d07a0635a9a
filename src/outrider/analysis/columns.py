"""The columns of the report's tables, and what each means."""

import math
from typing import Any, NamedTuple

from outrider.analysis.metrics import FINAL_EPISODES, ONSET_SUCCESSES, WINDOW


class Column(NamedTuple):
    metric: str
    """Its name in the summary table."""
    heading: str
    definition: str
    reached: str | None = None
    """The summary's column that says how many seeds got there."""
    optional: bool = False
    """Whether it is shown only where some run has it."""
    missed: str | None = None
    """The column that says how many seeds never got there, where those are given a score."""
    tally: bool = False
    """Whether it counts seeds."""


SUCCESS = Column(
    "greedy_success",
    "Final success rate",
    "On a goal task, the share of the test episodes at the end of training that succeed.",
    optional=True,
)
GREEDY = Column(
    "greedy_return",
    "Final greedy return",
    "The mean return of the greedy policy over the test episodes at the end of training.",
)
MEAN_GREEDY = Column(
    "evaluation_return",
    "Mean evaluation return",
    "The mean greedy return over the course of training, which rewards learning early.",
)
SAMPLED = Column(
    "sampled_return",
    "Final sampled return",
    "The mean return of the last evaluation with actions drawn from the policy. A learner of "
    "action values takes 5% of them at random.",
    optional=True,
)
MEAN_SAMPLED = Column(
    "sampled_evaluation_return",
    "Mean sampled return",
    "The mean sampled return over the course of training.",
    optional=True,
)
FINAL = Column(
    "final_return",
    "Final training return",
    f"The mean return of the last {FINAL_EPISODES} training episodes, exploration included.",
)
FIRST_SUCCESS = Column(
    "first_success",
    "Steps to first success",
    "The seed's step count at the end of its first successful training episode.",
    "succeeded",
)
SOLVED = Column(
    "solved",
    "Solved",
    "How many seeds' final greedy return reaches the task's threshold, or their final training "
    "return in a run without evaluations.",
    tally=True,
)
COVERAGE = Column(
    "coverage",
    "State coverage (%)",
    "Cells visited as a share of the grid, which is the same for every method. Some cells may be "
    "impossible to reach, and unbounded observations have no such share.",
)

HEADLINE = (SUCCESS, GREEDY, SAMPLED, FINAL, FIRST_SUCCESS, SOLVED, COVERAGE)
EVALUATIONS = (GREEDY, MEAN_GREEDY, SAMPLED, MEAN_SAMPLED)
LEARNING = (
    SUCCESS,
    *EVALUATIONS,
    FINAL,
    FIRST_SUCCESS,
    Column(
        "onset_episode",
        "Onset episode",
        f"The first episode, counted from 1, whose trailing {WINDOW} hold {ONSET_SUCCESSES} "
        "successes.",
        "reached_onset",
    ),
)
EXPLORATION = (
    Column(
        "cumulative_reward",
        "Cumulative reward",
        "The sum of all training returns. Under a budget of steps it says little on a task that "
        "pays the same for every step.",
    ),
    Column(
        "cumulative_reward_sd",
        "SD over seeds",
        "The sample standard deviation of the cumulative reward over all seeds.",
    ),
    Column(
        "convergence_rate",
        "Convergence rate",
        f"One over the number of episodes until the mean return of the trailing {WINDOW} reaches "
        "the task's threshold; 0 if it never does.",
    ),
    Column(
        "convergence_seconds",
        "Convergence time (s)",
        "The seed's share of its job's training time until that episode.",
        "converged",
    ),
    Column(
        "efficiency",
        "Exploration efficiency (%)",
        "Cells visited as a share of all visits. Short runs flatter it.",
    ),
    COVERAGE,
    Column(
        "reachable_coverage",
        "Reachable coverage (%)",
        "Cells visited as a share of those that any run on that environment in these results "
        "reached, so adding a run can lower it.",
    ),
)
SHIFT = (
    Column(
        "importance_weight",
        "Importance weight",
        "The exploiter's probability of the action taken over the explorer's, after any "
        "truncation, averaged over the last tenth of the episodes.",
        optional=True,
    ),
    Column(
        "divergence",
        "KL divergence",
        "KL(exploiter || explorer), averaged over the last tenth of the episodes.",
        optional=True,
    ),
)
COST = (
    Column(
        "training_seconds",
        "Training seconds per seed",
        "The jobs' training time over their seeds, without compilation or evaluation.",
    ),
    Column(
        "seconds_per_episode",
        "Seconds per episode",
        "The same time over the training episodes finished.",
    ),
    Column(
        "compile_seconds",
        "Compile seconds per job",
        "The mean time that a job took to start and compile. Its seeds share it.",
    ),
)
ALL = tuple(dict.fromkeys(LEARNING + HEADLINE + EXPLORATION + SHIFT + COST))


def all_goal_tasks(rows: list[dict[str, Any]]) -> bool:
    """Whether success in evaluation stands in for success in training, which says little there."""
    known = [not math.isnan(row[SUCCESS.metric]) for row in rows if row["seeds"]]
    return any(known) and all(known)


def present(columns: tuple[Column, ...], rows: list[dict[str, Any]]) -> tuple[Column, ...]:
    """Without the optional columns in which no row has a number."""
    return tuple(
        column
        for column in columns
        if not column.optional or any(not math.isnan(row[column.metric]) for row in rows)
    )
