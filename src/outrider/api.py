"""The functions that users call.

Imports are local so that workers start, and load their own libraries, as early as possible.
"""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from outrider.core.errors import InputError
from outrider.core.values import NonNegative, PositiveInt, Processes, checked
from outrider.studies.capacity import planning_for
from outrider.studies.extras import require
from outrider.studies.pools import pool
from outrider.studies.seeds import Seeds, seed_numbers

if TYPE_CHECKING:
    import pandas as pd

    from outrider.agents.methods import Method
    from outrider.core.agent import AbstractAgent
    from outrider.diagnosis import Diagnosis
    from outrider.envs.task import Env
    from outrider.runs.comparison import Comparison
    from outrider.runs.run import Run
    from outrider.studies.execution import Executor
    from outrider.studies.requests import Request

Folder = str | PathLike[str]

DEFAULT_METHOD = "scout"
CHECKPOINT_SECONDS = 30.0


def train(
    env: "Env",
    method: "Method" = DEFAULT_METHOD,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    seeds: Seeds = 1,
    out: Folder | None = None,
    settings: Mapping[str, Any] | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    evaluations: int | None = None,
    compiled: bool = True,
    workers: int | None = None,
    block_size: int | None = None,
    parallel: int = 0,
    progress: bool = True,
    tensorboard: bool = False,
    checkpoint_seconds: float = CHECKPOINT_SECONDS,
    **measurements: Any,
) -> "Run":
    """Train one method on one environment. With the same `out` again, go on from where it was.

    `env` is a Gymnasium id or a function that makes an environment, and `method` a name or an
    `Agent`. The budget is `steps` (50,000 by default) or `episodes`, for each of `seeds`, a count
    or a list. `settings` overrides parts' fields by path. `workers=0` trains in this process.
    `parallel` is how many processes step each job's Gymnasium environments.
    `tensorboard` also writes live logs to `out`, in `tensorboard/seed-N/`.
    `measurements` are the other fields of `outrider.runs.record.Protocol`.
    """
    numbers = seed_numbers(seeds)
    protocol = {"steps": steps, "episodes": episodes, "evaluations": evaluations} | measurements
    logs = _logs(tensorboard, out)
    with _executor(workers, len(numbers), progress, checkpoint_seconds, logs) as executor:
        request = _request(protocol, numbers, settings, env_kwargs, compiled, block_size, parallel)
        (configuration,) = request.configurations([env], [method]).values()
        return executor.train(configuration, _path(out))


def compare(
    envs: "Env | Iterable[Env] | Mapping[str, Env]",
    methods: "Method | Iterable[Method] | Mapping[str, Method]",
    *,
    steps: int | None = None,
    episodes: int | None = None,
    seeds: Seeds = 1,
    out: Folder | None = None,
    settings: Mapping[str, Any] | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    evaluations: int | None = None,
    compiled: bool = True,
    workers: int | None = None,
    block_size: int | None = None,
    parallel: int = 0,
    progress: bool = True,
    tensorboard: bool = False,
    checkpoint_seconds: float = CHECKPOINT_SECONDS,
    **measurements: Any,
) -> "Comparison":
    """Train every method on every environment, as `train` would, and write a report to `out`.

    A dictionary gives environments or methods names of your own. A job that fails does not stop
    the others; it is named in `failures` and in the report.
    """
    numbers = seed_numbers(seeds)
    protocol = {"steps": steps, "episodes": episodes, "evaluations": evaluations} | measurements
    logs = _logs(tensorboard, out)
    with _executor(workers, len(numbers), progress, checkpoint_seconds, logs) as executor:
        from outrider.studies import requests

        request = _request(protocol, numbers, settings, env_kwargs, compiled, block_size, parallel)
        return requests.compare(executor, request.configurations(envs, methods), _path(out))


def study(
    source: Folder,
    scale: str = "standard",
    *,
    out: Folder | None = None,
    inputs: Mapping[str, Any] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = True,
    tensorboard: bool = False,
    checkpoint_seconds: float = CHECKPOINT_SECONDS,
) -> "Comparison":
    """Run a study from its TOML file, or one that ships with Outrider by its name.

    `inputs` are the values that the study leaves to its caller, such as the paths of data files.
    `ray` is the address of a Ray cluster on which to run the jobs, or "auto". If the caller has
    called `ray.init`, that connection is used and left open.
    """
    logs = _logs(tensorboard, out)
    with _executor(workers, 0, progress, checkpoint_seconds, logs, ray) as executor:
        from outrider.studies.study import run_study

        given = {k: str(x) if isinstance(x, Path) else x for k, x in (inputs or {}).items()}
        return run_study(executor, source, scale, _path(out), given)


