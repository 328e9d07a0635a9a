import gymnasium
import jax.numpy as jnp
import numpy as np
import pytest
from support import CAR

from outrider import InputError
from outrider.core.spaces import Real, Spaces
from outrider.envs.task import open_task
from outrider.graph import Cells, Grid


@pytest.mark.parametrize(
    ("env", "cells"),
    [
        ("CartPole-v1", 10_000),
        ("MountainCar-v0", 400),
        ("Taxi-v4", 500),
        ("LunarLander-v3", 62_500),
    ],
)
def test_known_tasks_have_the_papers_grids(env, cells):
    assert Grid(open_task(env).record.spaces).size == cells


def test_bins_are_even_and_values_out_of_range_are_clipped():
    obs = jnp.array([[-1.2, -0.07], [0.6, 0.07], [-0.29, -0.001], [9.0, -9.0]])

    cells = Cells(bins=(72, 28)).grid(CAR).coordinates(obs)

    assert cells.tolist() == [[0, 0], [71, 27], [36, 13], [71, 0]]


def test_taxi_cells_are_its_row_column_passenger_and_destination():
    grid, taxi = Grid(open_task("Taxi-v4").record.spaces), gymnasium.make("Taxi-v4").unwrapped
    obs = jnp.arange(500.0)[:, None]

    cells = grid.coordinates(obs)

    assert cells.tolist() == [list(taxi.decode(state)) for state in range(500)]
    np.testing.assert_array_equal(grid.centre(cells), obs)
    assert grid.features(cells).shape == (500, 5 + 5 + 5 + 4)


def test_a_centre_lies_in_its_own_cell_bounded_or_not():
    grid = Grid(Spaces(2, (Real("bounded", -3, 5, 80), Real("unbounded"))))
    cells = jnp.stack([jnp.arange(80), jnp.arange(80)], 1)

    np.testing.assert_array_equal(grid.coordinates(grid.centre(cells)), cells)


def test_unbounded_entries_are_told_apart_at_any_scale():
    obs = jnp.array([-1e5, -100, -1, 0.1, 1, 10, 100, 1e3, 1e5])[:, None]

    assert len(np.unique(Grid(Spaces(2, (Real("x"),))).coordinates(obs))) == len(obs)


@pytest.mark.parametrize("cells", [Cells(bins=(3, 3, 3)), Cells(low=(1.0, 0.0))])
def test_cells_that_do_not_fit_the_task_are_refused(cells):
    with pytest.raises(InputError, match="cells"):
        cells.grid(CAR)
