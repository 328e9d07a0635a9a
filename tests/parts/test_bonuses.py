"""Counts, curiosity and episodic bonuses, against their formulas."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import CAR, KEY, as_batch, clock, states, steps

from outrider import Agent
from outrider.agents.methods import build
from outrider.bonuses import E3B, ICM, RE3, RIDE, Count, HashCount, NovelD, Product
from outrider.bonuses.e3b import included
from outrider.bonuses.normalised import Tally
from outrider.bonuses.re3 import EMPTY, Ring
from outrider.core.layers import Linear
from outrider.learners import A2C

RAW = {"normalise": "none"}


def paid(bonus, ticks, state=None):
    """What each tick's steps earn as they happen, and the state after them."""
    rewards, state = _paid(bonus, jax.tree.map(lambda *each: np.stack(each), *ticks), state)
    return np.squeeze(np.asarray(rewards)), state


@eqx.filter_jit
def _paid(bonus, ticks, state):
    def one(state, pair):
        tick, step = pair
        step = step._replace(record=bonus.record(state, step))
        state = bonus.observe(state, step, clock(tick), KEY)
        return state, bonus.reward(state, step)

    count, environments = ticks.action.shape
    state = bonus.init(states(5), environments, KEY) if state is None else state
    return jax.lax.scan(one, state, (jnp.arange(count), ticks))[::-1]


@eqx.filter_jit
def learned(bonus, moves):
    """Before and after one update: the encoder's first weights, and the mean loss."""
    old = bonus.init(states(8), 1, KEY)
    both = old.models, bonus.learn(old, as_batch(moves), KEY).models
    return [x.encoder.layers[0].weight for x in both], [bonus.losses(x, moves).mean() for x in both]


def walk(*cells):
    """One episode through these cells."""
    return [steps(cells[i], cells[i + 1], first=i == 0) for i in range(len(cells) - 1)]


def lookup(network, rows):
    """A network without hidden layers that maps each state to its row."""
    layer = Linear(jnp.array(rows, jnp.float32), jnp.zeros(len(rows[0])))
    return eqx.tree_at(lambda network: network.layers, network, [layer])


@eqx.filter_jit
def embedding(bonus, rows):
    state = bonus.init(states(len(rows)), 1, KEY)
    return state._replace(models=state.models._replace(encoder=lookup(state.models.encoder, rows)))


@pytest.mark.parametrize("kind", [Count, HashCount])
@pytest.mark.parametrize("derl", [False, True])
def test_successive_visits_pay_less(kind, derl):
    rewards, _ = paid(kind(derl=derl), [steps(0, 1)] * 4)

    np.testing.assert_allclose(rewards, [1, 0.7071, 0.5774, 0.5], atol=1e-4)


def test_derl_divides_by_the_increment_too():
    first = [paid(Count(increment=4, derl=derl), [steps(0, 1)])[0] for derl in (True, False)]

    np.testing.assert_allclose(first, [0.125, 0.5])


def test_only_derl_counts_the_state_left_and_in_the_order_of_environments():
    step = [steps([0, 0, 3], [1, 2, 2])]

    np.testing.assert_allclose(paid(Count(), step)[0], [1, 0.5**0.5, 0.5**0.5], rtol=1e-6)
    np.testing.assert_allclose(paid(Count(derl=True), step)[0], [1, 0.5**0.5, 1], rtol=1e-6)


def test_hashed_counts_are_exact_where_no_keys_collide():
    ticks = [steps(0, cells) for cells in np.random.default_rng(0).integers(5, size=(8, 3))]

    hashed, state = paid(HashCount(), ticks)

    assert len(set(state.key(jnp.arange(5.0)[:, None]).tolist())) == 5
    np.testing.assert_allclose(hashed, paid(Count(), ticks)[0])


def test_a_key_depends_on_direction_and_shares_bits_by_angle():
    bonus, angle = HashCount(scale_inputs=False, bits=10), 1.0
    vectors = jnp.array([[1, 0], [50, 0], [np.cos(angle), np.sin(angle)]])

    keyed = jax.jit(jax.vmap(lambda key: bonus.init(CAR, 1, key).key(vectors)))
    keys = np.asarray(keyed(jax.random.split(KEY, 1000)))

    assert (keys[:, 0] == keys[:, 1]).all()
    differing = np.bitwise_count(keys[:, 0] ^ keys[:, 2]).mean() / 10
    assert differing == pytest.approx(angle / np.pi, abs=0.015)


def test_icm_pays_the_forward_error_and_starts_at_chance():
    bonus = ICM(hidden=(), features=2, forward_weight=0, **RAW)
    state = embedding(bonus, [[0, 0], [3, 4]])
    blind = jax.tree.map(jnp.zeros_like, state.models)._replace(encoder=state.models.encoder)
    moves = steps([1, 0], [0, 1])

    np.testing.assert_allclose(bonus.reward(state._replace(models=blind), moves), [0, 12.5])
    np.testing.assert_allclose(bonus.losses(blind, moves), np.log(2), rtol=1e-6)


@pytest.mark.parametrize("weights", [(1, 0), (0, 1)])
def test_each_of_icms_losses_trains_the_encoder(weights):
    bonus = ICM(hidden=(8,), forward_weight=weights[0], inverse_weight=weights[1])

    encoders, losses = learned(bonus, steps([0, 1], [1, 2]))

    assert not np.array_equal(*encoders) and losses[1] < losses[0]


def test_a_share_of_the_batch_trains_the_bonus():
    encoders, _ = learned(ICM(hidden=(8,), share=0.25), steps(np.arange(8), np.arange(8)))

    assert np.not_equal(*encoders).any(1).sum() == 2