def load(path: Folder, method: "AbstractAgent | None" = None) -> "Run | Comparison | Any":
    """Open a run or a comparison. A run with a custom learner or selector needs its `method`."""
    from outrider.runs.comparison import read_results

    return read_results(Path(path).expanduser(), method)


def report(results: "Folder | Run | Comparison", out: Folder | None = None) -> Path:
    """Write `report.html`, with its figures and tables, to `out` or the results' own folder."""
    from outrider.analysis.report import write_report

    comparison = _comparison(results)
    if (folder := _path(out) or comparison.path) is None:
        raise InputError("These results have no folder, so the report needs one: pass out=.")
    return write_report(comparison, folder)


def summary(results: "Folder | Run | Comparison") -> "pd.DataFrame":
    """Each run's metrics, as interquartile means over seeds with 95% bootstrap intervals."""
    from outrider.analysis.summary import summarise

    return summarise(_comparison(results))


def evaluate(
    results: "Folder | Run | Comparison",
    episodes: int = 100,
    env: "Env | None" = None,
    env_kwargs: dict[str, Any] | None = None,
    video: str | PathLike[str] | None = None,
) -> "pd.DataFrame":
    """Play each seed's greedy policy in Gymnasium's own environment; one row an episode.

    `video` is a file, such as "run.mp4" or "run.gif", for an episode of one run's first seed.
    """
    from outrider.training.retest import retest
    from outrider.training.video import record_video

    comparison, count = _comparison(results), checked("episodes", episodes, PositiveInt)
    if path := _path(video):
        record_video(comparison, path, env, env_kwargs)
    return retest(comparison, count, env, env_kwargs)


def export(
    results: "Folder | Run", out: Folder | None = None, seed: int | None = None, best: bool = False
) -> Path:
    """Write one seed's greedy policy as an ONNX file, by default into the run's folder.

    It is the policy at the end of training, or with `best`, at its best evaluation.
    """
    from outrider.integrations.export import export_policy

    return export_policy(_comparison(results), _path(out), seed, best)


def diagnose(
    env: "Env", env_kwargs: Mapping[str, Any] | None = None, seconds: float = 30.0, seed: int = 0
) -> "Diagnosis":
    """Probe an environment for up to `seconds`, to see what makes it hard. Print the result."""
    from outrider.diagnosis import diagnosis_of

    return diagnosis_of(env, dict(env_kwargs or {}), seconds, seed)


def _comparison(results: "Folder | Run | Comparison") -> "Comparison":
    from outrider.runs.comparison import Comparison

    opened: Any = load(results) if isinstance(results, str | PathLike) else results
    return opened if isinstance(opened, Comparison) else Comparison.of(opened)


def _path(folder: Folder | None) -> Path | None:
    return None if folder is None else Path(folder).expanduser().absolute()


def _logs(tensorboard: bool, out: Folder | None) -> bool:
    if checked("tensorboard", tensorboard, bool):
        require("tensorboardX", "tensorboard")
        if out is None:
            raise InputError("TensorBoard's logs go in the run's folder, so give one with out.")
    return tensorboard


@contextlib.contextmanager
def _executor(
    workers: int | None,
    head_start: int,
    progress: bool,
    checkpoint_seconds: float,
    tensorboard: bool,
    ray: str | None = None,
) -> "Iterator[Executor]":
    seconds = checked("checkpoint_seconds", checkpoint_seconds, NonNegative)
    with pool(workers, head_start, ray) as started:
        from outrider.studies.execution import Executor

        with planning_for(started.survey()):
            yield Executor(started, progress, seconds, tensorboard)


def _request(
    protocol: dict[str, Any],
    seeds: tuple[int, ...],
    settings: Mapping[str, Any] | None,
    env_kwargs: Mapping[str, Any] | None,
    compiled: bool,
    block_size: int | None,
    parallel: int,
) -> "Request":
    from outrider.runs.record import Protocol
    from outrider.studies.requests import Request

    size = checked("block_size", block_size, PositiveInt | None)
    processes = checked("parallel", parallel, Processes)
    options = dict(settings or {}), dict(env_kwargs or {}), compiled, size, processes
    return Request(Protocol.of(**protocol), seeds, *options)
