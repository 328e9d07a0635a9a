import jax.numpy as jnp
import numpy as np
import pytest

from outrider.core.moments import Moments


def test_running_moments_match_those_of_the_concatenated_data():
    data = np.random.default_rng(0).normal(3, 2, (50, 2))
    moments = Moments.empty((2,))
    for batch in np.split(data, [1, 8, 30]):
        moments = moments.update(jnp.asarray(batch))

    np.testing.assert_allclose([moments.mean, moments.variance], [data.mean(0), data.var(0)], 1e-5)


@pytest.mark.parametrize("batch", [[4.0], [4.0, 4.0, 4.0]])
def test_standardising_is_finite_on_one_sample_or_a_constant_batch(batch):
    moments = Moments.empty().update(jnp.array(batch))

    assert (4 - moments.mean) / moments.deviation == 0


def test_a_finite_memory_forgets():
    moments = Moments.empty().update(jnp.zeros(1000)).update(jnp.ones(1), memory=3)

    assert moments.mean == 1 / 4
