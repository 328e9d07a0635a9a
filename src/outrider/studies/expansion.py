"""From a study file to its runs."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from outrider.agents.methods import build, check_paths, name_of
from outrider.core.errors import InputError
from outrider.envs.task import Task, open_task
from outrider.runs.comparison import Entry, Experiment
from outrider.runs.files import slug
from outrider.runs.record import DEFAULT_STEPS, Protocol
from outrider.studies.layers import (
    check_size,
    check_tables,
    dotted,
    every_layer,
    flattened,
    points,
)
from outrider.studies.planning import Configuration
from outrider.studies.seeds import seed_numbers
from outrider.studies.study_file import ExperimentLayer, Layer, Settings, StudyFile

MAX_SEED_RUNS = 200_000

Chosen = dict[tuple[str, str], Settings]
"""The tuning stage's settings, by environment and method."""


class Expansion(NamedTuple):
    experiments: tuple[Experiment, ...]
    configurations: dict[str, Configuration]
    """By folder. Experiments that ask for the same run share it."""


class _Arm(NamedTuple):
    """One method on one environment, with the layers that apply to it flattened."""

    env: str
    method: str
    layer: Layer
    points: list[Settings]


@contextlib.contextmanager
def located(place: object) -> Iterator[None]:
    """Say where in the study an error arose."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error.__cause__


class Expander:
    def __init__(self, study: StudyFile, scale: str) -> None:
        self._study, self._scale = study, scale
        self._tasks: dict[str, Task] = {}
        self._held: set[tuple[str, str]] = set()
        self._experiments = study.experiments or [ExperimentLayer(name="Results")]
        names = [experiment.name for experiment in self._experiments]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"Two experiments are named {repeated[0]!r}.")
        roots = [study, *self._experiments, *([study.tuning] if study.tuning else [])]
        layers = [layer for root in roots for layer in every_layer(root)]
        check_tables(layers)
        self._experiments = [experiment for experiment in self._experiments if experiment.only_if]
        if not self._experiments:
            raise InputError("Every experiment needs an input that was not given.")
        self._check_paths(study, [method for layer in layers for method in layer.methods or ()])

    def reported(self, chosen: Chosen, earlier: tuple[Experiment, ...] = ()) -> Expansion:
        """Every experiment's runs, with tuning's choices, in the folders they had `earlier`."""
        self._held = {(old.name, entry.folder) for old in earlier for entry in old.entries}
        arms = {}
        for experiment in self._experiments:
            with located(f"experiment {experiment.name!r}"):
                arms[experiment.name] = self._arms([self._study, experiment])
        self._check_size([arm for listed in arms.values() for arm in listed])
        experiments, configurations = {}, {}
        known = {old.name for old in earlier}
        for experiment in sorted(self._experiments, key=lambda new: new.name not in known):
            with located(f"experiment {experiment.name!r}"):
                own = self._settings_of(experiment, arms[experiment.name], chosen)
                entries = self._entries(experiment.name, arms[experiment.name], own, configurations)
            described = {"description": experiment.description, "figures": experiment.figures}
            experiments[experiment.name] = Experiment(
                name=experiment.name, entries=entries, **described
            )
        return Expansion(tuple(experiments[name] for name in arms), configurations)

    def tuning(self) -> Expansion | None:
        """The candidates' runs, on seeds of their own."""
        tuning = self._study.tuning
        base = msgspec.structs.replace(self._study, grid={}, variants=[])
        if tuning is None or flattened([base, tuning], self._scale).tune is False:
            return None
        with located("tuning"):
            arms = []
            for arm in self._arms([base, tuning]):
                seeds = tuple(
                    tuning.first_seed + seed for seed in seed_numbers(arm.layer.seeds or 1)
                )
                if arm.layer.tune is not False:
                    arms.append(arm._replace(layer=msgspec.structs.replace(arm.layer, seeds=seeds)))
            self._check_size(arms)
            _check_fair(arms)
            configurations = {}
            entries = self._entries("Tuning", arms, [{}] * len(arms), configurations)
        return Expansion((Experiment(name="Tuning", entries=entries),), configurations)

    def _check_paths(self, root: Layer, methods: list[str]) -> None:
        """Every setting must belong to some method; one in a method's table, to that method."""
        agents = [build(method) for method in dict.fromkeys(methods)]
        for layer in every_layer(root):
            for table in (layer.settings, layer.grid, *layer.variants):
                check_paths(dotted(table), agents)
            for method, inner in layer.method.items():
                self._check_paths(inner, [method])

    def _arms(self, layers: list[Layer]) -> list[_Arm]:
        arms, envs = [], flattened(layers, self._scale).envs
        for env in dict.fromkeys(envs or ()):
            for method in dict.fromkeys(flattened(layers, self._scale, env).methods or ()):
                layer = flattened(layers, self._scale, env, method)
                arms.append(_Arm(env, method, layer, points(layer, set(build(method).settings()))))
                check_size(sum(len(arm.points) for arm in arms))
        if not arms:
            raise InputError(f"The key {'methods' if envs else 'envs'} is missing.")
        own = [method for layer in every_layer(layers[-1]) for method in layer.methods or ()]
        self._check_paths(layers[-1], [arm.method for arm in arms] + own)
        return arms

    @staticmethod
    def _check_size(arms: list[_Arm]) -> None:
        check_size(sum(len(arm.points) for arm in arms))
        total = sum(len(arm.points) * len(seed_numbers(arm.layer.seeds or 1)) for arm in arms)
        if total > MAX_SEED_RUNS:
            raise InputError(
                f"The study has {total:,} seeds in all; the limit is {MAX_SEED_RUNS:,}."
            )

    def _settings_of(self, experiment: Layer, arms: list[_Arm], chosen: Chosen) -> list[Settings]:
        """What each arm takes from tuning, which yields to the experiment's own settings."""
        return [
            chosen.get((self._task(arm).record.name, name_of(arm.method)), {})
            | flattened([experiment], self._scale, arm.env, arm.method).settings
            if arm.layer.tune is not False
            else {}
            for arm in arms
        ]

    def _entries(
        self,
        experiment: str,
        arms: list[_Arm],
        tuned: list[Settings],
        configurations: dict[str, Configuration],
    ) -> tuple[Entry, ...]:
        entries = []
        for arm, settings in zip(arms, tuned, strict=True):
            for point in arm.points:
                configuration = self._configuration(arm, settings | point)
                folder = _place(configuration, experiment, self._held, configurations)
                env, method = configuration.task.record.name, configuration.method
                entries.append(Entry(env=env, method=method, varied=point, folder=folder))
        return tuple(entries)

    def _configuration(self, arm: _Arm, settings: Settings) -> Configuration:
        layer, task = arm.layer, self._task(arm)
        if budget := layer.measure.keys() & {"steps", "episodes"}:
            raise InputError(f"Write {budget.pop()} outside measure.")
        configuration = Configuration.of(
            task._replace(parallel=layer.parallel or 0),
            name_of(arm.method),
            arm.method,
            layer.settings | settings,
            Protocol.of(steps=layer.steps, episodes=layer.episodes, **layer.measure),
            seed_numbers(layer.seeds or 1),
            layer.block_size,
        )
        configuration.check()
        return configuration

    def _task(self, arm: _Arm) -> Task:
        key = repr((arm.env, arm.layer.id, arm.layer.env_kwargs))
        if key not in self._tasks:
            task = open_task(arm.layer.id or arm.env, arm.layer.env_kwargs)
            self._tasks[key] = task.named(arm.env) if arm.layer.id else task
        return self._tasks[key]


