import dataclasses

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import CAR, KEY, clock, observed, states, steps

from outrider.bonuses import Centrality, Count, GraphBonus, Heuristic, TransitionEntropy
from outrider.bonuses.gnn import GNN
from outrider.graph.sweeps import frontier_centrality

TRIANGLE = steps([0, 1, 1], [1, 2, 0], action=[0, 0, 1])
ARRIVALS = steps(0, [0, 1, 2])


@eqx.filter_jit
def after(bonus, transitions, spaces=None):
    return observed(bonus, bonus.init(spaces or states(3), 1, KEY), transitions)


@eqx.filter_jit
def paid_once_refreshed(bonus, state, arrivals):
    estimator = bonus.refreshed(state.estimator, state.graph, KEY)
    return bonus.reward(state._replace(estimator=estimator), arrivals)


@eqx.filter_jit
def unrefreshed(transitions, spaces, capacity=4096):
    """A graph bonus's state after the steps. With this `estimate`, no training is compiled."""
    bonus = GraphBonus(capacity=capacity, estimate="novelty")
    return observed(bonus, bonus.init(spaces, 1, KEY), transitions)


def with_visits(state, visits):
    graph = dataclasses.replace(state.graph, visits=jnp.array([*visits, 0]))
    return state._replace(graph=graph)


def test_count_pays_one_over_the_root_of_arrivals_and_starts():
    state = after(Count(), steps([0, 1, 1, 1], [1, 1, 1, 2], first=[True, False, False, False]))

    np.testing.assert_allclose(Count().reward(state, ARRIVALS), [1, 3**-0.5, 1], rtol=1e-6)


def test_paper_bonus_on_the_worked_graph():
    state = after(Centrality(), TRIANGLE)

    # C = (1/3, 2/3, 0) and degree = (1, 2, 1).
    centrality = Centrality(alpha=1, beta=0).reward(state, ARRIVALS)
    np.testing.assert_allclose(centrality, [1 / 3, 2 / 3, 0], rtol=1e-6)
    np.testing.assert_allclose(Centrality().reward(state, ARRIVALS), [2 / 3, 7 / 12, 1 / 2], 1e-6)
    assert Centrality().weight(clock(episode=2, progress=0.9)) == pytest.approx(0.7 * 0.96**2)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"alpha": 1, "beta": 0, "estimate": "exact"}, [0.81, 0.9, 1]),
        ({"alpha": 1, "beta": 0, "estimate": "novelty"}, [0.1, 0.2, 1]),
        ({"alpha": 0, "beta": 1, "estimate": "exact"}, [0.1, 0.2 / np.sqrt(2), 1]),
    ],
)
def test_frontier_terms_on_the_worked_graph(settings, expected):
    state = with_visits(unrefreshed(TRIANGLE, states(3)), [100, 25, 1])

    rewards = paid_once_refreshed(GraphBonus(**settings), state, ARRIVALS)

    np.testing.assert_allclose(rewards, expected, rtol=1e-5)


def test_a_bonus_fades_linearly_over_the_second_half():
    weights = [Count(scale=2).weight(clock(progress=p)) for p in (0, 0.5, 0.75, 1)]

    assert weights == [2, 2, 1, 0]


def test_transition_entropy_is_zero_only_where_the_outcome_is_certain():
    bonus = TransitionEntropy()
    state = after(bonus, steps(0, [1, 2, 1, 1], action=[0, 0, 1, 1]))

    np.testing.assert_allclose(bonus.reward(state, steps([0, 0], 1, action=[0, 1])), [np.log(2), 0])


def test_heuristic_worked_values():
    arrivals = steps([[0, 0]], [[-0.5, 0], [-1.2, 0], [0.5, 0.07]])

    np.testing.assert_allclose(Heuristic().reward(None, arrivals), [0, 0.7, 1.5], rtol=1e-6)


def ladder(order=slice(None), capacity=4096, skip=1):
    """Twenty cells in a row, the nearer visited more, with edges `skip` cells ahead."""
    rungs = np.repeat(np.arange(20), np.arange(20, 0, -1) * 2)
    place = np.stack([-1.15 + 0.09 * np.arange(20), np.zeros(20)], 1)
    transitions = steps(place[(rungs - skip) % 20][order], place[rungs][order])
    return unrefreshed(transitions, CAR, capacity), steps(place, place)


@eqx.filter_jit
def estimates(network, state, arrivals):
    return network.estimate(state.graph)[state.graph.find(arrivals.obs)]


def test_gnn_ignores_the_order_of_nodes_and_padding_but_not_edges_or_weights():
    state, arrivals = ladder()
    network = state.estimator.network
    usual = estimates(network, state, arrivals)

    np.testing.assert_allclose(estimates(network, *ladder(slice(None, None, -1))), usual, 1e-5)
    np.testing.assert_allclose(estimates(network, *ladder(capacity=20)), usual, 1e-5)
    assert np.abs(estimates(network, *ladder(skip=7)) - usual).max() > 1e-4
    other = eqx.filter_jit(GNN)(state.graph, (64, 64, 32), jax.random.fold_in(KEY, 1))
    assert np.abs(estimates(other, state, arrivals) - usual).max() > 1e-3


def test_sampled_estimate_is_the_full_one_where_each_node_has_one_successor():
    state, arrivals = ladder()
    network, nodes = state.estimator.network, state.graph.find(arrivals.obs)

    sampled = eqx.filter_jit(network.sampled_log_estimate)(state.graph, nodes, 3, 0.0, KEY)

    np.testing.assert_allclose(np.exp(sampled), estimates(network, state, arrivals), rtol=1e-5)


def test_gnn_learns_the_centrality_and_drives_the_bonus():
    state, arrivals = ladder()
    exact = eqx.filter_jit(frontier_centrality)(state.graph, 0.9, 30)[
        state.graph.find(arrivals.obs)
    ]

    def error(estimate):
        bonus = GraphBonus(alpha=1, beta=0, gradient_steps=400, estimate=estimate)
        return np.mean(np.log(paid_once_refreshed(bonus, state, arrivals) / exact) ** 2)

    assert error("gnn") < 0.02 < 0.2 < error("untrained")


def test_nodes_newer_than_the_last_refresh_are_worth_the_most():
    bonus = GraphBonus(alpha=1, beta=0, refresh=2, estimate="untrained", widths=(4,))

    rewards = bonus.reward(after(bonus, steps([0, 1, 0], [1, 0, 2])), ARRIVALS)

    assert (rewards[:2] < 1).all() and rewards[2] == 1
