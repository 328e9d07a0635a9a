"""One function for each command."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from tyro.conf import Positional, arg

from outrider import api
from outrider.cli.options import Assignments, Options, parsed
from outrider.cli.output import print_catalogue, print_settings, print_table
from outrider.core.errors import TrainingError

if TYPE_CHECKING:
    from outrider.runs.comparison import Comparison
    from outrider.runs.run import Run

Env = Annotated[Positional[str], arg(metavar="ENV")]
Envs = Annotated[Positional[list[str]], arg(metavar="ENV [ENV ...]")]
Folder = Annotated[Positional[Path], arg(metavar="DIR")]
Study = Annotated[Positional[str], arg(metavar="FILE|NAME")]
OptionalMethod = Annotated[Positional[str | None], arg(metavar="[METHOD]")]
# Without a name, its fields are listed among the command's own options.
Shared = Annotated[Options, arg(name="")]


def train(env: Env, options: Shared, method: str = api.DEFAULT_METHOD) -> None:
    """Train one method on one environment.

    Args:
        env: A Gymnasium id, or module:Id for one that a module registers.
        method: A preset, or a learner and its additions joined by "+".
    """
    run = api.train(env, method, **options.arguments())
    _print_summary(run)
    if run.path:
        command = shlex.join(["outrider", "report", str(options.out)])
        print(f"Saved in {options.out}. For figures: {command}")


def compare(envs: Envs, methods: list[str], options: Shared) -> None:
    """Train several methods on several environments, and write a report.

    Args:
        envs: Gymnasium ids.
        methods: Presets, or learners with their additions.
    """
    _conclude(api.compare(envs, methods, **options.arguments()), options.out)


def study(
    source: Study,
    scale: Literal["quick", "standard", "paper"] = "standard",
    out: Path | None = None,
    input: Assignments = (),
    workers: int | None = None,
    ray: str | None = None,
    tensorboard: bool = False,
    checkpoint_seconds: float = api.CHECKPOINT_SECONDS,
    progress: bool = True,
) -> None:
    """Run a study, or resume it, and write its report.

    Args:
        source: A TOML file, or the name of a study that ships with Outrider.
        scale: Which of the study's budgets to use.
        out: The folder for the results; runs/NAME-SCALE by default.
        input: Values that the study leaves to you, such as layout=PATH.
        workers: Worker processes; one for each core by default.
        ray: The address of a Ray cluster on which to run the jobs, or "auto".
        tensorboard: Also write TensorBoard logs into the folder.
        checkpoint_seconds: Time between checkpoints.
        progress: Show progress.
    """
    out = out or Path("runs", f"{Path(source).stem}-{scale}")
    results = api.study(
        source,
        scale,
        out=out,
        inputs=parsed(input),
        workers=workers,
        ray=ray,
        tensorboard=tensorboard,
        progress=progress,
        checkpoint_seconds=checkpoint_seconds,
    )
    _conclude(results, out)


def report(folder: Folder, out: Path | None = None) -> None:
    """Write the report for a run, a comparison or a study.

    Args:
        folder: Where the results are.
        out: Where to write, if not there.
    """
    print(f"Report: {api.report(folder, out)}")


def evaluate(
    folder: Folder,
    episodes: int = 100,
    env: str | None = None,
    env_kwarg: Assignments = (),
    video: Path | None = None,
) -> None:
    """Play the stored greedy policies in Gymnasium's own environment.

    Args:
        folder: A run, a comparison or a study.
        episodes: Episodes for each seed.
        env: The environment, where the run's own is not a registered id.
        env_kwarg: Its arguments, in place of the run's own.
        video: A file, such as run.mp4 or run.gif, for an episode of one run's first seed.
    """
    from outrider.analysis.summary import headline_of_episodes

    title = f"Greedy policies, {episodes} episodes a seed"
    played = api.evaluate(folder, episodes, env, parsed(env_kwarg) or None, video)
    print_table(title, headline_of_episodes(played))
    if video:
        print(f"Video: {video}")


def export(
    folder: Folder, out: Path | None = None, seed: int | None = None, best: bool = False
) -> None:
    """Write a trained policy as an ONNX file.

    Args:
        folder: One run.
        out: The file; by default one in the run's folder.
        seed: Whose policy; the first seed's by default.
        best: The policy at its best evaluation, and not at the end.
    """
    print(f"Policy: {api.export(folder, out, seed, best)}")


def diagnose(env: Env, env_kwarg: Assignments = (), seconds: float = 30.0, seed: int = 0) -> None:
    """Say what makes an environment hard to learn, and what to run next.

    Args:
        env: A Gymnasium id, or module:Id for one that a module registers.
        env_kwarg: Arguments for the environment.
        seconds: The longest to probe it for.
        seed: Of the probe.
    """
    print(api.diagnose(env, parsed(env_kwarg), seconds, seed))


def subgoals(
    env: Env,
    out: Path = Path("subgoals.csv"),
    radius: float | None = None,
    dimensions: tuple[str, ...] = (),
    env_kwarg: Assignments = (),
) -> None:
    """Click subgoals on a task's map, and save them for training.

    Args:
        env: A Gymnasium id, or module:Id for one that a module registers.
        out: The CSV file. If it exists, its subgoals are loaded for editing.
        radius: Of each new subgoal; by default a 25th of each range, or the very cell.
        dimensions: The one or two to show, by label or number; the map's by default.
        env_kwarg: Arguments for the environment.
    """
    from outrider.cli.picker import pick

    pick(env, out, radius, dimensions, env_kwarg)


def catalogue(method: OptionalMethod = None, env: str | None = None) -> None:
    """List the methods, compiled environments and studies, or one method's settings.

    Args:
        method: The method whose settings to show.
        env: Show them as preset for this environment.
    """
    if method is None:
        print_catalogue()
    else:
        print_settings(method, env)


def _print_summary(results: "Run | Comparison") -> None:
    from outrider.analysis.notes import caveats
    from outrider.analysis.summary import headline

    for name, rows in api.summary(results).groupby("experiment", sort=False):
        print_table(f"{name}: interquartile means over seeds [95% interval]", headline(rows))
    for run in results.values() if isinstance(results, Mapping) else [results]:
        for note in caveats(run, f"{run.method} on {run.env}"):
            print(note)


def _conclude(results: "Comparison", out: Path | None) -> None:
    _print_summary(results)
    if out:
        print(f"Report: {out / 'report.html'}")
    if results.failures:
        raise TrainingError("\n".join(results.failures))