@pytest.mark.parametrize(("derl", "fourth"), [(False, 2.5), (True, 6.25)])
def test_ride_pays_impact_over_the_root_of_the_episodes_visits(derl, fourth):
    bonus = RIDE(hidden=(), features=2, derl=derl, **RAW)

    rewards, _ = paid(bonus, walk(0, 1, 0, 1, 0, 1, 0, 1, 1), embedding(bonus, [[0, 0], [3, 4]]))

    np.testing.assert_allclose(rewards[[0, 6, 7]], [2 * fourth, fourth, 0], rtol=1e-6)


def test_noveld_pays_a_rise_in_novelty_on_an_episodes_first_visit():
    bonus = NovelD(hidden=(), outputs=1, **RAW)
    state = eqx.filter_jit(bonus.init)(states(3), 1, KEY)
    inner = state.distillation
    networks = {"target": [[1], [2], [0.5]], "predictor": [[0], [0], [0]]}
    inner = inner._replace(**{name: lookup(inner.target, x) for name, x in networks.items()})

    rewards, _ = paid(bonus, walk(0, 1, 2, 0, 1) + walk(0, 1), state._replace(distillation=inner))

    np.testing.assert_allclose(rewards, [1.5, 0, 0, 0, 1.5], atol=1e-6)


def test_e3b_keeps_the_inverse_of_its_covariance():
    features, precision = np.random.default_rng(0).normal(size=(30, 4)), jnp.eye(4) / 0.1
    for z in features:
        precision, _ = included(precision, jnp.asarray(z))

    direct = np.linalg.inv(0.1 * np.eye(4) + features.T @ features)
    np.testing.assert_allclose(precision, direct, atol=1e-5)


def test_e3b_on_one_hot_features_counts_the_episodes_visits_with_its_start():
    bonus = E3B(hidden=(), features=2, **RAW)

    rewards, _ = paid(bonus, walk(0, 1, 1, 1, 0) + walk(0, 1), embedding(bonus, np.eye(2)))

    np.testing.assert_allclose(rewards, [10, 0.9091, 0.4762, 0.9091, 10], atol=1e-4)


@pytest.mark.parametrize("kind", [RIDE, NovelD, E3B])
def test_a_reset_clears_one_environments_episode_and_nothing_else(kind):
    bonus = kind(hidden=(), **RAW)
    there, back = steps([0, 0], [1, 1], first=True), steps([1, 1], [0, 0])

    reset, _ = paid(bonus, [there, back, steps([0, 0], [1, 1], first=[True, False])])

    unbroken, _ = paid(bonus, [there, back, steps([0, 0], [1, 1])])
    assert reset[2, 0] == reset[0, 0] > reset[2, 1] == unbroken[2, 1]


def test_re3_measures_to_the_kth_nearest_other_point():
    ring = Ring(jnp.array([[0.0, 1, 3, 7, 2, 2]]), jnp.array([0, 1, 2, 3, 4, EMPTY]))

    assert np.log1p(ring.distances(jnp.array([[2.0]]), jnp.array([4]), 3)) == pytest.approx(
        np.log(3)
    )


def test_re3_is_zero_until_k_entries_exist_and_after_k_duplicates():
    rewards, _ = paid(RE3(capacity=20, **RAW), walk(0, 1, 2, 3, 4, 4, 4, 4))

    assert (rewards[:3] == 0).all() and (rewards[3:6] > 0).all() and rewards[6] == 0


def test_re3_rescores_a_stored_step_as_its_neighbours_arrive():
    bonus = RE3(capacity=20, **RAW)
    rewards, state = paid(bonus, walk(0, 1, 2, 3, 4, 4, 4, 4))

    assert bonus.reward(state, steps(3, 4)._replace(record=jnp.array([3]))) == 0 < rewards[3]


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("rms", np.array([1, 3]) / 5**0.5),
        ("uncentred", [1, 3]),
        ("centred", [-1, 1]),
        ("min-max", [0, 1]),
    ],
)
def test_normalisation(form, expected):
    bonus, raw = ICM(normalise=form, warmup=0), jnp.array([10.0, 30.0])

    found = bonus.normalised(bonus.tallied(Tally.empty(2), raw), raw)

    np.testing.assert_allclose(found, expected, rtol=1e-6)
    still = jnp.full(2, 7.0)
    constant = bonus.normalised(bonus.tallied(Tally.empty(2), still), still)
    assert constant[0] == {"rms": 1, "uncentred": 5}.get(form, 0)


def test_the_weight_decays_by_the_tick():
    weight = ICM(scale=2, step_decay=1e-8).weight(clock(tick=10**8))

    assert weight == pytest.approx(2 / np.e)


def test_bonuses_add_unless_the_method_has_product():
    def bonus(*more):
        agent = Agent(A2C(environments=1), Count(scale=3), HashCount(scale=4), *more)
        step = steps(0, 1)._replace(record=jnp.zeros(1))
        return jax.jit(lambda: agent.observe(agent.init(states(2), KEY), step, clock(), KEY)[1])()

    assert (bonus(), bonus(Product())) == (7, 12)


def test_the_product_defaults_to_e3b_and_an_rnd_that_is_never_negative():
    assert build("ppo+product").settings() == build("ppo+e3b+rnd+product").settings()
    assert build("ppo+product").settings()["rnd.normalise"] == "rms"
    assert not build("ppo+e3b+noveld+product").settings()["noveld.first_visit"]
