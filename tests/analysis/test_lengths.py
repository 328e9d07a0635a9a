import numpy as np
import pandas as pd
import pytest
from analysis.synthetic import make_run, results_of
from msgspec.structs import replace

from outrider.analysis import tables
from outrider.analysis.figures import learning
from outrider.analysis.figures.sheet import house_style
from outrider.analysis.figures.styles import Palette

PINBALL, ROOMS = "outrider/Pinball-v0", "outrider/FourRooms-v0"


def lasting(seeds, env="Task", budget=None, **task):
    """A run whose seeds' episodes have these lengths."""
    run = make_run([np.zeros(len(own)) for own in seeds], env=env, evaluations=False)
    run.episodes["length"] = np.concatenate(seeds)
    protocol = replace(run.record.protocol, steps=None if budget else 1000, episodes=budget)
    run.record = replace(run.record, protocol=protocol, task=replace(run.record.task, **task))
    return run


def row_of(*runs) -> pd.Series:
    return tables.lengths(results_of(*runs)).numbers.iloc[0]


def test_each_span_is_the_plain_mean_of_its_episodes():
    count = np.arange(1, 121)
    # The seeds average 25 above the count. Their interquartile mean would be the count itself.
    row = row_of(lasting([count, count, count, count + 100], budget=120))
    spans = ["first_10", "first_100", "41_50", "last_10", "all"]
    assert [row[f"length_{span}"] - 25 for span in spans] == [5.5, 50.5, 45.5, 115.5, 60.5]
    # A resample holds the odd seed 0 times with chance 0.32, 3 times 0.047 and 4 times 0.004.
    assert (row["length_all_low"], row["length_all_high"]) == (60.5, 60.5 + 75)


def test_a_span_that_some_seed_did_not_finish_is_not_measured():
    numbers = tables.lengths(results_of(lasting([[4] * 50]), lasting([[4] * 50, [4] * 49]))).numbers
    np.testing.assert_array_equal(numbers["length_41_50"], [4, np.nan])
    assert "length_first_100" not in numbers


def test_pinball_takes_a_trailing_mean_from_the_sixth_episode():
    # After k short episodes the last ten average 5000 - 500 k: equal to each threshold in turn.
    falling = row_of(lasting([[5000] * 10 + [0] * 10], PINBALL, 20))
    assert [falling[f"episodes_to_{n}"] for n in (3000, 2000, 1000, 500)] == [14, 16, 18, 19]
    assert row_of(lasting([[1] * 20], f"module:{PINBALL}", 20))["episodes_to_500"] == 6


def test_four_rooms_takes_the_first_single_episode_strictly_below():
    row = row_of(lasting([[499, 300, 299, 1000, 49]], ROOMS, 5))
    assert [row[f"episodes_to_{n}"] for n in (500, 300, 100, 50)] == [1, 3, 5, 5]
    assert row["never_50"] == 0


def test_seeds_that_never_cross_score_the_budget_and_are_counted():
    table = tables.lengths(results_of(lasting([[900, 20], [900, 900]], ROOMS, budget=8)))
    assert table.numbers[["episodes_to_50", "never_50"]].to_numpy().tolist() == [[5, 1]]
    assert rb"& 5 {[}2, 8{]} (1 never) \\" in table.latex()


def test_under_a_budget_of_steps_a_slow_seed_gains_nothing_by_its_few_episodes():
    assert row_of(lasting([[1000]], ROOMS), lasting([[20] * 50], ROOMS))["episodes_to_50"] == 50


@pytest.mark.parametrize(
    ("task", "times"),
    [
        ({"time_limit": 200}, {150: 10, 100: 10, 50: 15, 20: 18}),
        ({"time_limit": None}, {75: 13, 50: 15, 25: 18, 10: 19}),
        ({"success": "survived"}, {}),
    ],
)
def test_other_tasks_take_shares_of_the_longest_episode_possible(task, times):
    row = row_of(lasting([[100] * 10 + [0] * 10], budget=20, **task))
    found = [int(name.removeprefix("never_")) for name in row.index if name.startswith("never_")]
    assert {n: row[f"episodes_to_{n}"] for n in found} == times


def test_the_curves_are_plain_means():
    results = results_of(lasting([[10, 30]] * 3 + [[50, 70]]))
    with house_style():
        axes = learning.lengths(results, Palette(["dqn"])).figure.axes
    assert [panel.lines[0].get_xydata().tolist() for panel in axes] == [
        [[1, 20], [2, 30]],
        [[1, 20], [2, 40]],
    ]
