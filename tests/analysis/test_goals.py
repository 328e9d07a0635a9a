import numpy as np
import pandas as pd
import pytest
from analysis.synthetic import comparison, results_of, scoring
from msgspec.structs import replace

from outrider.analysis import tables
from outrider.analysis.figures import goals, learning, state_space
from outrider.analysis.figures.sheet import house_style
from outrider.analysis.figures.styles import Palette
from outrider.analysis.report import write_report
from outrider.analysis.summary import headline, summarise
from outrider.envs.task import open_task

MAZE = open_task("outrider/PointMaze-v0").record.spaces
# Seen from the start of the U-maze.
FREE, IN_WALL, BEHIND_WALL = (8, 0), (0, 8), (0, 16)
ROUND_THE_BEND = [(0, 0), (8, 0), (16, 0), (16, 8), (16, 16), (8, 16), (0, 16)]


def succeeding(rates, spaces=MAZE, returns=None, **options):
    """A run whose seeds' success goes from 0 at step 500 to these rates at step 1000."""
    run = scoring(returns or [-1] * len(rates), spaces=spaces, **options)
    run.evaluations["success"] = np.ravel([[0, rate] for rate in rates])
    return run


def with_rows(run, table, *parts):
    run.tables[table] = pd.concat(map(pd.DataFrame, parts), ignore_index=True)
    return run


def aims(step, waypoints, seed=0):
    to_x, to_y = np.transpose(waypoints)
    return {"seed": seed, "step": step, "x": 0.0, "y": 0.0, "to_x": to_x, "to_y": to_y}


def nodes(step, points, seed=0, **columns):
    x, y = np.transpose(points)
    plain = {"reached": False, "blocked": False, "spacing": 8.0, "attempts": 0}
    return {"seed": seed, "step": step, "x": x, "y": y} | plain | columns


def mapped(spaces=MAZE):
    run = succeeding([1, 0], spaces)
    with_rows(run, "aims", *(aims(n, [FREE, IN_WALL], s) for s in (0, 1) for n in (500, 1000)))
    goal = {"goal_x": [0, 1, 16], "goal_y": [0, 1, 8]}
    outcomes = {0: [True, True, True], 1: [True, False, False]}
    with_rows(run, "reach", *({"seed": s, "success": x} | goal for s, x in outcomes.items()))
    states = {
        "reached": [True, True, False, False, False, False, False],
        "blocked": [False, False, True, False, False, False, False],
        "attempts": [1, 1, 4, 1, 0, 0, 0],
    }
    return with_rows(
        run,
        "waypoints",
        *(nodes(500, ROUND_THE_BEND, seed) for seed in (0, 1)),
        nodes(1000, ROUND_THE_BEND, 0, **states),
        # Two neighbours of a finer spacing no longer reach each other.
        nodes(1000, ROUND_THE_BEND, 1, **states, spacing=[8, 8, 8, 8, 4, 4, 8]),
    )


def panels(paint, *runs):
    with house_style():
        return paint(results_of(*runs), Palette(run.method for run in runs)).figure.axes


def marks(axes, kind):
    return [(*x, o.get_ms()) for o in axes.lines if o.get_label() == kind for x in o.get_xydata()]


def test_the_success_table_has_entries_by_environments_and_a_row_of_numbers_for_each_seed():
    runs = succeeding([1, 0.5, 0]), succeeding([0.2], env="B"), succeeding([1], method="b")
    table = tables.success(results_of(*runs))
    assert table.headings == ["Method", "Task", "B"]
    assert [[cell[:2] for cell in row[1:]] for row in table.rows] == [
        [("0.5", "(1, 0.5, 0)"), ("0.2", "")],
        [("1", ""), ("\N{EN DASH}", "")],
    ]
    assert len(table.numbers) == 5
    assert table.numbers.iloc[2].tolist() == ["Task", "dqn", "dqn", 2, 1000, "steps", 0, 0.5]


