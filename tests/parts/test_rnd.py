import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import CAR, KEY, as_batch, clock, observed, steps

from outrider.bonuses import RND

NEAR = np.random.default_rng(0).normal([-0.5, 0], [0.05, 0.005], (300, 2))
SEEN, FAR = steps(NEAR, NEAR), steps([[0.4, 0.06]], [[0.4, 0.06], [-1.1, -0.06]])


def warmed(bonus):
    return observed(bonus, bonus.init(CAR, 1, KEY), SEEN)


def trained(bonus, state):
    return jax.lax.fori_loop(0, 500, lambda _, old: bonus.learn(old, as_batch(SEEN), KEY), state)


def same(one, other):
    return all(map(np.array_equal, jax.tree.leaves(one), jax.tree.leaves(other)))


def test_the_predictor_learns_seen_states_and_the_target_never_changes():
    bonus = RND(learning_rate=1e-3)
    before = warmed(bonus)

    after = trained(bonus, before)

    def error(state, transitions):
        return bonus.errors(state.predictor, state, transitions.next_obs).mean()

    assert same(after.target, before.target)
    assert error(after, SEEN) < error(before, SEEN) / 100
    assert error(after, SEEN) < error(after, FAR) / 20


def test_the_untrained_control_keeps_its_predictor():
    bonus = RND(trained=False)

    assert same(trained(bonus, warmed(bonus)), warmed(bonus))


def test_a_predictor_copied_from_the_target_has_no_error():
    state = warmed(RND())

    assert not RND().errors(state.target, state, FAR.next_obs).any()


def test_the_weighted_bonus_stays_within_one():
    bonus = RND(scale=0.2)

    state = warmed(bonus)
    state = state._replace(errors=state.errors._replace(variance=jnp.zeros(())))

    rewards = bonus.weight(clock()) * bonus.reward(state, SEEN)

    assert np.abs(rewards).max() == pytest.approx(1)


def test_the_warm_up_earns_nothing():
    assert not RND(warmup=300).reward(warmed(RND()), FAR).any()
    assert RND(warmup=299).reward(warmed(RND()), FAR).all()


def test_frozen_statistics_stop_at_the_warm_up():
    assert warmed(RND(frozen_statistics=True)).errors.samples == 100


def test_a_window_standardises_by_the_latest_observations():
    np.testing.assert_allclose(warmed(RND(window=100)).inputs.mean, NEAR[-100:].mean(0), atol=1e-6)


def test_returns_discount_along_time_for_each_environment():
    bonus = RND(normalise="returns", gamma=0.5)
    state, errors = bonus.init(CAR, 2, KEY), []
    for tick in range(3):
        state = bonus.observe(state, FAR, clock(tick), KEY)
        errors.append(bonus.errors(state.predictor, state, FAR.next_obs))

    np.testing.assert_allclose(state.returns, errors[2] + errors[1] / 2 + errors[0] / 4, rtol=1e-6)


def test_a_bonus_fixed_at_collection_comes_back_from_its_record():
    bonus = RND(recompute=False)
    state = warmed(bonus)
    stored = SEEN._replace(record=bonus.record(state, SEEN))

    later = bonus.reward(trained(bonus, state), stored)

    np.testing.assert_array_equal(later, RND().reward(state, SEEN))
    assert jnp.abs(later).max() > 0
