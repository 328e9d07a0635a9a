"""What `train` and `compare` ask for, as configurations."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from outrider.agents.methods import Method, build, check_paths, name_of
from outrider.core.errors import InputError
from outrider.envs.task import Task, open_task
from outrider.runs.comparison import MANIFEST, Comparison, Entry, Experiment, Manifest
from outrider.runs.files import read_json, slug
from outrider.runs.folder import RECORD
from outrider.runs.record import Protocol, RunRecord
from outrider.studies.execution import Executor, claimed, earlier_manifest, with_report
from outrider.studies.planning import Configuration, as_stored


class Request(NamedTuple):
    """What all the runs of one call share."""

    protocol: Protocol
    seeds: tuple[int, ...]
    settings: dict[str, Any]
    env_kwargs: dict[str, Any]
    compiled: bool
    block_size: int | None
    parallel: int

    def configurations(self, envs: Any, methods: Any) -> dict[tuple[str, str], Configuration]:
        """Every method on every environment. A setting goes to the methods that have it."""
        tasks: dict[str, Task] = {}
        for name, env in _labelled(envs, "environment"):
            task = open_task(env, self.env_kwargs, self.compiled)
            name = _unused(name or task.record.name, tasks, "environments")
            tasks[name] = task.named(name)._replace(parallel=self.parallel)
        named: dict[str, Method] = {}
        for name, method in _labelled(methods, "method"):
            build(method)
            named[_unused(name or name_of(method), named, "methods")] = method
        check_paths(self.settings, map(build, named.values()))
        return {
            (env, name): Configuration.of(
                task,
                name,
                method,
                self.settings,
                self.protocol,
                self.seeds,
                self.block_size,
            )
            for env, task in tasks.items()
            for name, method in named.items()
        }


def _labelled(given: Any, kind: str) -> list[tuple[str | None, Any]]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [(None, given)]
    if isinstance(given, Mapping):
        labelled = [(str(name), thing) for name, thing in given.items()]
    else:
        labelled = [(None, thing) for thing in given]
    if not labelled:
        raise InputError(f"Give at least one {kind}.")
    return list(labelled)


def _unused(name: str, taken: Iterable[str], kind: str) -> str:
    # Some file systems ignore case, and these names become folders.
    if name.casefold() in map(str.casefold, taken):
        raise InputError(
            f"Two {kind} are called {name!r}. From Python, name them with a dictionary: "
            '{"first": ..., "second": ...}.'
        )
    return name


def compare(
    executor: Executor, wanted: dict[tuple[str, str], Configuration], out: Path | None
) -> Comparison:
    """Train the runs, beside those that an earlier comparison left in `out`."""
    entries = [
        Entry(env=env, method=name, folder=f"{slug(env)}/{slug(name)}") for env, name in wanted
    ]
    configurations = {entry.folder: wanted[entry.env, entry.method] for entry in entries}
    for configuration in configurations.values():
        configuration.check()
    with claimed(out, MANIFEST):
        earlier = earlier_manifest(out, Manifest(title="", experiments=()))
        kept = [entry for old in (earlier.experiments if earlier else ()) for entry in old.entries]
        if out:
            _check_comparable(out, kept, configurations)
            beside = {entry.env: out / entry.folder for entry in kept}
            for folder, new in configurations.items():
                configurations[folder] = as_stored(new, beside.get(new.task.record.name))
        entries = kept + [entry for entry in entries if entry not in kept]
        title = f"Comparison on {', '.join(dict.fromkeys(entry.env for entry in entries))}"
        experiment = Experiment(name="Results", entries=tuple(entries))
        manifest = Manifest(title=title, experiments=(experiment,))
        return with_report(executor.compare(manifest, configurations, out))


def _check_comparable(out: Path, kept: list[Entry], added: dict[str, Configuration]) -> None:
    """Refuse to set new runs beside earlier ones on another form of the task or another budget."""

    def terms(record: RunRecord) -> dict[str, object]:
        task, protocol = record.task, record.protocol
        budget = f"{protocol.budget:,} {protocol.unit}"
        return {"env_kwargs": task.kwargs, "environment's code": task.fingerprint, "budget": budget}

    wanted = {new.task.record.name: terms(new.record()) for new in added.values()}
    for entry in kept:
        if entry.env in wanted and entry.folder not in added:
            for name, old in terms(read_json(out / entry.folder / RECORD, RunRecord)).items():
                if old != wanted[entry.env][name]:
                    raise InputError(
                        f"{out} holds another run, {entry.method} on {entry.env}, whose {name} is "
                        f"{old}. Match it, list that method too, or choose another folder."
                    )
