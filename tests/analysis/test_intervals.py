import numpy as np
import pytest
from scipy import stats

from outrider.analysis import rankings
from outrider.analysis.intervals import interquartile_mean, resample_counts

NEVER = np.inf


def test_a_quarter_is_cut_from_each_end():
    assert interquartile_mean(np.array([1000, 1, 2, 3, 6, -1000, 50, 0])).value == 3


@pytest.mark.parametrize("seeds", [3, 6, 10, 33])
def test_intervals_agree_with_scipys_bootstrap(seeds):
    values = np.random.default_rng(seeds).normal(size=seeds)

    def statistic(sample, axis=0):
        return stats.trim_mean(sample, 0.25, axis=axis)

    expected = stats.bootstrap((values,), statistic, method="percentile", rng=1).confidence_interval
    ours = interquartile_mean(values)
    assert ours.value == pytest.approx(statistic(values))
    np.testing.assert_allclose(ours[1:], expected, atol=0.06 * (expected.high - expected.low))


def test_the_matrix_product_equals_trimming_each_resample():
    values = np.arange(7.0) ** 2
    means = sorted(stats.trim_mean(np.repeat(values, drawn), 0.25) for drawn in resample_counts(7))
    assert interquartile_mean(values)[1:] == pytest.approx((means[50], means[-51]))


def test_seeds_that_never_arrive_count_as_infinitely_late():
    trimmed_away = interquartile_mean(np.array([1, 2, 4, NEVER]))
    assert (trimmed_away.value, trimmed_away.high) == (3, NEVER)
    assert interquartile_mean(np.array([1, 2, NEVER, NEVER])).value == NEVER


def test_an_unmeasured_seed_is_not_dropped():
    assert np.isnan(interquartile_mean(np.array([1, 2, 3, np.nan]))).all()


def test_one_seed_has_no_interval_and_equal_seeds_an_exact_one():
    np.testing.assert_array_equal(interquartile_mean(np.array([5.0])), [5, np.nan, np.nan])
    assert interquartile_mean(np.full(10, 0.1)) == (0.1, 0.1, 0.1)


def test_improvement_counts_ties_as_half_and_weighs_environments_equally():
    ours = [np.array([1.0, 2.0]), np.array([9.0, 9.0, 9.0])]
    theirs = [np.array([2.0, 3.0]), np.zeros(5)]
    chance = rankings.probability_of_improvement(ours, theirs)
    # One tie in four pairs, then certainty. A resample of the first gives from no tie to all ties.
    assert chance == ((1 / 8 + 1) / 2, 0.5, 0.75)


def test_equal_samples_are_resampled_independently():
    scores = [np.arange(10.0)]
    chance = rankings.probability_of_improvement(scores, scores)
    # Mann and Whitney's deviation is sqrt(21 / 1200) = 0.13.
    assert chance == pytest.approx((0.5, 0.25, 0.75), abs=0.03)


def test_profiles_normalise_each_environment_by_its_worst_and_best_seed():
    weak, strong = [np.array([-200.0, -150.0]), np.ones(2)], [np.full(2, -100.0), np.ones(2)]
    weak, strong = rankings.normalised([weak, strong])
    np.testing.assert_array_equal(weak, [[0, 0.5], [1, 1]])
    profile = rankings.performance_profile(weak).y.value
    np.testing.assert_allclose(profile[[0, 25, 50, 51, 100]], [1, 0.75, 0.75, 0.5, 0.5])