def _place(
    new: Configuration,
    experiment: str,
    held: set[tuple[str, str]],
    configurations: dict[str, Configuration],
) -> str:
    """Add a run under a folder named for what it is, so an edited study keeps what it still has.

    Experiments share a run, with all of their seeds, unless their budgets differ.
    """
    record = new.flat().record()  # the names of stored folders were made without images
    terms = msgspec.to_builtins(record.identity())
    del terms["layout of spaces"]["images"]
    identity = msgspec.json.encode(terms, order="sorted").decode()
    folder = f"{slug(record.task.name)}/{slug(record.method, identity)}"
    own = f"{slug(record.task.name)}/{slug(record.method, identity + experiment)}"
    other = configurations.get(folder, new)
    alike = other is new or (
        other.protocol == new.protocol and other.record().settings == new.record().settings
    )
    if (experiment, own) in held or not alike:
        folder = own
    earlier = configurations.get(folder, new)
    configurations[folder] = earlier._replace(seeds=tuple(dict.fromkeys(earlier.seeds + new.seeds)))
    return folder


def _check_fair(arms: list[_Arm]) -> None:
    """Refuse a tuning stage that spends more on one method than on another."""
    budgets: dict[str, tuple[str, str]] = {}
    for env, method, layer, candidates in arms:
        length = (
            f"{layer.episodes} episodes"
            if layer.episodes
            else f"{layer.steps or DEFAULT_STEPS} steps"
        )
        seeds = len(seed_numbers(layer.seeds or 1))
        budget = f"{len(candidates)} candidates, {seeds} seeds and {length}"
        first, theirs = budgets.setdefault(env, (method, budget))
        if budget != theirs:
            raise InputError(
                f"On {env}, {first} has {theirs}, but {method} has {budget}. Give them the same, "
                "or leave a method out with tune = false."
            )
