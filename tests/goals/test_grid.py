"""BEAG's grid, its bookkeeping, and the two claims of its analysis."""

import dataclasses
import math

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.sparse.csgraph import floyd_warshall
from support import KEY

from outrider.core.goal import Goal, distance
from outrider.envs.task import open_task
from outrider.planning.breadth_first import BreadthFirst
from outrider.planning.landmarks import spread_out
from outrider.planning.paths import END, shortest_paths

NO, YES = jnp.zeros(1, bool), jnp.ones(1, bool)


def box(side, size=2):
    return Goal(0, size, (0.0,) * size, (float(side),) * size, 0.5)


def chart_of(goal, **settings):
    return jax.jit(lambda: BreadthFirst(**settings).chart(goal, 0.5, KEY))()


def edges(lattice):
    sides, nodes = np.nonzero(np.isfinite(lattice.lengths))
    return set(
        zip(nodes.tolist(), np.asarray(lattice.neighbours)[sides, nodes].tolist(), strict=True)
    )


def test_the_published_grids():
    spaces = open_task("outrider/PointMaze-v0").record.spaces
    maze, arm = chart_of(spaces.goal).lattice, chart_of(box(2, 3), spacing=0.4, margin=0).lattice

    assert [((x.spacings > 0).sum(), len(edges(x)) / 2) for x in (maze, arm)] == [
        (196, 364),
        (216, 540),
    ]
    points = np.asarray(maze.positions)
    free = ~spaces.scenery.in_wall(points) & (np.abs(points - 8) < 12).all(1)
    exits = np.where((points == (1, 15)).all(1), 0, np.inf)
    routes = jax.jit(shortest_paths)(
        maze.lengths, exits, maze.neighbours, np.where(free, 0, np.inf)
    )
    assert free.sum() == 112 and routes.costs[(points == 1).all(1)].item() == 38


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_refining_adds_a_patch_without_duplicates_and_keeps_edges_symmetric(size):
    old = chart_of(box(8, size), spacing=2, margin=0).lattice
    old = old.counted(4 * (old.spacings > 0), 0)

    new = jax.jit(lambda old: old.refined(5**size // 2))(old)

    points = np.asarray(new.positions)[np.asarray(new.spacings) > 0]
    assert len(np.unique(points, axis=0)) == len(points) == 5**size + 5**size - 3**size
    assert edges(new) == {(b, a) for a, b in edges(new)}
    assert np.asarray(new.lengths)[:, 5**size // 2].tolist() == [1] * 2 * size
    assert new.blocked(3).sum() == 5**size - 3**size


def test_shortest_paths_match_floyd_and_warshall():
    random = np.random.default_rng(0)
    lengths = np.where(random.random((40, 40)) < 0.1, random.uniform(1, 9, (40, 40)), np.inf)
    exits = np.where(np.arange(40) == 0, 0, np.inf)

    routes = jax.jit(shortest_paths)(lengths, exits)

    expected = floyd_warshall(np.where(np.isinf(lengths), 0, lengths))[0]
    np.testing.assert_allclose(routes.costs, expected, rtol=1e-6)
    farthest = np.where(np.isfinite(expected), expected, 0).argmax()
    path = np.asarray(routes.walk(farthest, 40))
    path = path[path != END]
    assert lengths[path[1:], path[:-1]].sum() == pytest.approx(expected[farthest]) and path[-1] == 0


def test_sweeping_only_the_nodes_in_use_gives_the_same_routes():
    lattice = chart_of(box(20), spacing=1, margin=0).lattice  # 441 nodes, and room for 1,882
    random = np.random.default_rng(0)
    tolls = random.uniform(0, 5, len(lattice.spacings)).astype(np.float32)
    graph = lattice.lengths, np.where(np.arange(len(tolls)) == 440, 0, 1e6), lattice.neighbours

    whole, some = (jax.jit(shortest_paths)(*graph, tolls, used) for used in (None, 441))

    assert whole.costs[:441].max() < 1e6
    assert eqx.tree_equal(whole, some)


def test_farthest_points_halve_the_gaps():
    assert spread_out(jnp.arange(9.0)[:, None], 5).tolist() == [0, 8, 4, 2, 6]


def test_a_node_times_out_at_step_101_is_masked_for_the_episode_and_blocked_at_the_fourth():
    planner, goal = BreadthFirst(spacing=2, margin=0, refine=()), jnp.array([[8.0]])
    here = jnp.array([[0.9]])  # stuck short of the node at 2

    @jax.jit
    def episodes(successes):
        chart = planner.chart(box(8, 1), 0.5, KEY)
        chart = chart._replace(lattice=chart.lattice.counted(successes, successes))

        def one(carry, tick):
            course, _ = planner.steer(*carry, here, goal, (tick % 110 == 0)[None], True)
            chart, course = planner.learn(carry[0], course, NO[0], KEY)
            return (chart, course), (course.masked[0, 1], chart.lattice.blocked(3)[1])

        return jax.lax.scan(one, (chart, planner.blank_course(chart, 1)), jnp.arange(550))[1]

    masked, blocked = episodes(0)

    assert np.flatnonzero(masked)[:10].tolist() == [*range(101, 110), 211]
    assert np.argmax(blocked) == 3 * 110 + 101
    assert not episodes(1)[1].any()


def random_maze(seed):
    """Bands of corridor and wall along each axis, and which of their crossings are free.

    Walls are thicker than the grid's spacing, and most corridors are narrower.
    """
    random = np.random.default_rng(seed)
    widths = np.ones((2, 5)) * 1.1
    widths[:, 1::2] = 3 + random.dirichlet([1, 1], 2) * (12 - 3 * 1.1 - 6)
    free = np.zeros((5, 5), bool)
    free[::2, ::2], trail, seen = True, [(0, 0)], {(0, 0)}
    while trail:
        x, y = trail[-1]
        ways = [(x + a, y + b) for a, b in ((2, 0), (-2, 0), (0, 2), (0, -2))]
        ways = [way for way in ways if way not in seen and 0 <= min(way) <= max(way) < 5]
        if not ways:
            trail.pop()
            continue
        trail.append(way := ways[random.integers(len(ways))])
        seen.add(way)
        free[(x + way[0]) // 2, (y + way[1]) // 2] = True
    return widths.cumsum(1).astype(np.float32), free


@eqx.filter_jit
def finds_a_feasible_path(planner, episodes, ends, free):
    """Whether a mover that goes in straight lines ever has an episode without a failure."""
    start, goal = jnp.full((1, 2), 0.5), jnp.full((1, 2), 11.5)

    def moved(here, waypoint):
        way = here + jnp.linspace(0, 1, 32)[:, None] * (waypoint - here)
        bands = (way[..., None] > ends[None]).sum(-1)
        clear = free[bands[:, 0], bands[:, 1]] & (bands < 5).all(-1) & (way >= 0).all(-1)
        return jnp.where(clear.all(), waypoint, here)

    def step(tick, carry):
        chart, course, here, key = carry
        course, waypoint = planner.steer(chart, course, here, goal, (tick == 0)[None], False)
        chart, course = planner.learn(chart, course, NO[0], jax.random.fold_in(key, tick))
        return chart, course, moved(here, waypoint), key

    def episode(carry):
        number, _, chart, course = carry
        begun = chart, course, start, jax.random.fold_in(KEY, number)
        chart, course, here, _ = jax.lax.fori_loop(0, 200, step, begun)
        return number + 1, (distance(here, goal)[0] == 0) & ~course.masked.any(), chart, course

    chart = planner.chart(box(12), 0.5, KEY)
    begun = 0, False, chart, planner.blank_course(chart, 1)
    return jax.lax.while_loop(lambda x: ~x[1] & (x[0] < episodes), episode, begun)[1]


def test_claim_1_a_path_with_clearance_is_found_in_the_end_but_not_without_refinement():
    planner = BreadthFirst(spacing=3, margin=1, radius=0.01, timeout=1, halvings=6, capacity=600)
    mazes = [random_maze(seed) for seed in range(3)]
    coarse = dataclasses.replace(planner, refine=(), capacity=None)

    assert all(finds_a_feasible_path(planner, 300, *maze) for maze in mazes)
    # Every episode fails at some node, and four failures block each of the 36.
    assert not any(finds_a_feasible_path(coarse, 4 * 36, *maze) for maze in mazes)


@pytest.mark.parametrize("size", [2, 3])
def test_claim_2_the_grids_path_is_within_the_bound(size):
    lattice = chart_of(box(15, size), spacing=1, margin=0, refine=()).lattice
    points, random = np.asarray(lattice.positions), np.random.default_rng(size)
    search = jax.jit(shortest_paths)
    for _ in range(15):
        # The maze is all wall, but for a random winding corridor round a path of this clearance.
        corners, clearance = random.uniform(0, 15, (4, size)), 1.01 * math.sqrt(size)
        corners[[0, -1]] = corners[[0, -1]].round()
        path = np.concatenate(np.linspace(corners[:-1], corners[1:], 60))
        free = distance(points[:, None], path[None]).min(1) <= clearance - 0.5  # edges too
        start, end = (distance(points, corner[None]).argmin() for corner in corners[[0, -1]])
        exits = np.where(np.arange(len(points)) == end, 0, np.inf)

        cost = search(lattice.lengths, exits, lattice.neighbours, np.where(free, 0, np.inf)).costs[
            start
        ]

        length = distance(corners[1:], corners[:-1]).sum()
        assert cost <= math.sqrt(size) * length <= (math.ceil(length) + 1) * math.sqrt(size)
