"""Filming one greedy episode of a stored run."""

import contextlib
import importlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from outrider.core.errors import InputError, OutriderError
from outrider.envs.task import Env, Task
from outrider.runs.comparison import Comparison
from outrider.runs.files import write_atomically
from outrider.runs.run import Run
from outrider.training.evaluation import episode_cutoff
from outrider.training.retest import NOTHING_TRAINED, longest_episodes, reopened

MODE = "rgb_array"
USUAL_FPS = 30


class Format(NamedTuple):
    """In FFmpeg's terms."""

    container: str
    codec: str = "libx264"
    pixels: str = "yuv420p"
    options: tuple[str, ...] = ()


# A palette for each frame, since one for them all would hold every frame in memory.
_PALETTES = "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1"
FORMATS = {
    ".mp4": Format("mp4"),
    ".mov": Format("mov"),
    ".mkv": Format("matroska"),
    ".avi": Format("avi"),
    ".webm": Format("webm", "libvpx-vp9", options=("-crf", "30", "-b:v", "0", "-cpu-used", "5")),
    ".gif": Format("gif", "gif", "pal8", ("-vf", _PALETTES)),
}


def record_video(
    comparison: Comparison, path: Path, env: Env | None, kwargs: dict[str, Any] | None
) -> None:
    """Write the first seed's episode to `path`, in the format that its suffix names."""
    if (form := FORMATS.get(path.suffix.lower())) is None:
        raise InputError(f"A video's name must end in one of {', '.join(FORMATS)}: {path.name}.")
    if path.is_dir():
        raise InputError(f"{path} is a folder, and a video needs a file's name.")
    _check_extra()
    run = _only_run(comparison)
    task = reopened(run, env, kwargs)
    with contextlib.closing(_rendering(task)) as instance:
        fps = instance.metadata.get("render_fps") or USUAL_FPS
        write_atomically(path, _encoded(_episode(run, task, instance), form, fps))


def _check_extra() -> None:
    try:
        for module in ("imageio", "imageio_ffmpeg"):
            importlib.import_module(module)
    except ImportError:
        raise InputError(
            "A video needs imageio with FFmpeg. Run: pip install 'outrider[video]'"
        ) from None


def _only_run(comparison: Comparison) -> Run:
    entries = {x.folder: x for part in comparison.manifest.experiments for x in part.entries}
    first = next(iter(entries.values()))
    if len(entries) > 1:
        folder = f"its folder, such as {comparison.path / first.folder}" if comparison.path else ""
        ways = filter(None, [folder, f"results[{first.env!r}, {first.label!r}] in Python"])
        raise InputError(
            f"A video is of one run, and these results hold {len(entries)}. Pick one by "
            f"{', or by '.join(ways)}."
        )
    if not comparison.run(first).seeds:
        raise InputError(NOTHING_TRAINED)
    return comparison.run(first)


def _rendering(task: Task) -> gymnasium.Env:
    """The environment that evaluation uses, made to render."""
    make: Any = task.with_goals(task.test_goals).make
    # Gymnasium only warns of a mode that an environment lacks, so ask one first.
    if (plain := make()).render_mode == MODE:
        return plain
    with contextlib.closing(plain):
        if MODE not in plain.metadata.get("render_modes", ()):
            raise InputError(f"{task.record.name} does not render: it has no {MODE!r} mode.")
    try:
        return make(render_mode=MODE)
    except TypeError as error:
        raise InputError(
            f"{task.record.name} could not be made with render_mode={MODE!r}: {error}"
        ) from error


def _episode(run: Run, task: Task, env: gymnasium.Env) -> Iterator[np.ndarray]:
    """The first frame, and one after each step."""
    obs, _ = env.reset(seed=run.seeds[0])
    yield _frame(env, task.record.name)
    policy, asked = run.policy(), run.record.protocol.evaluation_steps
    for _ in range(episode_cutoff(asked, task.record.time_limit, longest_episodes(run)[0])):
        obs, _, terminated, truncated, _ = env.step(policy(obs))
        yield _frame(env, task.record.name)
        if terminated or truncated:
            return


def _frame(env: gymnasium.Env, name: str) -> np.ndarray:
    try:
        image = np.asarray(env.render())
    except OutriderError:
        raise
    except Exception as error:
        raise InputError(f"{name} does not render: {type(error).__name__}: {error}") from error
    if image.ndim != 3 or image.shape[2] not in (3, 4):
        raise InputError(f"{name} does not render: its render() returned no RGB image.")
    # Video codecs need even sides.
    return np.pad(image, [(0, image.shape[0] % 2), (0, image.shape[1] % 2), (0, 0)], "edge")


def _encoded(frames: Iterable[np.ndarray], form: Format, fps: float) -> bytes:
    import imageio.v2 as imageio
    from imageio_ffmpeg import count_frames_and_secs

    # Shielding FFmpeg from Ctrl-C takes a fork, which can deadlock beside JAX's threads.
    os.environ.setdefault("IMAGEIO_FFMPEG_NO_PREVENT_SIGINT", "1")
    options: dict[str, Any] = {
        "format": "FFMPEG",
        "fps": min(fps, 50) if form.container == "gif" else fps,  # viewers show none faster
        "codec": form.codec,
        "pixelformat": form.pixels,
        "macro_block_size": 1,
        "ffmpeg_log_level": "error",
        "output_params": [*form.options, "-f", form.container],
    }
    with tempfile.TemporaryDirectory(prefix="outrider-") as folder:
        # Under the name of a GIF, imageio would gather the frames instead of streaming them.
        file, count = Path(folder, "frames.mkv"), 0
        with imageio.get_writer(file, **options) as writer:
            for frame in frames:
                writer.append_data(frame)  # pyright: ignore[reportAttributeAccessIssue]
                count += 1
        # Nothing else tells of an FFmpeg that failed at the end, as on a full disk.
        with contextlib.suppress(RuntimeError):
            if (count_frames_and_secs(file)[0] or 0) >= count:
                return file.read_bytes()
        raise OSError(f"FFmpeg could not write the whole video in {folder}.")
