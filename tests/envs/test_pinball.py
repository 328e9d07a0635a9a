"""Pinball and four rooms, against their definitions."""

import math
import os
from pathlib import Path

import gymnasium
import jax
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.sparse.csgraph import shortest_path

import outrider  # noqa: F401
from outrider.core.part import split_numbers
from outrider.envs.four_rooms import FourRooms

PINBALL, ROOMS = "outrider/Pinball-v0", "outrider/FourRooms-v0"
PUBLIC = Path(os.environ.get("OUTRIDER_PINBALL_LAYOUTS", "layouts"), "pinball_simple_single.cfg")


def stepped_plainly(layout, state, action):
    """Every edge at every substep, as the task is published."""
    position, radius, (*hole, width) = state[:2].copy(), layout.start.radius, layout.goals[0]
    velocity = np.clip(
        state[2:] + 0.2 * np.array([(1, 0), (0, -1), (-1, 0), (0, 1), (0, 0)][action]), -2, 2
    )
    starts = np.concatenate(layout.walls)
    spans = np.concatenate([np.roll(wall, -1, 0) for wall in layout.walls]) - starts
    owners = np.repeat(np.arange(len(layout.walls)), list(map(len, layout.walls)))
    for substep in range(20):
        position += velocity * radius / 20
        shares = np.clip(((position - starts) * spans).sum(1) / (spans**2).sum(1), 0, 1)
        gaps = starts + shares[:, None] * spans - position
        distances = np.hypot(*gaps.T)
        heading = gaps @ velocity >= math.cos(math.pi / 1.99) * distances * np.hypot(*velocity)
        hit = (distances <= radius) & heading
        if hit.sum() == 1:
            edge = spans[hit][0] / np.hypot(*spans[hit][0])
            velocity = np.clip(2 * (velocity @ edge) * edge - velocity, -2, 2)
        elif hit.any():
            velocity = -velocity
        if substep == 19 and len(set(owners[hit])) == 1:
            position += velocity * radius / 20
        if math.dist(position, hole) < width:
            return np.append(position, velocity), True
    position = np.where(position > 1, 0.95, np.where(position < 0, 0.05, position))
    return np.append(position, 0.995 * velocity), False


@pytest.fixture(scope="module")
def trials():
    env, random = gymnasium.make(PINBALL).unwrapped, np.random.default_rng(0)
    states = random.uniform([0, 0, -2, -2], [1, 1, 2, 2], (1500, 4))
    states = states[~env.scenery.in_wall(states[:, :2])]
    actions = random.integers(5, size=len(states))
    expected = [stepped_plainly(env.scenery, *pair) for pair in zip(states, actions, strict=True)]
    return env.twin, states, actions, *map(np.array, zip(*expected, strict=True))


def test_skipping_free_substeps_and_far_edges_changes_nothing(trials):
    twin, states, actions, expected, holed = trials

    moved = [twin.table.move(*pair) for pair in zip(states, actions, strict=True)]

    np.testing.assert_allclose([state for state, _ in moved], expected, atol=1e-9)
    assert [done for _, done in moved] == holed.tolist() and holed.sum() > 5
    assert (np.abs(expected[:, 2:] - states[:, 2:]).max(1) > 0.3).sum() > 150  # bounces


def test_the_compiled_ball_follows_the_same_paths(trials):
    twin, states, actions, expected, holed = trials
    move = jax.jit(jax.vmap(lambda table, *pair: table.move(*pair), (None, 0, 0)))

    moved, done = move(split_numbers(twin.table)[0], states, actions)

    # Single precision may put a rare touch on the other side of a substep.
    assert (np.abs(moved - expected).max(1) < 1e-3).mean() > 0.995 < (done == holed).mean()


@pytest.mark.skipif(not PUBLIC.exists(), reason="OUTRIDER_PINBALL_LAYOUTS has no public layouts")
@pytest.mark.parametrize(
    ("action", "times", "expected"),
    [
        (0, 1, (0.204, 0.9, 0.199, 0)),
        (3, 10, (0.2, 0.903403, 0, -0.3657171)),
        (0, 20, (0.2380152, 0.9, -0.4099397, 0)),
    ],
)
def test_the_authors_trajectories_on_the_public_layout(action, times, expected):
    env = gymnasium.make(PINBALL, layout=PUBLIC, noise=0)
    env.reset()

    *_, (obs, *_) = (env.step(action) for _ in range(times))

    np.testing.assert_allclose(obs, expected, atol=1e-6)


def test_noise_swaps_in_each_action_alike_and_costs_follow_the_action_taken():
    twin = gymnasium.make(PINBALL, step_costs=True).unwrapped.twin

    played = [twin.play(twin.origin, 0, draw) for draw in (np.arange(100) + 0.5) / 100]

    _, counts = np.unique([state[2:] for state, *_ in played], axis=0, return_counts=True)
    assert sorted(counts) == [2, 2, 2, 2, 92]
    assert sum(reward for _, reward, _ in played) == -5 * 98 - 2


def test_four_rooms_is_twenty_steps_across_and_has_its_doorways():
    successors = FourRooms().successors
    joined = np.zeros((104, 104))
    joined[np.arange(104)[:, None], successors] = 1

    assert shortest_path(joined, indices=0)[103] == 20
    places = gymnasium.make(ROOMS).unwrapped.scenery.places
    assert [places[door] for door in (25, 51, 62, 88)] == [(6, 3), (2, 6), (9, 7), (6, 10)]
    assert successors[0].tolist() == [10, 1, 0, 0]


@pytest.mark.parametrize("name", [PINBALL, ROOMS])
def test_they_are_gymnasium_environments_that_draw_where_the_body_is(name):
    check_env(gymnasium.make(name).unwrapped)
    env = gymnasium.make(name, render_mode="rgb_array")

    def across():
        return np.argwhere((env.render() == (0x1F, 0x5F, 0xBF)).all(-1))[:, 1].mean()

    env.reset(seed=0)
    start = across()
    for _ in range(4):
        env.step(int(name == ROOMS))

    assert across() > start + 10
