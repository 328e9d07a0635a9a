import collections

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import states, steps

from outrider.core.spaces import Category, Spaces
from outrider.graph import Graph, Grid
from outrider.graph.sweeps import frontier_centrality


@eqx.filter_jit
def graph_of(transitions, count=10, capacity=10, slots=8, **tables):
    empty = Graph.empty(Grid(states(count)), capacity, actions=2, slots=slots, **tables)
    return empty.record(transitions)[0]


def edges(graph):
    cells, (source, action, slot) = graph.cells[:, 0].tolist(), np.nonzero(np.array(graph.counts))
    targets, counts = np.array(graph.successors), np.array(graph.counts)
    return {
        (cells[i], a, cells[targets[i, a, k]]): counts[i, a, k]
        for i, a, k in zip(source, action, slot, strict=True)
    }


def random_walk(seed, count, length):
    random = np.random.default_rng(seed)
    path, actions = random.integers(count, size=length + 1), random.integers(2, size=length)
    return path, actions, steps(path[:-1], path[1:], actions, first=np.arange(length) == 0)


@pytest.mark.parametrize("seed", range(3))
def test_graph_matches_a_dictionary_of_counts(seed):
    path, actions, transitions = random_walk(seed, count=8, length=60)

    graph = graph_of(transitions)

    assert edges(graph) == collections.Counter(zip(path[:-1], actions, path[1:], strict=True))
    np.testing.assert_array_equal(
        graph.visits[graph.find(jnp.arange(8.0)[:, None])], np.bincount(path)
    )
    assert graph.pair_count == len(set(zip(path[:-1], actions, strict=True)))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("slots", [2, 8])
def test_degree_counts_distinct_neighbours_even_after_evictions(seed, slots):
    graph = graph_of(random_walk(seed, count=10, length=120)[2], slots=slots, degree=True)

    joined = {frozenset((i, j)) for i, _, j in edges(graph) if i != j}
    expected = [
        sum(cell in pair for pair in joined) for cell in graph.cells[: graph.size, 0].tolist()
    ]
    assert graph.degree[: graph.size].tolist() == expected


def test_a_new_successor_evicts_the_least_counted():
    graph = graph_of(steps(0, [1, 1, 2, 3]), slots=2)

    assert edges(graph) == {(0, 0, 1): 2, (0, 0, 3): 1}


def test_cells_that_find_no_room_share_an_edgeless_node():
    graph = graph_of(steps([0, 1, 2, 3], [1, 2, 3, 0]), capacity=2, degree=True)

    assert edges(graph) == {(0, 0, 1): 1}
    assert graph.lost_visits == 2
    assert graph.score(jnp.array([[1.0], [2.0]]), graph.novelty).tolist() == [1, 0]


@pytest.mark.parametrize("axes", [5, 40])
def test_memory_follows_the_cells_visited_and_hashing_loses_none(axes):
    grid = Grid(Spaces(2, categories=(Category("digit", 50),) * axes))
    obs = np.unique(np.random.default_rng(0).integers(50, size=(1000, axes)), axis=0)

    graph, nodes = Graph.empty(grid, 1000).record(steps(obs, obs))

    assert sum(leaf.size for leaf in jax.tree.leaves(graph)) < 1001 * (axes + 10)
    np.testing.assert_array_equal(nodes, np.arange(len(obs)))
    np.testing.assert_array_equal(graph.find(jnp.asarray(obs, jnp.float32)), nodes)


def test_frontier_centrality_matches_plain_iteration_across_blocks():
    path, _, transitions = random_walk(0, count=300, length=3000)
    graph = graph_of(transitions, count=300, capacity=1000)
    counts = np.zeros((300, 2, 300))
    for (i, action, j), count in edges(graph).items():
        counts[i, action, j] = count * (i != j)
    moves = counts / np.maximum(counts.sum(-1, keepdims=True), 1)
    expected = novelty = np.maximum(np.bincount(path), 1) ** -0.5
    for _ in range(200):
        expected = np.maximum(novelty, 0.9 * (moves @ expected).max(1))

    centrality = frontier_centrality(graph, 0.9, 100)[graph.find(jnp.arange(300.0)[:, None])]

    np.testing.assert_allclose(centrality, expected, rtol=1e-4)
    assert (centrality >= novelty - 1e-6).all() and (centrality <= 1).all()
    assert (centrality > novelty + 0.01).any()
