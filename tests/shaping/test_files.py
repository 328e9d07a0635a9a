"""Layouts and subgoals as people really save them."""

import json
import sys

import numpy as np
import pytest
from support import train

import outrider
from outrider import InputError
from outrider.envs.pinball.layout import read_layout
from outrider.envs.task import open_task
from outrider.learners import Sarsa
from outrider.shaping import Potential, Subgoals

PINBALL = "outrider/Pinball-v0"
LAYOUT = "ball 0.02\ntarget 0.9 0.2 0.04\nstart 0.2 0.9\npolygon 0.3 0.3 0.6 0.3 0.5 0.7\n"
SUBGOALS = "x,y,radius\n0.72,0.45,0.04\n0.3,0.66,0.05\n"
SAVED = {
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old Mac": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: text.replace(" ", "\t").replace(",", "\t"),
    "blank lines": lambda text: "\n" + text.replace("\n", " \n\n") + ",,\n",
    "capitals": str.upper,
    "decimal commas": lambda text: text.replace(" ", ";").replace(",", ";").replace(".", ","),
    "commas": lambda text: text.replace(" ", ",").replace(",", ", "),
    "comments": lambda text: "# mine\n" + text.rstrip(),
}


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "file").write_bytes(text.encode(encoding))
        return tmp_path / "file"

    return save


def regions(path, env=PINBALL):
    return Subgoals(file=path).regions(open_task(env).record.spaces)


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_layout_and_subgoals(way, saved):
    layout = read_layout(saved(SAVED[way](LAYOUT)))
    laid = regions(saved(SAVED[way](SUBGOALS)))

    assert (layout.start, layout.goals) == ((0.2, 0.9, 0.02), ((0.9, 0.2, 0.04),))
    assert layout.walls == (((0.3, 0.3), (0.6, 0.3), (0.5, 0.7)),)
    assert laid.centres.tolist() == [[[0.72, 0.45], [0.3, 0.66]]]
    assert laid.radii.tolist() == [[[0.04, 0.04], [0.05, 0.05]]]


def test_lines_in_any_order_and_a_closed_polygon_give_the_same_layout(saved):
    clean = read_layout(saved(LAYOUT))

    assert read_layout(saved("\n".join((LAYOUT[:-1] + " 0.3 0.3").split("\n")[::-1]))) == clean


def test_columns_in_any_order_and_several_series(saved):
    header = 'sep=;\nid;Rad;Y;User ID;order;"X";why\n'
    text = header + "7;;0,66;b;2;0,3;door\n8;0,1;0,5;a;1;0,5\n9;;0,45;B;1;0,72\n"

    laid = regions(saved(text))

    expected = [[[0.72, 0.45], [0.3, 0.66]], [[0.5, 0.5], [np.nan, np.nan]]]
    np.testing.assert_array_equal(laid.centres, expected)
    np.testing.assert_array_equal(laid.radii[..., 0], [[0.04, 0.04], [0.1, np.nan]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LAYOUT.replace("target", "taget"), "line 2: Unknown keyword 'taget'.*'target'"),
        (LAYOUT.replace("0.2 0.9", "0.2"), "line 3: start takes pairs"),
        (LAYOUT.replace("0.02", "nan"), "line 1: 'nan' is not a number"),
        (LAYOUT.replace("0.02", "0"), "line 1: the ball's radius"),
        (LAYOUT.replace("0.2 0.9", "0.5 0.4"), "line 3: the start is inside an obstacle"),
        (LAYOUT.replace("0.9 0.2", "1.1 0.2"), "line 2: the target is off the map"),
        (LAYOUT.replace("0.6 0.3", "0.3 0.3"), "line 4: a polygon needs three different"),
        (LAYOUT.replace("0.6 0.3", "60 30"), "line 4: the polygon is far off the map"),
        (LAYOUT + "ball 0.03", "line 5: this is a second ball"),
        (LAYOUT.replace("ball 0.02", ""), "has no ball line"),
        (LAYOUT + " " * 2**20, "more than the 1,048,576 bytes"),
    ],
    ids=range(11),
)
def test_a_faulty_layout_is_refused_by_line_and_cause(text, cause, saved):
    with pytest.raises(InputError, match=cause):
        train(PINBALL, env_kwargs={"layout": saved(text)})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n0.5,0.5\n\n0.3,0.3\n", r"line 4: the subgoal at \(0.3, 0.3\) is inside an obstacle"),
        ("x,y\n0.5,1.5\n", "line 2: .* is off the map: y runs from 0 to 1"),
        ("x,y\n0,5,0,5\n", "line 2: it has 4 values, and the header 2. With decimal commas"),
        ("x,y\n0.5,\n", "line 2: the y is empty"),
        ("x;y\n0.5;1.000,5\n", "line 2: '1.000,5' is not a number"),
        ("0.5,0.5\n0.5,0.5\n", "line 1: the header is missing"),
        ("x,y,r,radius\n0.5,0.5,1,1\n", "line 1: two columns give the radius"),
        ("x,y,order\n0.5,0.5,1\n0.5,0.5,1\n", "line 3: .* order 1"),
        ("x,y,task_id\n0.5,0.5,1\n0.5,0.5,2\n", "line 3: .* another task_id"),
        ("x,y,radios\n0.5,0.5,1\n", "Unknown dimension 'radios'"),
        ("x,y\n", "needs a header .* and a row"),
        ("My subgoals\nx,y\n0.5,0.5\n", "line 2: .* The header must be the first line"),
        ("x,y,,\n0,72,0,36\n", "line 2: it has 4 values"),
        ("x,x velocity\n0.5,\n", "line 2: the x velocity is empty"),
    ],
    ids=range(14),
)
def test_faulty_subgoals_are_refused_by_line_and_cause(text, cause, saved):
    with pytest.raises(InputError, match=cause):
        regions(saved(text))


