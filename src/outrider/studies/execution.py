"""Carrying out a request: lock the folder, plan, train."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from outrider.core.errors import InputError, TrainingError
from outrider.runs import files, folder
from outrider.runs.comparison import MANIFEST, Comparison, Manifest
from outrider.runs.run import Run
from outrider.studies.planning import Configuration, Plan, plan
from outrider.studies.pools import Pool
from outrider.studies.scheduler import Scheduler


class Executor(NamedTuple):
    """How jobs run, as opposed to what they are."""

    pool: Pool
    progress: bool
    checkpoint_seconds: float
    tensorboard: bool

    def train(self, configuration: Configuration, out: Path | None) -> Run:
        configuration.check()
        with claimed(out, folder.RECORD):
            planned = plan(configuration, out)
            folder.write_record(planned.run)
            if failures := self._run([planned]):
                raise failures[0]
        return planned.run

    def compare(
        self, manifest: Manifest, configurations: dict[str, Configuration], out: Path | None
    ) -> Comparison:
        """Train the manifest's checked configurations, by folder. The caller holds `out`."""
        plans = {
            name: plan(configuration, out and out / name)
            for name, configuration in configurations.items()
        }
        if out:
            mark(out, manifest)
            for planned in plans.values():
                folder.write_record(planned.run)
            files.write_json(out / MANIFEST, manifest)
        self._run(list(plans.values()))
        runs = {name: planned.run for name, planned in plans.items()}
        for entry in (entry for experiment in manifest.experiments for entry in experiment.entries):
            if out and entry.folder not in runs:
                runs[entry.folder] = folder.read_run(out / entry.folder)
        return Comparison(manifest, runs, out)

    def _run(self, plans: list[Plan]) -> list[TrainingError]:
        if self.tensorboard:
            from outrider.studies.logs import catch_up

            for planned in plans:
                catch_up(planned.run)
        scheduler = Scheduler(plans, self.pool, self.checkpoint_seconds, self.tensorboard)
        scheduler.run(self.progress)
        return scheduler.failures


@contextlib.contextmanager
def claimed(out: Path | None, marker: str) -> Iterator[None]:
    """Hold a folder that is empty or has `marker`, and the comparison that it may be part of."""
    with contextlib.ExitStack() as locks:
        if out:
            files.check_free(out, marker)
            out.mkdir(parents=True, exist_ok=True)
            above = out.resolve().parent.parent
            if marker == folder.RECORD and (above / MANIFEST).exists():
                locks.enter_context(files.locked(above))
            locks.enter_context(files.locked(out))
        yield


def earlier_manifest(out: Path | None, wanted: Manifest) -> Manifest | None:
    """The manifest that `out` already has, if it belongs to the same comparison or study."""
    if out is None or not (out / MANIFEST).exists():
        return None
    stored = files.read_json(out / MANIFEST, Manifest)
    if stored.scale != wanted.scale or (wanted.scale and stored.title != wanted.title):
        held = (
            f"the study {stored.title!r} at {stored.scale} scale"
            if stored.scale
            else "a comparison"
        )
        raise InputError(f"{out} holds {held}. Choose another folder.")
    return stored


def mark(out: Path | None, manifest: Manifest) -> None:
    """Mark a new folder as ours. Its manifest lists no run until each has a record to read."""
    if out and not (out / MANIFEST).exists():
        files.write_json(out / MANIFEST, msgspec.structs.replace(manifest, experiments=()))


def with_report(comparison: Comparison) -> Comparison:
    if comparison.path:
        from outrider.analysis.report import write_report  # Matplotlib is slow to import

        write_report(comparison, comparison.path)
    return comparison
