import itertools

import numpy as np
import pytest

from outrider.analysis.walls import has_route, obstructed
from outrider.core.scenery import Disc, Scenery
from outrider.envs.goals.maze import load_maze

BLOCK = ((4, 4), (6, 4), (6, 6), (4, 6))
ROOM = Scenery((0, 0), (10, 10), (BLOCK,), Disc(1, 5, 0.1), (Disc(9, 5, 1),))


def grid(spacing):
    """As BEAG lays it over the U-maze."""
    along = np.arange(-5, 21 + spacing, spacing, float)
    nodes = np.array(list(itertools.product(along, along)))
    return nodes, np.full(len(nodes), spacing, float)


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        pytest.param((1, 5), (9, 5), True, id="through"),
        pytest.param((1, 5), (5, 5), True, id="into"),
        pytest.param((4.5, 5), (5, 5), True, id="within"),
        pytest.param((1, 5), (3.99999, 5), True, id="onto a face, but for rounding"),
        pytest.param((1, 4), (9, 4), True, id="along a face"),
        pytest.param((3, 5), (5, 3), True, id="over a corner"),
        pytest.param((1, 1), (-1, 1), True, id="off the map"),
        pytest.param((1, 5), (3.99, 5), False, id="short of a face"),
        pytest.param((1, 4), (3, 4), False, id="in line with a face"),
        pytest.param((3, 4.9), (4.9, 3), False, id="past a corner"),
        pytest.param((2, 2), (2, 2), False, id="of no length"),
    ],
)
def test_a_segment_is_obstructed_by_whatever_it_touches(start, end, expected):
    assert obstructed(ROOM, np.array([start], float), np.array([end], float)).tolist() == [expected]


def test_a_block_hides_the_angle_that_it_subtends():
    angles = np.linspace(-0.8, 0.8, 801)
    ends = np.array([[2, 5]]) + 6 * np.column_stack([np.cos(angles), np.sin(angles)])
    # Its near corners are 2 ahead and 1 to each side.
    hidden = obstructed(ROOM, np.broadcast_to([2, 5], ends.shape), ends)
    np.testing.assert_array_equal(hidden, np.abs(angles) < np.arctan(1 / 2))


@pytest.mark.parametrize(
    ("maze", "spacing", "expected"),
    [("u", 2, True), ("bottleneck", 2, False), ("bottleneck", 1, True)],
)
def test_only_a_finer_grid_passes_the_bottleneck(maze, spacing, expected):
    assert has_route(load_maze(maze).scenery(0.5), *grid(spacing), link=2) is expected


@pytest.mark.parametrize(
    ("spacings", "link", "expected"),
    [([1, 3, 1], 3, True), ([3, 1, 1], 3, False), ([3, 3, 3], 2, False)],
)
def test_nodes_join_within_the_larger_spacing_and_the_ends_within_the_link(
    spacings, link, expected
):
    # The nodes are 3 apart, and the outer ones 2.24 from the start and the goal.
    nodes = np.array([[2, 7], [5, 7], [8, 7]], float)
    assert has_route(ROOM, nodes, np.array(spacings, float), link) is expected


def test_the_goal_is_not_linked_through_a_wall():
    assert not has_route(ROOM, np.array([[3.0, 5.0]]), np.ones(1), link=7)
