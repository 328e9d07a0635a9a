"""Running a study: its tuning stage, if it has one, and then its experiments."""

import itertools
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from outrider.analysis.intervals import interquartile_mean
from outrider.analysis.metrics import evaluation_return
from outrider.core.errors import InputError
from outrider.core.values import checked
from outrider.runs.comparison import MANIFEST, Comparison, Manifest, Trial
from outrider.runs.run import Run
from outrider.studies.execution import Executor, claimed, earlier_manifest, mark, with_report
from outrider.studies.expansion import Expander, Expansion, located
from outrider.studies.study_file import Scale, locate, read_study


def run_study(
    executor: Executor,
    source: str | PathLike[str],
    scale: str,
    out: Path | None,
    inputs: dict[str, Any],
) -> Comparison:
    checked("scale", scale, Scale)
    path = locate(source)
    with located(path):
        study = read_study(path, inputs)
        expander = Expander(study, scale)
        reported, tuning = expander.reported({}), expander.tuning()
        if tuning:
            _check_tuning(tuning, reported)
    title = study.title or path.stem
    manifest = Manifest(title=title, description=study.description, scale=scale, experiments=())
    with claimed(out, MANIFEST):
        earlier = earlier_manifest(out, manifest) or manifest
        trials = ()
        if tuning:
            mark(out, manifest)
            stage = msgspec.structs.replace(
                manifest, title=f"{title}: tuning", experiments=tuning.experiments
            )
            trials = _trials(
                executor.compare(stage, tuning.configurations, out and out / "_tuning")
            )
        chosen = {(trial.env, trial.method): trial.settings for trial in trials if trial.chosen}
        if chosen or earlier.experiments:
            reported = expander.reported(chosen, earlier.experiments)
        manifest = msgspec.structs.replace(
            manifest, experiments=reported.experiments, tuning=trials
        )
        return with_report(executor.compare(manifest, reported.configurations, out))


def _check_tuning(tuning: Expansion, reported: Expansion) -> None:
    tuned_on, reported_on = (
        {seed for configuration in runs.configurations.values() for seed in configuration.seeds}
        for runs in (tuning, reported)
    )
    if shared := tuned_on & reported_on:
        raise InputError(
            f"Seed {min(shared)} is both tuned on and reported. Raise tuning.first_seed."
        )
    if not all(candidate.protocol.evaluations for candidate in tuning.configurations.values()):
        raise InputError("Tuning scores evaluations, so its measure.evaluations cannot be 0.")


def _trials(results: Comparison) -> tuple[Trial, ...]:
    """Every candidate's score. The best for each environment and method is chosen."""
    trials = []
    (stage,) = results.manifest.experiments
    for (env, method), group in itertools.groupby(stage.entries, lambda e: (e.env, e.method)):
        entries = list(group)
        scores = [_score(results.run(entry)) for entry in entries]
        best = max((score for score in scores if score is not None), default=None)
        winner = None if best is None else scores.index(best)
        trials += [
            Trial(env=env, method=method, settings=entry.varied, score=score, chosen=i == winner)
            for i, (entry, score) in enumerate(zip(entries, scores, strict=True))
        ]
    return tuple(trials)


def _score(run: Run) -> float | None:
    """The mean greedy return over training, which rewards learning both soon and well.

    On a goal task it is the mean success."""
    if run.record.unfinished:
        return None
    measure = "success" if run.record.task.spaces.goal else "return"
    return float(interquartile_mean(evaluation_return(run, of=measure)).value)
