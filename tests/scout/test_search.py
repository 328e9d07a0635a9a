"""The explorer's search, against plain breadth-first search and closed forms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path
from support import states, steps

from outrider.graph import Graph, Grid
from outrider.graph.frame import KEYS
from outrider.planning.search import LOG_DISCOUNT, Plan, Quest, action_worths, experience, search
from outrider.planning.tables import LAG, UNKNOWN, Tables

GOAL = Quest(jnp.int32(1), jnp.int32(1), 0.9)


def graph_of(moves, size=8, capacity=None, terminated=False, reward=0.0):
    """From rows of a state, an action and the next state."""
    obs, action, next_obs = np.array(moves).T
    blank = Graph.empty(Grid(states(size)), capacity or size, actions=2, slots=4, outcomes=True)
    return jax.jit(Graph.record)(blank, steps(obs, next_obs, action, reward, terminated))[0]


def node(graph, state):
    return graph.find(jnp.array([state], jnp.float32))


@jax.jit
def searched(graph, start):
    plan, found = search(graph, Plan.empty(graph), start, GOAL, jnp.array(True))
    return action_worths(graph, plan, start, GOAL), found


@pytest.mark.parametrize("seed", range(10))
def test_the_plan_is_a_shortest_path_to_an_untried_action(seed):
    random, size = np.random.default_rng(seed), 200
    successors = random.integers(size, size=(size, 2))
    untried = random.choice(np.arange(1, size), 3, replace=False)
    moves = [(s, a, successors[s, a]) for s in range(size) for a in (0, 1)]
    moves = [move for move in moves if not (move[0] in untried and move[1])]
    edges = np.zeros((size, size))
    edges[[move[0] for move in moves], [move[2] for move in moves]] = 1
    distances = shortest_path(edges, unweighted=True)[:, untried].min(1)
    graph = graph_of(moves, size)

    worths, _ = searched(graph, node(graph, 0))

    assert worths.max() == pytest.approx(LOG_DISCOUNT * distances[0], abs=1e-5)
    assert distances[successors[0, worths.argmax()]] == distances[0] - 1


def test_a_search_costs_what_lies_nearer_than_its_find():
    chain = [(s, a, s + 1) for s in range(999) for a in (0, 1) if (s, a) != (4, 1)]
    graph = graph_of(chain, 1000)

    assert 5 <= searched(graph, node(graph, 0))[1].nodes <= 8


def test_a_whole_graph_is_reported_with_its_least_tried_pair():
    graph = graph_of([(s, a, 1 - s) for s in (0, 1) for a in (0, 1)] * 3)

    _, found = searched(graph, node(graph, 0))

    assert (found.nodes, found.least) == (2, 3)


def test_death_costs_its_chance_and_a_slip_only_a_little():
    # Both actions reach the frontier, state 1, half the time. Else 0 slips to 2, and 1 dies.
    moves = [(0, 0, 1), (0, 0, 2), (0, 1, 1), (0, 1, 3), (2, 0, 2), (2, 1, 2)]
    graph = graph_of(moves, terminated=[0, 0, 0, 1, 0, 0])

    worths, _ = searched(graph, node(graph, 0))

    np.testing.assert_allclose(worths, np.log([0.95, 0.5]) + LOG_DISCOUNT, atol=1e-6)


def test_staying_in_a_cell_counts_once_for_each_hold():
    graph = graph_of([(0, 0, 0)] * 9 + [(0, 1, 0), (0, 1, 1)])

    assert experience(graph, node(graph, 0), 4).tolist() == [2, 1]


def test_expected_values_solve_the_model_and_leave_untried_actions_out():
    # From 0, action 0 ends with 1 or else stays: V = 0.5 + 0.5 * 0.9 * V.
    graph = graph_of([(0, 0, 1), (0, 0, 0)], terminated=[1, 0], reward=[1, 0])

    tables = jax.lax.fori_loop(0, 50, lambda _, t: t.swept(graph, 0.9), Tables.empty(graph))

    np.testing.assert_allclose(tables.values.expected[0], [0.5 / 0.55, UNKNOWN], rtol=1e-6)


def test_the_best_table_keeps_the_highest_return_within_an_outing():
    keys = Graph.empty(KEYS, 4, actions=2)
    # Outings of two steps, from cell 0 and then cell 1. Only the second outing pays: 2, then 3.
    ticks = np.arange(LAG + 10)
    cells = np.stack([ticks % 2, 0 * ticks], 1)
    walk = steps(cells, cells, reward=(ticks == 2) * 2 + (ticks == 3) * 3)
    graph, _ = keys.record(jax.tree.map(lambda x: x[:2], walk))

    def enter(tables, pair):
        tick, step = pair
        return tables.with_step(
            graph, jax.tree.map(lambda x: x[None], step), tick % 2 == 1, tick
        ), None

    tables, _ = jax.lax.scan(enter, Tables.empty(graph), (ticks, walk))

    np.testing.assert_allclose(tables.values.best[:2, 0], [2 + 0.999 * 3, 3], rtol=1e-6)