def test_the_success_curve_is_the_plain_mean_within_the_seeds_range():
    (axes,) = panels(learning.success, succeeding([0.1, 0.1, 0.1, 0.9]))
    np.testing.assert_allclose(axes.lines[0].get_xydata(), [[500, 0], [1000, 0.3]])
    assert set(axes.collections[0].get_paths()[0].vertices[:, 1]) == {0, 0.1, 0.9}


def test_a_goal_task_is_scored_by_success_but_solved_by_return():
    run = succeeding([0, 1, 0.5], returns=[-1, -9, -20], threshold=-10)
    (result,) = results_of(run)
    assert (result.row["score"], result.row["solved"]) == (0.5, 2)
    assert set(result.typical_rows("nodes")["seed"]) == {2}
    text = headline(summarise(comparison(run)))
    assert text["Success rate"][0].startswith("0.5 [") and "Steps to success" not in text


def test_reach_is_measured_in_each_cell_over_all_seeds():
    (result,) = results = results_of(mapped())
    plane = state_space.plane_over({result: result.run.table("reach")}, "goal_")
    box, rates = goals.reach_rates(result, plane)
    expected = np.full((3, 3), np.nan)
    expected[0, 0], expected[2, 1] = 3 / 4, 1 / 2
    np.testing.assert_array_equal(rates, expected)
    assert box.limits == [(-4, 20), (-4, 20)]
    assert tables.reach(results).numbers["reach"][0] == pytest.approx(4 / 6)


def test_impossible_shares_weigh_each_sample_by_the_steps_that_it_stands_for():
    early, late = aims(200, [IN_WALL, BEHIND_WALL]), aims(1000, [BEHIND_WALL, FREE])
    run = with_rows(succeeding([1]), "aims", early, late)
    row = tables.impossible(results_of(run)).numbers.iloc[0]
    # The waypoints of the first 600 steps are impossible.
    assert (row["impossible"], row["impossible_last_half"]) == pytest.approx((0.6, 0.2))
    (axes,) = panels(goals.impossible, run)
    assert axes.lines[0].get_xydata().tolist() == [[200, 1], [1000, 0.5]]
    shown = [len(marks(axes, "impossible")) for axes in panels(goals.impossible_maps, run)]
    assert shown == [2, 1]


def test_the_final_graph_is_counted_and_searched_for_a_route():
    table = tables.graphs(results_of(mapped(), succeeding([1], method="td3")))
    counts = table.numbers[["nodes", "reached", "blocked", "refined", "routes"]]
    assert counts.to_numpy().tolist() == [[7, 2, 1, 1, 1]]
    assert table.rows[0][-1].text == "1 of 2"


def test_graphs_tell_the_kinds_of_node_apart():
    landmarks = {"seed": 0, "step": 1000, "x": [3.0], "y": 1.0}
    other = with_rows(succeeding([1], method="dhrl"), "waypoints", landmarks)
    _, last, roadmap = panels(goals.graphs, mapped(), other)
    kinds = "reached", "blocked", "tried, not reached", "untried"
    assert [len(marks(last, kind)) for kind in kinds] == [2, 1, 1, 3]
    sizes = {x: size for x, _, size in marks(last, "untried")}
    assert sizes[16] == sizes[8] < sizes[0]
    assert [mark[:2] for mark in marks(roadmap, "landmark")] == [(3, 1)]


def test_a_task_without_scenery_has_no_impossible_waypoints_and_no_routes(tmp_path, no_pdf):
    run = mapped(replace(MAZE, scenery=None))
    write_report(comparison(run, figures=("success", "reach", "impossible", "graphs")), tmp_path)
    written = {path.name.removeprefix("Results-") for path in tmp_path.glob("*/*")}
    assert {"success.csv", "Task-success.pdf", "Task-reach.pdf", "Task-graphs.pdf"} <= written
    assert not [name for name in written if "impossible" in name]
    assert "routes" not in pd.read_csv(tmp_path / "tables/Results-Task-graphs.csv")
