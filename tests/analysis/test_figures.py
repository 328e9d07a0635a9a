import itertools

import numpy as np
import pandas as pd
import pytest
from analysis.synthetic import SQUARE, results_of, scoring, with_sampled, with_states

from outrider.analysis import rankings
from outrider.analysis.figures import ablations, learning, state_space
from outrider.analysis.figures.plane import Plane
from outrider.analysis.figures.sheet import house_style
from outrider.analysis.figures.styles import Palette
from outrider.analysis.sweeps import sweeps
from outrider.core.spaces import Category, Spaces


def varying(settings):
    """Entries that score their own rank."""
    return results_of(*(scoring([rank]) for rank in range(len(settings))), varied=settings)


def drawn(paint, results):
    with house_style():
        return paint(results, Palette(result.entry.method for result in results)).figure


@pytest.mark.parametrize(
    ("values", "positions", "log"),
    [
        ([1, 0.02, 0.2], [0.02, 0.2, 1], True),
        ([0, 0.3, 1], [0, 0.3, 1], False),
        ([0, 5, 20, 100], [0, 1, 2, 3], False),
        (["exact", "gnn"], [0, 1], False),
        ([[18, 7], [72, 28], None], [0, 1, 2], False),
    ],
)
def test_a_sweeps_axis_suits_its_values(values, positions, log):
    (sweep,) = sweeps(varying([{"a.b": value} for value in values]))
    assert (list(sweep.axis()[0]), sweep.axis()[1]) == (positions, log)


def test_settings_that_vary_together_share_an_axis_and_a_product_makes_lines():
    paired = [{"alpha": alpha, "beta": 1 - alpha} for alpha in (0, 0.5, 1)]
    product = [{"bins": b, "k": k} for b, k in itertools.product(([2, 2], [4, 4]), (1, 5, 9))]
    together, crossed = sweeps(varying(paired + product))
    assert (together.paths, len(together.lines)) == (["alpha", "beta"], 1)
    assert crossed.paths == ["k"]
    assert [line.fixed for line in crossed.lines] == [{"bins": [2, 2]}, {"bins": [4, 4]}]


def test_an_ablation_puts_each_score_at_its_setting():
    score = drawn(ablations.ablation, varying([{"scale": x} for x in (10, 0.1, 1)])).axes[0]
    np.testing.assert_allclose(score.lines[0].get_xydata(), [[0.1, 1], [1, 2], [10, 0]])
    assert score.get_xscale() == "log"


def test_an_ablation_of_a_large_grid_keeps_the_best_lines_and_some_labels(monkeypatch):
    monkeypatch.setattr(rankings, "MAX_DRAWN", 2)
    monkeypatch.setattr(rankings, "FEATURED", 2)
    results = varying([{"a": a, "k": k} for a in range(3) for k in range(14)])
    score = drawn(ablations.ablation, results).axes[0]
    # The lines of the first entry and of the best.
    assert [line.get_ydata()[0] for line in score.lines] == [0, 28]
    assert len(score.get_xticks()) == 7


def test_an_ablation_puts_sampled_returns_under_the_greedy_ones():
    runs = with_sampled(scoring([8]), [1, 3]), with_sampled(scoring([6]), [2, 4])
    axes = drawn(ablations.ablation, results_of(*runs, varied=[{"k": 1}, {"k": 2}])).axes
    heights = [list(panel.lines[0].get_ydata()) for panel in axes]
    assert heights == [[8, 6], [4, 3], [12, 12], [3, 4], [2, 3]]
    assert axes[3].get_position().x0 == axes[0].get_position().x0


def test_curves_draw_each_mode_of_evaluation_in_its_own_panel():
    axes = drawn(learning.curves, results_of(with_sampled(scoring([8]), [1, 3]))).axes
    assert [list(panel.lines[-1].get_ydata()) for panel in axes[1:3]] == [[0, 8], [1, 3]]


def test_shift_goes_by_episode_and_bridges_episodes_without_an_update():
    run = scoring([8], importance_weight=[0.5, np.nan], divergence=[0.25, 0.75])
    axes = drawn(learning.shift, results_of(with_sampled(run, [1, 3]))).axes
    assert [panel.lines[0].get_xydata().tolist() for panel in axes] == [
        [[50, 0], [100, 8]],
        [[1, 0], [2, 4]],
        [[1, 0.5], [2, 0.5]],
        [[1, 0.25], [2, 0.5]],
    ]


def test_many_entries_are_spread_over_rows_with_common_limits_and_distinct_lines():
    figure = drawn(learning.curves, varying([{"k": k} for k in range(12)]))
    assert [len(legend.texts) for legend in figure.legends] == [4, 4, 4]
    assert len({line.get_color() for line in figure.legends[0].legend_handles}) == 4
    assert figure.axes[1].get_ylim() == figure.axes[7].get_ylim()


def test_a_method_keeps_its_colour_whatever_is_drawn_beside_it():
    palette = Palette(["a", "b", "c"])
    assert palette.styles([("c", {})]) == palette.styles([("a", {}), ("c", {})])[1:]


def test_nodes_at_one_point_merge_and_so_do_edges_in_both_directions():
    nodes = pd.DataFrame({"node": [0, 1, 2], "x": [0, 1, 0], "y": 0, "visits": [1, 2, 4]})
    edges = pd.DataFrame({"source": [0, 1, 0, 1], "target": [1, 2, 2, 99], "count": [1, 2, 4, 8]})
    merged = [part.tolist() for part in state_space.merged_graph(nodes, edges)]
    assert merged == [[[0, 0], [1, 0]], [5, 2], [[0, 1]], [3]]


def test_rows_run_downward():
    board = Spaces(4, (), (Category("row", 4), Category("column", 5)), map_axes=(1, 0))
    (axes,) = drawn(state_space.graph, results_of(scoring([1], spaces=board))).axes
    assert (axes.get_xlim(), axes.get_ylim()) == ((-0.5, 4.5), (3.5, -0.5))


def test_heatmaps_sum_to_the_rewards_even_of_steps_out_of_range():
    plane = Plane(list(SQUARE.reals), [(0, 2), (0, 2)], None)
    maps = state_space.heat(with_states(scoring([1])).table("trace"), plane)
    assert (np.nansum(maps["total reward"]), np.nansum(maps["visits"])) == (5 * -0.75, 5)
    assert (maps["visits"][-1, -1], maps["reward per visit"][-1, -1]) == (3, -0.75)
    assert np.isfinite(maps["visits"]).sum() == 3


def test_the_typical_seed_has_the_median_score():
    (result,) = results_of(scoring([9, 1, 5]))
    assert set(result.typical_rows("nodes")["seed"]) == {2}
