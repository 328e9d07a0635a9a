"""Cells that are found from the data."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import KEY, steps

from outrider.agents.scout.atlas import Atlas, rebuilt, survey_due, surveyed
from outrider.agents.scout.layout import Layout
from outrider.core.replay import Replay
from outrider.core.spaces import Spaces
from outrider.graph.frame import AXES, Frame
from outrider.planning import Survey
from outrider.planning.survey import Extent
from outrider.planning.tables import Values

COUNT = 256


def walk(seed, width=1):
    return np.random.default_rng(seed).normal(size=(COUNT + 1, width)).cumsum(0)


def noise(seed):
    return np.random.default_rng(seed).normal(size=(COUNT + 1, 1))


def along(path, reward=0.0):
    return steps(path[:-1], path[1:], np.arange(len(path) - 1) // 3 % 2, reward)


@jax.jit
def framed(sample):
    width = sample.obs.shape[1]
    extent, no = Extent.empty(width).including(sample), jnp.zeros(width, bool)
    return Survey().frame(Frame.of_exact(width), extent, sample, jnp.ones(COUNT, bool), no, KEY)[0]


def partition(frame, obs):
    """Each observation's cell, as the place of the first observation in it."""
    _, firsts, cells = np.unique(frame.cell(obs), axis=0, return_index=True, return_inverse=True)
    return firsts[cells]


@pytest.mark.parametrize("seed", range(5))
def test_entries_are_sorted_into_binned_exact_and_noise(seed):
    random, time = np.random.default_rng(seed), np.arange(COUNT + 1)[:, None]
    scrambled = random.normal(size=102)[time % 102]
    die, flag = random.integers(6, size=time.shape), time % 50 == 0
    path = np.hstack([walk(seed), time % 7, scrambled, flag, time * 0, noise(seed + 9), die])

    frame = framed(along(path))

    assert frame.binned.tolist() == [1, 0, 0, 0, 0, 0, 0]
    assert frame.exact.tolist() == [0, 1, 1, 1, 1, 0, 0]


def test_an_unpredictable_entry_is_kept_if_the_reward_depends_on_it():
    cue = noise(0)
    path = np.hstack([cue, walk(1)])

    assert framed(along(path, cue[:-1, 0] > 0)).used.tolist() == [1, 1]
    assert framed(along(path)).used.tolist() == [0, 1]


def test_some_entry_is_always_kept():
    assert framed(along(np.hstack([noise(0), noise(1)]))).used.all()


def test_units_do_not_change_the_cells():
    path = walk(0, 2)
    other = path * [1024, 1 / 4096] + [-3000, 0.25]

    cells = [partition(framed(along(x)), jnp.float32(x)) for x in (path, other)]

    assert 20 < len(np.unique(cells[0])) <= 100 and (cells[0] == cells[1]).mean() > 0.98


def test_many_entries_are_projected_onto_a_few_axes():
    frame = framed(along(walk(0, 40)))

    assert frame.basis.shape == (AXES, 40) and (frame.basis != 0).all()


def plain(width):
    return Layout(Spaces.of_reals(width, 2), True, True)


def mapped(path, nodes=1000):
    """An atlas of these steps, and their replay."""
    sample = along(path)
    replay = Replay(jax.tree.map(lambda x: x[:1], sample), COUNT)
    write = lambda old, x: (old.write(x[0], jax.tree.map(lambda y: y[None], x[1])), None)  # noqa: E731
    replay, _ = jax.lax.scan(write, replay, (jnp.arange(COUNT), sample))
    atlas, frame = Atlas.empty(plain(path.shape[1]), nodes), framed(sample)
    graph, _ = rebuilt(
        atlas,
        Values.unknown(atlas.graph),
        frame,
        replay,
        plain(path.shape[1]),
        jnp.int32(COUNT - 1),
    )
    return Atlas(frame, atlas.extent.including(sample), graph), replay


def resurveyed(atlas, replay, dry):
    return surveyed(Survey(), atlas, replay, plain(len(atlas.frame.low)), dry, jnp.int32(COUNT - 1))


def test_only_cells_that_hide_different_outcomes_are_split_and_only_when_dry():
    # A ramp through the lower half of the range, and then a long rest near the top.
    path = np.append(np.linspace(0, 0.5, 157), 1 - np.arange(100) * 1e-4)[:, None]
    atlas, replay = mapped(path)

    frame, _, changed = resurveyed(atlas, replay, True)

    before, after = (
        len(np.unique(partition(x, jnp.float32(path[:150])))) for x in (atlas.frame, frame)
    )
    assert changed and after == 2 * before == 10
    np.testing.assert_array_equal(*(x.cell(jnp.array([[0.97]])) for x in (atlas.frame, frame)))
    assert not resurveyed(atlas, replay, False)[2]


def test_a_crowded_graph_keeps_its_newest_cells_and_coarsens():
    path = walk(0, 2)
    atlas, replay = mapped(path, nodes=16)
    assert atlas.graph.size == 12 and atlas.node(jnp.float32(path[-1])) < 12
    graph, _ = atlas.graph.record(atlas.frame.in_cells(along(path)))

    frame, _, changed = resurveyed(atlas._replace(graph=graph), replay, False)

    assert changed and frame.basis.max() == pytest.approx(0.7 * atlas.frame.basis.max())


def test_values_follow_their_cells_through_a_rebuild():
    path = np.arange(COUNT + 1.0)[:, None] % 6
    atlas, replay = mapped(path)
    cells = jnp.arange(6.0)[:, None]
    values = Values.unknown(atlas.graph)
    values = values._replace(states=values.states.at[atlas.node(cells)].set(cells[:, 0]))

    graph, carried = rebuilt(atlas, values, atlas.frame, replay, plain(1), jnp.int32(COUNT - 3))

    nodes = atlas._replace(graph=graph).node(cells)
    assert (nodes != atlas.node(cells)).any() and carried.states[nodes].tolist() == list(range(6))


def test_rebuilding_costs_a_bounded_amount_for_each_step():
    ticks = np.flatnonzero(survey_due(jnp.arange(2**20))) + 1

    assert (
        ticks[0] == 64
        and ticks.sum() < 13 * 2**20
        and (np.diff(ticks) <= np.maximum(ticks[:-1] / 8, 64)).all()
    )
