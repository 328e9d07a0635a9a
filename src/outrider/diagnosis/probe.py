"""The plays that a diagnosis makes, and the findings that it draws from them."""

import contextlib
import time
from typing import Any

import numpy as np

from outrider.core.values import Natural, Positive, checked
from outrider.diagnosis import scouting
from outrider.diagnosis.advice import next_step
from outrider.diagnosis.entries import declared_bounds, entry_findings
from outrider.diagnosis.findings import Diagnosis, Finding
from outrider.diagnosis.noise import noisy_entries
from outrider.diagnosis.play import MAX_KEPT, Play, at_random, play
from outrider.diagnosis.reach import coverage_finding, limit_finding
from outrider.diagnosis.reward import Routine, noise_finding, reward_finding, scouted_finding
from outrider.envs.record import TaskRecord
from outrider.envs.task import Env, open_task

STEPS = 20_000
PLAYING = 0.85
"""The share of the time in which to play; the rest is for working out the findings."""
SCOUTING_SECONDS = 12.0
"""Compiling scout cannot be interrupted, so it starts only with this much time left."""


def diagnosis_of(env: Env, env_kwargs: dict[str, Any], seconds: float, seed: int) -> Diagnosis:
    """Play at random, and where that is never paid, with scout's explorer too."""
    seconds, seed = checked("seconds", seconds, Positive), checked("seed", seed, Natural)
    start = time.monotonic()
    deadline = start + PLAYING * seconds
    task = open_task(env, env_kwargs, compiled=False)
    record = task.record
    with contextlib.closing(task.make()) as instance:
        bounds = declared_bounds(instance.observation_space, record)
    random = play(task, at_random(record, seed), seed, STEPS, deadline)
    routine = Routine.of(random, continuous=record.spaces.controls > 0)
    plays, reward = [random], reward_finding(random, routine, record)
    findings, bins = [reward], _bins(record)[random.kept]
    noise = noisy_entries(random.steps, categories=bins == 0, deadline=start + seconds)
    if reward.verdict == "never" and _can_scout(record, deadline):
        scout = scouting.Scouting(record.spaces, seed)
        plays.append(play(task, scout, seed, scouting.STEPS, deadline, routine.pays))
        findings.append(scouted_finding(plays[1], routine))
    if routine.kind == "noisy":
        findings.append(noise_finding(routine))
    findings += [
        coverage_finding(random, ~noise, bins, starved=reward.verdict == "never"),
        *entry_findings(plays, random.kept[noise], bounds, record),
        limit_finding(plays, ~noise, _paid_at(plays, routine, reward), routine.horizon),
    ]
    verdicts = {finding.verdict for finding in findings}
    advice = next_step(env, env_kwargs, record, verdicts, random.time_limit)
    return Diagnosis(record.name, random.size, random.episodes, tuple(findings), *advice)


def _can_scout(record: TaskRecord, deadline: float) -> bool:
    return record.spaces.width <= MAX_KEPT and deadline - time.monotonic() >= SCOUTING_SECONDS


def _bins(record: TaskRecord) -> np.ndarray:
    """For each entry; a category has none."""
    return np.array([x.bins for x in record.spaces.reals] + [0] * len(record.spaces.categories))


def _paid_at(plays: list[Play], routine: Routine, reward: Finding) -> int | None:
    if reward.verdict in ("dense", "survival"):
        return 1
    ages = np.concatenate([x.steps.age[routine.pays(x.steps)] for x in plays])
    return min(ages.tolist(), default=None)
