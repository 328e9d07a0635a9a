import jax
import jax.numpy as jnp
import numpy as np
from scipy import stats
from support import KEY

from outrider.core.random import best, indices, seed_key, stream


def draws(seeds, ticks, name="act"):
    """One number for each seed and tick, derived as the loop derives them."""

    def one(seed, tick):
        return jax.random.bits(jax.random.fold_in(stream(seed_key(seed), name), tick))

    grid = jax.vmap(jax.vmap(one, (None, 0)), (0, None))
    return np.asarray(grid(jnp.arange(seeds), jnp.arange(ticks)))


def test_every_bit_is_fair_and_independent_of_every_other():
    bits = (draws(64, 2048).reshape(-1, 1) >> np.arange(32)) & 1

    error = 1 / np.sqrt(len(bits))
    assert np.abs(bits.mean(0) - 0.5).max() < 2 * error
    assert np.abs(np.corrcoef(bits.T) - np.eye(32)).max() < 4.5 * error


def test_neighbouring_seeds_ticks_streams_and_positions_are_independent():
    act, learn = draws(256, 512), draws(256, 512, "learn")
    array = np.asarray(jax.random.bits(KEY, (2, 100_000)))
    pairs = [
        (act[1:], act[:-1]),
        (act[:, 1:], act[:, :-1]),
        (act, learn),
        array,
        array.reshape(-1, 2).T,
    ]

    for one, other in pairs:
        for shift in (0, 28):
            cells = ((one >> shift) & 15) * 16 + ((other >> shift) & 15)
            assert stats.chisquare(np.bincount(cells.ravel(), minlength=256)).pvalue > 1e-3


def test_no_two_seeds_or_environments_share_a_key():
    def keys(seed):
        ticks = jax.vmap(jax.random.fold_in, (None, 0))(seed_key(seed), jnp.arange(1000))
        return jax.random.key_data(jax.vmap(lambda key: jax.random.split(key, 4))(ticks))

    words = np.asarray(jax.vmap(keys)(jnp.arange(50))).reshape(-1, 2)

    assert len(np.unique(words, axis=0)) == 50 * 1000 * 4


def test_indices_are_uniform():
    assert stats.chisquare(np.bincount(indices(KEY, (70_000,), 7))).pvalue > 1e-3


def test_ties_are_broken_evenly_and_only_among_the_best():
    chosen = best(KEY, jnp.tile(jnp.array([1.0, 0.0, 1.0]), (10_000, 1)))

    np.testing.assert_allclose(np.bincount(chosen) / 10_000, [0.5, 0, 0.5], atol=0.02)