def test_another_encoding_is_named(saved):
    with pytest.raises(InputError, match="line 1: this is not UTF-8"):
        regions(saved(SUBGOALS, "utf-16"))


def test_four_rooms_takes_cells_by_number_or_place_and_refuses_walls(saved):
    rooms = "outrider/FourRooms-v0"

    assert regions(saved("cell\n51\n"), rooms).centres.tolist() == [[[51]]]
    assert regions(saved("x,y\n2,6\n"), rooms).centres.tolist() == [[[2, 6]]]
    with pytest.raises(InputError, match="inside an obstacle"):
        regions(saved("x,y\n3,6\n"), rooms)
    with pytest.raises(InputError, match="between cells"):
        regions(saved("x,y\n2.5,2\n"), rooms)


def test_a_run_keeps_the_subgoals_it_trained_on_and_notices_edited_files(saved, tmp_path):
    file, layout = saved("x,y\n0.1,0.1\n"), tmp_path / "layout.cfg"
    layout.write_text(LAYOUT)

    def run():
        options = {"settings": {"subgoals.file": file}, "env_kwargs": {"layout": str(layout)}}
        return train(
            PINBALL, "fourier-ac+subgoals", steps=5, evaluations=0, out=tmp_path / "run", **options
        )

    run()
    layout.write_text(LAYOUT.replace("0.7", "0.8"))
    with pytest.raises(InputError, match="another run: its layout of spaces"):
        run()
    saved("x,y\n0.2,0.1\n")
    with pytest.raises(InputError, match=r"another run: its subgoals.series"):
        run()
    file.unlink()
    assert outrider.load(tmp_path / "run").settings["subgoals.series"] == [[[0.1, 0.1, None]]]


def test_loading_a_run_imports_nothing_that_its_files_name(tmp_path, monkeypatch):
    (tmp_path / "named_by_a_run.py").write_text("def height(obs):\n    return obs[0]\n")
    monkeypatch.syspath_prepend(tmp_path)
    agent = outrider.Agent(Sarsa(), Potential(lambda obs: obs[0]), Subgoals())
    train("outrider/FourRooms-v0", agent, steps=5, evaluations=0, out=tmp_path / "run")
    record = json.loads((tmp_path / "run/run.json").read_text())
    function = "named_by_a_run:height"
    record["settings"] |= {"potential.function": function, "subgoals.predicates": [function]}
    (tmp_path / "run/run.json").write_text(json.dumps(record | {"bonuses": [], "custom": {}}))

    actions = [outrider.load(tmp_path / "run", method).policy()(0) for method in (None, agent)]

    assert actions[0] == actions[1] and "named_by_a_run" not in sys.modules
