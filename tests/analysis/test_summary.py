import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from analysis.synthetic import comparison, make_run, scoring, with_sampled

from outrider.analysis.curves import by_episode, by_step, common_grid
from outrider.analysis.metrics import by_seed, trailing_mean
from outrider.analysis.summary import headline, headline_of_episodes, summarise
from outrider.runs.record import Block


def row_of(*runs):
    return summarise(comparison(*runs)).iloc[0]


def test_every_metric_of_a_seed_that_learns_at_episode_31():
    row = row_of(make_run([[0] * 30 + [2] * 90], threshold=1.5, cells=40))
    expected = {
        "greedy_return": 2,
        "evaluation_return": 1,
        "final_return": 1.8,
        "cumulative_reward": 180,
        "first_success": 310,
        "onset_episode": 40,
        # Fifteen returns of 2 in a window of 20 make 1.5.
        "convergence_rate": 1 / 45,
        "convergence_seconds": 22.5,
        "efficiency": 2,
        "coverage": 40,
        "training_seconds": 12,
        "seconds_per_episode": 0.1,
        "compile_seconds": 3,
        "solved": 1,
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected)


def test_greedy_and_sampled_evaluations_are_measured_apart():
    row = row_of(with_sampled(scoring([4, 4]), [1, 2]))
    assert (row["score"], row["greedy_return"], row["evaluation_return"]) == (4, 4, 2)
    assert (row["sampled_return"], row["sampled_evaluation_return"]) == (2, 1.5)


def test_shift_is_the_mean_of_the_updates_in_the_last_tenth():
    weights = [9] * 27 + [0.25, np.nan, 0.75]
    row = row_of(make_run([[0] * 30], importance_weight=weights, divergence=np.nan))
    assert row["importance_weight"] == 0.5
    assert np.isnan(row["divergence"])


def test_rows_are_split_among_seeds_in_whatever_order_they_come():
    run = make_run([[1, 2], [3, 4]])
    run.tables["episodes"] = run.episodes.iloc[[2, 0, 3, 1]]
    np.testing.assert_array_equal(by_seed(run, "episodes", "return"), [[1, 2], [3, 4]])


def test_a_long_run_is_drawn_at_a_hundred_even_times_from_when_every_seed_has_a_value():
    grid = common_grid([np.arange(1.0, 1001), np.arange(10.0, 500)])
    np.testing.assert_allclose(grid, np.arange(10, 1001, 10))


def test_convergence_needs_a_full_window_and_onset_does_not():
    row = row_of(make_run([[5] * 25]))
    assert (row["convergence_rate"], row["onset_episode"]) == (1 / 20, 10)


def test_successes_spread_too_thinly_are_no_onset():
    assert row_of(make_run([[1, 0, 0] * 20]))["onset_episode"] == np.inf


def test_seeds_that_never_succeed_are_counted_and_hide_the_mean():
    table = summarise(comparison(scoring([1, 1, 0, 0]), scoring([1, 1, 1, 0], method="better")))
    assert list(headline(table)["Steps to success"]) == ["not reached (2 of 4)", "20 (3 of 4)"]
    assert list(headline(table)["Solved"]) == ["2 of 4", "3 of 4"]
    assert table["cumulative_reward_sd"][1] == 0.5


def test_a_seed_with_no_finished_episode_still_counts():
    row = row_of(make_run([[3.0], []]))
    assert (row["seeds"], row["succeeded"], row["first_success"]) == (2, 1, np.inf)
    assert np.isnan(row["final_return"])


def test_reachable_cells_are_pooled_over_the_runs_of_one_environment():
    runs = scoring([1], cells=[0, 1, 2]), scoring([1], cells=[2, 3]), scoring([1], env="Other")
    assert list(summarise(comparison(*runs))["reachable_coverage"]) == [75, 50, 100]


def test_without_evaluations_the_score_is_the_final_training_return():
    row = row_of(scoring([4], evaluations=False))
    assert (row["score"], row["solved"]) == (2, 1)


def test_the_headline_marks_what_cannot_be_measured():
    failed = make_run([], blocks=(Block(seeds=(0,), error="NaN"),))
    unbounded = scoring([-1234.5], threshold=None, grid=None)
    text = headline(summarise(comparison(failed, unbounded))).to_numpy()[:, 2:].tolist()
    dash = "\N{EN DASH}"
    assert text == [[dash] * 5, ["-1,234", "-617", "not reached (0 of 1)", dash, "4 cells"]]


def test_evaluated_episodes_are_averaged_within_each_seed_first():
    episodes = {"seed": [0, 0, 0, 1], "return": [1, 2, 3, 6], "success": [False] * 3 + [True]}
    table = headline_of_episodes(pd.DataFrame({"env": "Task", "method": "dqn"} | episodes))
    assert table.to_numpy().tolist() == [["Task", "dqn", "4 [2, 6]", "50%", "2"]]


def test_trailing_means_skip_episodes_without_a_value():
    means = trailing_mean(np.array([np.nan, 2, 4, np.nan, 8]), 2)
    np.testing.assert_array_equal(means, [np.nan, 2, 3, 4, 8])


def test_curves_keep_every_seed_when_one_ends_early():
    run = make_run([[0, 2], [4, 6, 8]])
    returns = by_seed(run, "episodes", "return")
    steps, episodes = by_step(run, "episodes", returns), by_episode(returns)
    np.testing.assert_array_equal([steps.x, steps.y.value], [[10, 20, 30], [2, 4, 5]])
    np.testing.assert_allclose(episodes.y.high, np.array([2, 4]) + np.sqrt(8))


def test_the_summary_imports_neither_matplotlib_nor_scipys_statistics():
    check = "import sys, outrider.analysis.summary; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", check], text=True).split()
    assert "pandas" in modules
    assert not {"matplotlib", "scipy.stats"} & set(modules)
