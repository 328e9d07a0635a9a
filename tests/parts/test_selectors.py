import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import KEY, clock, states, steps

from outrider.core.selector import Choice
from outrider.selectors import UCB, Boltzmann, Entropy, EpsilonGreedy, Thompson

VALUES = jnp.array([0, np.log(3)])


def choice(values, count=1, first=False):
    values = jnp.broadcast_to(jnp.atleast_2d(values), (count, *jnp.atleast_2d(values).shape))
    return Choice(values, jnp.zeros((count, 1)), jnp.full(count, first))


@pytest.mark.parametrize(
    ("selector", "expected"),
    [(Boltzmann(), 0.75), (Entropy(temperature=1), 0.75), (EpsilonGreedy(start=0.2), 0.9)],
)
def test_how_often_the_better_of_two_actions_is_taken(selector, expected):
    _, actions = selector.select(None, choice(VALUES, 20_000), clock(), KEY)

    assert actions.mean() == pytest.approx(expected, abs=0.01)


def test_the_soft_value_is_a_log_sum_exp():
    assert Entropy(temperature=1).backup(VALUES) == pytest.approx(np.log(4))
    assert Entropy(temperature=0.5).backup(VALUES) == pytest.approx(np.log(10) / 2)


def test_a_double_backup_values_the_choosers_action():
    assert EpsilonGreedy().backup(VALUES, chooser=-VALUES) == 0


def test_schedules():
    halfway = clock(episode=2, progress=0.5)
    ends = {"start": 0.9, "end": 0.1, "span": 1}

    assert Boltzmann().temperature(halfway) == pytest.approx(np.sqrt(0.05))
    assert EpsilonGreedy(**ends).probability(halfway) == pytest.approx(0.5)
    assert EpsilonGreedy(**ends, schedule="geometric").probability(halfway) == pytest.approx(0.3)
    per_episode = EpsilonGreedy(**ends, schedule="per-episode")
    assert per_episode.probability(halfway) == pytest.approx(0.9 * 0.99**2)
    assert per_episode.probability(clock(episode=999)) == pytest.approx(0.1)


def test_ucb_bounds_and_untried_actions_first():
    ucb = UCB()
    state = ucb.observe(ucb.init(states(2, actions=3), 1), steps([0] * 5, 0, [0, 0, 0, 0, 1]))
    seen = choice(jnp.array([1.0, 2.0, -99.0]))

    width = np.sqrt(2 * np.log(6))
    np.testing.assert_allclose(ucb.bounds(state, seen)[0], [1 + width / 2, 2 + width, np.inf], 1e-6)
    assert ucb.select(state, seen, clock(), KEY)[1] == 2


def test_thompson_follows_one_head_until_the_episode_ends():
    thompson, preferences = Thompson(heads=4), jnp.eye(4)

    heads, actions = thompson.select(
        thompson.init(states(1), 4000), choice(preferences, 4000, first=True), clock(), KEY
    )
    _, later = thompson.select(
        heads, choice(preferences, 4000), clock(), jax.random.fold_in(KEY, 1)
    )

    np.testing.assert_allclose(np.bincount(actions) / 4000, 0.25, atol=0.03)
    np.testing.assert_array_equal(later, actions)
