"""Several runs in one folder, as `compare` and `study` leave them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from outrider.core.agent import AbstractAgent
from outrider.core.errors import InputError
from outrider.envs.known import RENAMED
from outrider.runs.files import read_json
from outrider.runs.folder import RECORD, read_run
from outrider.runs.record import FORMAT
from outrider.runs.run import Run

MANIFEST = "comparison.json"

Figure = Literal[
    "environment",
    "durations",
    "losses",
    "rewards",
    "novelty",
    "heatmaps",
    "snapshots",
    "tests",
    "shift",
    "normalised",
    "lengths",
    "subgoals",
    "success",
    "reach",
    "impossible",
    "graphs",
]
"""Figures that an experiment can ask for beyond the usual ones."""


def spelled_out(settings: dict[str, Any]) -> str:
    return ", ".join(f"{path}={value}" for path, value in settings.items())


class Entry(Struct, frozen=True, kw_only=True):
    """One run's place in an experiment. A run may have a place in several."""

    env: str
    method: str
    varied: dict[str, Any] = {}
    """The settings that tell it from the same method's other entries."""
    folder: Annotated[str, Meta(pattern=r"^[\w+-]+/[\w+-]+$")]

    @property
    def label(self) -> str:
        return f"{self.method} ({spelled_out(self.varied)})" if self.varied else self.method


class Experiment(Struct, frozen=True, kw_only=True):
    """Entries that are meant to be compared."""

    name: str
    description: str = ""
    figures: tuple[Figure, ...] = ()
    entries: tuple[Entry, ...]


class Trial(Struct, frozen=True, kw_only=True):
    """One candidate of a study's tuning stage."""

    env: str
    method: str
    settings: dict[str, Any]
    score: float | None
    """None if its run failed."""
    chosen: bool


class Manifest(Struct, frozen=True, kw_only=True):
    """What `comparison.json` holds."""

    format: int = FORMAT
    title: str
    description: str = ""
    scale: str | None = None
    """None unless it is a study."""
    experiments: tuple[Experiment, ...]
    tuning: tuple[Trial, ...] = ()


class Comparison(Mapping[tuple[str, str], Run]):
    """Runs by environment and method: `runs["Taxi-v4", "dqn"]` or `runs["Taxi-v4"]["dqn"]`.

    Where a study gives one label to different runs, the first experiment's is the one here;
    `run` reaches every entry.
    """

    def __init__(self, manifest: Manifest, runs: dict[str, Run], path: Path | None) -> None:
        self.manifest, self.path = manifest, path
        self._by_folder = runs
        self._runs: dict[tuple[str, str], Run] = {}
        for experiment in manifest.experiments:
            for entry in experiment.entries:
                self._runs.setdefault((entry.env, entry.label), self.run(entry))

    @classmethod
    def of(cls, run: Run) -> "Comparison":
        """One run as a comparison."""
        entry = Entry(env=run.env, method=run.method, folder="run/run")
        experiment = Experiment(name="Results", entries=(entry,))
        manifest = Manifest(title=f"{run.method} on {run.env}", experiments=(experiment,))
        return cls(manifest, {entry.folder: run}, run.path)

    def run(self, entry: Entry) -> Run:
        return self._by_folder[entry.folder]

    @property
    def failures(self) -> list[str]:
        """What went wrong in each job that failed."""
        return [failure for run in self._by_folder.values() for failure in run.failures]

    def __getitem__(self, key: tuple[str, str] | str) -> Any:
        if key in self._runs:
            return self._runs[key]
        env, *label = (key,) if isinstance(key, str) else key
        if not any(name == env for name, _ in self._runs):
            env = RENAMED.get(env, env)
        methods = {method: run for (name, method), run in self._runs.items() if name == env}
        if not methods:
            raise KeyError(key)
        return methods[label[0]] if label else methods

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(self._runs)

    def __len__(self) -> int:
        return len(self._runs)

    def __repr__(self) -> str:
        return f"<Comparison of {len(self)} runs: {self.manifest.title}>"


def read_results(path: Path, agent: AbstractAgent | None = None) -> Run | Comparison:
    if (path / RECORD).exists():
        return read_run(path, agent)
    if not (path / MANIFEST).exists():
        raise InputError(f"{path} holds no results: it has neither {RECORD} nor {MANIFEST}.")
    manifest = read_json(path / MANIFEST, Manifest)
    folders = {entry.folder for experiment in manifest.experiments for entry in experiment.entries}
    return Comparison(
        manifest, {folder: read_run(path / folder, agent) for folder in folders}, path
    )
