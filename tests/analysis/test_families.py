import numpy as np
import pytest
from analysis.synthetic import (
    in_episodes,
    results_of,
    scoring,
    with_optimum,
    with_sampled,
)

from outrider.analysis import tables
from outrider.analysis.families import Family, normalised_curve
from outrider.analysis.figures import scores
from outrider.analysis.figures.styles import Palette


def on(env, optimum, seeds, **options):
    return with_optimum(scoring(seeds, env=env, **options), optimum)


def test_environments_weigh_equally_and_no_seed_is_trimmed():
    runs = on("a", 2, [0, 0, 0, 2]), on("b", 4, [4, 4])
    row = tables.normalised(results_of(*runs)).numbers.iloc[0]
    # Shares of 1/4 and 1. Of the resamples of a, 5% draw its success thrice and 0.4% four times.
    assert (row["greedy_return"], row["evaluation_return"]) == (5 / 8, 5 / 16)
    assert (row["greedy_return_low"], row["greedy_return_high"]) == (1 / 2, 7 / 8)


@pytest.mark.parametrize("optimum", [None, 0.0, -100.0])
def test_environments_without_a_positive_optimum_and_incomplete_entries_are_left_out(optimum):
    runs = on("a", 1, [1]), on("b", 1, [1]), on("c", optimum, [1]), on("a", 1, [1], method="part")
    family = Family.of(results_of(*runs))
    assert list(family.entries) == ["dqn"]
    assert [result.entry.env for result in family.entries["dqn"]] == ["a", "b"]
    assert family.caption.endswith("optimum: c. Left out, for want of a score somewhere: part.")


def test_curves_go_by_episode_where_the_budget_does_whatever_an_episodes_length():
    runs = in_episodes(on("a", 2, [1]), length=10), in_episodes(on("b", 4, [4]), length=30)
    (axes,) = scores.normalised(results_of(*runs), Palette(["dqn"])).figure.axes
    assert axes.get_xlabel() == "episodes"
    np.testing.assert_array_equal(axes.lines[-1].get_xydata(), [[50, 0], [100, 0.75]])


def test_a_sampled_curve_needs_every_environment():
    runs = with_sampled(on("a", 2, [0]), [1, 2]), on("b", 4, [0])
    assert normalised_curve(results_of(*runs), "step", "sampled") is None
    with_sampled(runs[1], [0, 2])
    curve = normalised_curve(results_of(*runs), "step", "sampled")
    np.testing.assert_array_equal([curve.x, curve.y.value], [[500, 1000], [0.25, 0.75]])
