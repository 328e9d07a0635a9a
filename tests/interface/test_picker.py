import shlex

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.backend_bases import KeyEvent, MouseButton, MouseEvent

from outrider.agents.methods import build
from outrider.cli import main
from outrider.cli.options import parsed
from outrider.cli.picker import board, window
from outrider.envs.task import open_task
from outrider.shaping import Subgoals

ROOMS, CAR = "outrider/FourRooms-v0", "MountainCar-v0"


@pytest.fixture(autouse=True)
def headless(monkeypatch, tmp_path):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(board, "WALK_STEPS", 50)


@pytest.fixture
def user(monkeypatch):
    """Run the command as someone who clicks points and presses keys, then closes the window.

    Returns the exit status, and what the window said after each action.
    """

    def run(arguments, *actions):
        said = []

        def show(block):
            figure = pyplot.gcf()
            canvas, (axes,) = figure.canvas, figure.axes
            canvas.draw()
            monkeypatch.setattr(canvas, "draw_idle", lambda: None)
            for action in actions:
                if callable(action):
                    action(axes)
                    continue
                if isinstance(action, str):
                    event = KeyEvent("key_press_event", canvas, action)
                else:
                    x, y, button = (*action, MouseButton.LEFT)[:3]
                    pixel = axes.transData.transform((x, y))
                    event = MouseEvent("button_press_event", canvas, *pixel, button)
                canvas.callbacks.process(event.name, event)
                said.append(figure.texts[-1].get_text())

        monkeypatch.setattr(window, "is_interactive", lambda: True)
        monkeypatch.setattr(pyplot, "show", show)
        return main(["subgoals", *shlex.split(arguments)]), said

    return run


def saved(env, file="subgoals.csv"):
    """Centres and radii, with dimensions in the order of the task's."""
    dimensions, centres, radii = Subgoals(file=file).regions(open_task(env).record.spaces)
    order = np.argsort(dimensions)
    return centres[0][:, order], radii[0][:, order]


def test_clicks_snap_to_cells_and_the_last_can_be_taken_back(user):
    def drawn(axes):
        assert [text.get_text() for text in axes.texts] == ["1", "2"] and not axes.images

    undone = (3, 3), (3, 3, MouseButton.RIGHT), (4, 4), "backspace"
    assert user(ROOMS, "backspace", (6.2, 2.7), *undone, (9, 7.3), drawn, "enter")[0] == 0
    assert saved(ROOMS)[0].tolist() == [[6, 3], [9, 7]]


def test_walls_and_places_off_the_map_are_refused_with_the_reason(user, tmp_path, capsys):
    status, (wall, off) = user(ROOMS, (6, 1), (-1, 3))
    assert "(6, 1) is inside an obstacle" in wall and "off the map: x runs from" in off
    assert status == 0 and not list(tmp_path.iterdir())
    assert "No subgoal was chosen" in capsys.readouterr().out


def test_a_task_without_scenery_shows_a_walk_and_closing_saves(user):
    def walk(axes):
        assert axes.images[0].get_array().sum() == 50
        assert (axes.get_xlim(), axes.get_ylim()) == ((-0.07, 0.07), (-1.2, 0.6))

    user(f"{CAR} --dimensions velocity 0", walk, (0.03, -0.9))
    centres, radii = saved(CAR)
    assert (abs(centres - [[-0.9, 0.03]]) <= [[0.004, 0.0003]]).all()  # within a pixel
    np.testing.assert_allclose(radii, [[0.04 * 1.8, 0.04 * 0.14]])


def test_one_dimension_makes_a_strip(user):
    _, said = user(f"{CAR} --dimensions position --radius 0.1", (0.3, 0), (0.1, 0.9))
    np.testing.assert_allclose(saved(CAR), [[[0.3]], [[0.1]]], atol=0.004)
    assert "off the map" in said[1]


@pytest.mark.parametrize("name", ["it's $my/goals.csv", "1"])
def test_the_printed_command_names_the_file_and_the_task(user, capsys, name):
    user(f"FrozenLake-v1 --out {shlex.quote(name)} --env-kwarg map_name=8x8", (7, 2))
    words = shlex.split(capsys.readouterr().out.splitlines()[-1])
    assert words[:4] == ["outrider", "train", "FrozenLake-v1", "--method"]
    assert words[5::2] == ["--set", "--env-kwarg"] and words[-1] == "map_name=8x8"
    shaper = build(words[4]).configured(parsed(([words[6]],))).parts["subgoals"]
    assert (shaper.dimensions, shaper.series) == (("column", "row"), (((7, 2, None),),))


def test_a_file_is_edited_and_its_notes_are_not_lost(user, tmp_path):
    file, written = tmp_path / "subgoals.csv", "y,x,radius,note\n3,6,2,the door\n"
    file.write_text(written)
    user(ROOMS, (9, 7), "escape")
    user(ROOMS, "backspace", "enter")
    user(ROOMS, "enter")
    assert file.read_text() == written

    user(ROOMS, (9, 7))
    user(ROOMS, (9, 9))
    assert file.read_text() == "x,y,radius\n6,3,2\n9,7,\n9,9,\n"
    assert [copy.read_text() for copy in tmp_path.glob("*.bak")] == [written]


@pytest.mark.parametrize(
    ("options", "content", "cause"),
    [
        ("", "series,x,y\na,1,2\nb,2,1\n", "holds 2 series"),
        ("", "cell\n25\n", "dimensions are cell, not x, y"),
        ("", "x,y\n0,0\n", "line 2: the subgoal at (0.0, 0.0) is inside an obstacle"),
        ("", "my thesis", "choose another --out"),
        ("--out subgoals.csv/below.csv", "", "cannot be written"),
        ("--out .", "", "is a folder"),
        ("--radius -1", "", "--radius cannot be"),
        ("--radius nan", "", "--radius cannot be"),
        ("--dimensions x y cell", "", "one or two dimensions"),
        ("--dimensions x z", "", "Unknown dimension 'z'"),
    ],
)
def test_bad_input_is_refused_before_the_window_opens(
    user, tmp_path, capsys, options, content, cause
):
    (tmp_path / "subgoals.csv").write_text(content)
    assert user(f"{ROOMS} {options}", (1, 2)) == (2, [])
    assert cause in capsys.readouterr().err
    assert (tmp_path / "subgoals.csv").read_text() == content


def test_a_radius_that_suits_no_subgoal_is_refused_before_the_window_opens(user, capsys):
    assert user(f"{CAR} --radius 0", (0, 0)) == (2, [])
    assert "a radius of 0" in capsys.readouterr().err


def test_without_a_display_it_says_how_to_write_the_file(tmp_path, capsys):
    assert main(["subgoals", ROOMS]) == 2
    message = capsys.readouterr().err
    assert "no display" in message and "header x,y,radius" in message and "11,11," in message
    assert not list(tmp_path.iterdir())
