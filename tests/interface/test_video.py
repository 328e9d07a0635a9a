import sys

import gymnasium
import numpy as np
import pytest
from analysis.synthetic import comparison, scoring
from msgspec.structs import replace

import outrider
from outrider.cli import main
from outrider.core.errors import InputError
from outrider.envs.four_rooms import FourRoomsEnv
from outrider.training import video

imageio = pytest.importorskip("imageio.v2")
pytest.importorskip("imageio_ffmpeg")

ROOMS, CUTOFF = "outrider/FourRooms-v0", 6


class Blind(FourRoomsEnv):
    metadata = {"render_modes": []}  # noqa: RUF012


class Breaking(FourRoomsEnv):
    frames = 0

    def render(self):
        self.frames += 1
        if self.frames > 2:
            raise RuntimeError("the screen went away")
        return super().render()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    options = {"evaluations": 0, "evaluation_steps": CUTOFF, "workers": 0, "progress": False}
    outrider.train(ROOMS, "sarsa", steps=20, out=out, **options)
    return out


def frames_in(path):
    with imageio.get_reader(path) as reader:
        return np.array([frame[..., :3] for frame in reader.iter_data()], float)


def film(results, path, env=None):
    video.record_video(comparison(results), path, env, None)


# imageio's reader leaves its pipes open when FFmpeg ends first.
@pytest.mark.filterwarnings("ignore:unclosed file:ResourceWarning")
def test_the_command_prints_its_table_and_films_the_policy(folder, tmp_path, capsys):
    assert main(["evaluate", str(folder), "--episodes", "1", "--video", f"{tmp_path}/a.mp4"]) == 0
    assert "Greedy policies" in capsys.readouterr().out

    env, policy = gymnasium.make(ROOMS, render_mode="rgb_array"), outrider.load(folder).policy()
    obs, expected = env.reset(seed=0)[0], [env.render()]
    for _ in range(CUTOFF):
        obs = env.step(policy(obs))[0]
        expected.append(env.render())
    height, width, _ = expected[0].shape
    frames = frames_in(tmp_path / "a.mp4")[:, :height, :width]
    assert len(frames) == len(expected)
    # Compression blurs, so each frame need only be nearest to its own.
    errors = np.array([[np.square(frame - x).mean() for x in expected] for frame in frames])
    np.testing.assert_array_equal(errors.diagonal(), errors.min(1))
    assert errors.min() < errors.max() / 2


def test_an_episode_without_a_time_limit_is_cut(folder, tmp_path, monkeypatch):
    run = outrider.load(folder)
    run.record = replace(run.record, protocol=replace(run.record.protocol, evaluation_steps=None))
    monkeypatch.setattr("outrider.training.evaluation.MIN_CUTOFF", 3)
    film(run, tmp_path / "a.GIF", FourRoomsEnv)
    assert (tmp_path / "a.GIF").read_bytes().startswith(b"GIF")
    assert len(frames_in(tmp_path / "a.GIF")) == 1 + 3


def test_a_failure_leaves_the_old_file_whole(folder, tmp_path):
    (path := tmp_path / "a.mp4").write_text("old")
    with pytest.raises(InputError, match="the screen went away"):
        outrider.evaluate(folder, env=Breaking, video=path)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


@pytest.mark.parametrize(
    ("name", "env", "message"),
    [
        ("a.txt", None, r"one of \.mp4"),
        ("a.mp4", Blind, "Blind does not render"),
        ("a.mp4", lambda: FourRoomsEnv(), "could not be made with render_mode"),
    ],
)
def test_what_cannot_be_filmed_is_refused(folder, tmp_path, name, env, message):
    with pytest.raises(InputError, match=message):
        outrider.evaluate(folder, env=env, video=tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_is_named(folder, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    with pytest.raises(InputError, match=r"pip install 'outrider\[video\]'"):
        outrider.evaluate(folder, video=tmp_path / "a.mp4")


def test_several_runs_are_refused_with_a_way_to_pick_one(tmp_path):
    runs = comparison(scoring([1]), scoring([1], method="b"), path=tmp_path)
    with pytest.raises(InputError, match=r"hold 2.*a.0.*results\['Task', 'dqn'\]"):
        outrider.evaluate(runs, video=tmp_path / "a.mp4")
