import sys

import numpy as np
import pytest
from analysis.synthetic import SQUARE, results_of, scoring, with_states
from matplotlib.patches import Circle, Ellipse, Rectangle
from msgspec.structs import replace

from outrider.analysis.figures import state_space
from outrider.analysis.figures.sheet import house_style
from outrider.analysis.figures.styles import Palette
from outrider.analysis.figures.subgoals import subgoals
from outrider.core.values import storable
from outrider.envs.task import open_task
from outrider.shaping import NaiveSubgoals, RandomSubgoals, Subgoals

ROOMS = open_task("outrider/FourRooms-v0").record.spaces


def shaped(shaper, drawn=(0,), spaces=SQUARE, **stored):
    """A run with a seed for each series drawn."""
    name = shaper.name
    run = scoring([1] * len(drawn), method=f"dqn+{name}", spaces=spaces)
    run.episodes[f"{name}.series"] = np.repeat(drawn, 2)
    settings = {f"{name}.{key}": x for key, x in (storable(shaper.settings()) | stored).items()}
    run.record = replace(run.record, parts=("dqn", name), settings=settings)
    return run


def drawing(*runs, paint=subgoals):
    with house_style():
        return paint(results_of(*runs), Palette(run.method for run in runs))


def ellipses(axes):
    return [(*x.center, x.width / 2, x.height / 2) for x in axes.patches if type(x) is Ellipse]


def test_subgoals_are_numbered_joined_and_of_their_true_radius():
    shaper = Subgoals(points=((2, 3), (7, 5)), radius=1.5, dimensions=("velocity", "position"))
    (axes,) = drawing(shaped(shaper)).figure.axes
    assert ellipses(axes) == [(3, 2, 1.5, 1.5), (5, 7, 1.5, 1.5)]
    assert [(x.get_text(), x.get_position()) for x in axes.texts] == [("1", (3, 2)), ("2", (5, 7))]
    assert axes.lines[-1].get_xydata().tolist() == [[3, 2], [5, 7]]
    assert [0.5, 0.5] in axes.lines[0].get_xydata().tolist()  # a visited cell


def test_entries_with_the_same_subgoals_share_a_panel_of_the_series_that_were_drawn():
    runs = shaped(Subgoals(), (0, 1), ROOMS), shaped(NaiveSubgoals(), (4,), ROOMS)
    found = drawing(*runs, shaped(RandomSubgoals(), range(12), ROOMS), scoring([1], spaces=ROOMS))
    given, random = found.figure.axes
    # The first two participants agree on two doorways, and the fifth chose the other two.
    assert [shape[:2] for shape in ellipses(given)] == [(2, 6), (6, 10), (6, 3), (9, 7)]
    assert len(ellipses(random)) == 10 * 2
    assert "Panel 1: dqn+subgoals; dqn+naive-subgoals." in found.caption


def test_a_cells_number_is_drawn_at_its_place():
    run = shaped(Subgoals(points=((25,),), dimensions=("cell",)), spaces=ROOMS)
    assert ellipses(drawing(run).figure.axes[0]) == [(6, 3, 0.45, 0.45)]


def test_a_subgoal_over_one_axis_is_a_band_and_a_short_series_ends_early():
    shaper = Subgoals(series=(((4, 1),), ((1, 1), (2, 1))), dimensions=("position",))
    (band,) = drawing(shaped(shaper)).figure.axes[0].patches
    assert type(band) is Rectangle and band.get_bbox().bounds == (3, 0, 2, 10)


@pytest.mark.parametrize("predicate", ["<function>", "users_predicates:test"])
def test_predicates_are_left_out_and_never_imported(predicate, tmp_path, monkeypatch):
    (tmp_path / "users_predicates.py").write_text("test = bool")
    monkeypatch.syspath_prepend(tmp_path)
    assert drawing(shaped(Subgoals(), predicates=[predicate])) is None
    assert "users_predicates" not in sys.modules


@pytest.mark.parametrize("paint", [state_space.graph, state_space.heatmaps, state_space.snapshots])
def test_figures_of_the_state_space_show_the_scenery(paint):
    axes = drawing(with_states(scoring([1], spaces=ROOMS)), paint=paint).figure.axes[0]
    assert (axes.get_xlim(), axes.get_ylim()) == ((-0.5, 12.5), (12.5, -0.5))
    assert axes.bbox.width == pytest.approx(axes.bbox.height)
    assert len(axes.collections[0].get_paths()) == 13 * 13 - 104
    assert [x.center for x in axes.patches if type(x) is Circle] == [(1, 1), (11, 11)]
