"""What a reader must know beside the numbers: failures, caveats, settings and versions."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict

from outrider.analysis.metrics import by_seed, column
from outrider.analysis.rankings import FEATURED, MAX_DRAWN, crowded
from outrider.analysis.results import Result
from outrider.analysis.wording import number
from outrider.runs.record import Block
from outrider.runs.run import Run
from outrider.training.loop import COVERAGE_CAPACITY

FEW_SEEDS = 5


class Problem(NamedTuple):
    job: str
    message: str


def problems(results: list[Result]) -> list[Problem]:
    """Each job that failed or has not spent its budget."""
    return [
        Problem(f"{run_name(result)}, {block.label}", _state(block, result))
        for result in results
        for block in result.run.record.blocks
        if block.error or block.budget < result.run.record.protocol.budget
    ]


def run_name(result: Result) -> str:
    return f"{result.entry.label} on {result.entry.env}"


def conditions(results: list[Result]) -> str:
    """The budget, test and threshold of runs on one environment."""
    records = [result.run.record for result in results]
    protocols = [record.protocol for record in records]
    budgets = dict.fromkeys(f"{protocol.budget:,} {protocol.unit}" for protocol in protocols)
    tests = dict.fromkeys(f"{p.test_episodes:,}" for p in protocols if p.evaluations)
    threshold = records[0].task.threshold
    facts = [
        f"Each seed trains for {' or '.join(budgets)}.",
        f"The final test has {' or '.join(tests)} episodes." if tests else "Nothing is evaluated.",
        "The task has no threshold." if threshold is None else f"The threshold is {threshold:g}.",
    ]
    if tests and records[0].task.spaces.goal:
        facts.append(
            "On this goal task the score is the final test's success rate. Success in training "
            "says little, since a method may leave the goal to explore."
        )
    return " ".join(facts)


def experiment_caveats(results: list[Result]) -> list[str]:
    counts = {len(result.run.seeds) for result in results}
    notes = ["A run with one seed has no interval."] * (1 in counts)
    if few := [count for count in counts if 1 < count <= FEW_SEEDS]:
        notes.append(f"Intervals over as few as {min(few)} seeds are unreliable: often too narrow.")
    if crowded(results):
        notes.append(
            f"Of more than {MAX_DRAWN} entries, a figure draws {FEATURED}: the first, each "
            "method's best and the best of the rest. The tables have them all."
        )
    return notes


def caveats(run: Run, label: str) -> list[str]:
    """What could make one run's numbers mislead."""
    notes = _full_graphs(run, label)
    if earlier := [budget for block in run.record.blocks for budget in block.earlier_budgets]:
        notes.append(
            f"{label} began under a budget of {min(earlier):,} {run.record.protocol.unit}. Its "
            "schedules followed that one first, so it differs from a run given this budget at once."
        )
    terminated, success = (column(run.episodes, name) > 0 for name in ("terminated", "success"))
    if run.record.task.threshold is None and terminated.any() and not success.any():
        notes.append(
            f"Episodes of {label} terminate, but none counts as a success. That takes "
            'info["success"], or else a positive reward on the last step.'
        )
    return notes


def _full_graphs(run: Run, label: str) -> list[str]:
    """Where a graph ran out of room."""
    notes = []
    for name in (name for name in run.episodes.columns if name.endswith(".overflow")):
        if (visits := np.fmax.reduce(column(run.episodes, name), initial=0)) > 0:
            notes.append(
                f"In {label}, up to {number(visits)} visits a seed found no room in the graph that "
                f"{name.removesuffix('.overflow')} keeps, and earned no bonus."
            )
    if any(len(nodes) >= COVERAGE_CAPACITY for nodes in by_seed(run, "nodes", "node")):
        notes.append(
            f"The coverage of {label} is a lower bound: only {COVERAGE_CAPACITY:,} cells a seed "
            "are recorded."
        )
    return notes


def settings(result: Result) -> dict[str, object]:
    """All that defines a run."""
    record = result.run.record
    protocol = {name: x for name, x in asdict(record.protocol).items() if x not in (None, ())}
    task = {"compiled": record.task.compiled, "env_kwargs": record.task.kwargs}
    parts = {"parts": "+".join(record.parts), "seeds": [list(b.seeds) for b in record.blocks]}
    return parts | task | protocol | record.settings


def versions(results: list[Result]) -> dict[str, str]:
    """Every version of each package that some job ran on."""
    seen: dict[str, set[str]] = {}
    for block in (block for result in results for block in result.run.record.blocks):
        for name, version in block.versions.items():
            seen.setdefault(name, set()).add(version)
    return {name: ", ".join(sorted(found)) for name, found in seen.items()}


def _state(block: Block, result: Result) -> str:
    unit = result.run.record.protocol.unit
    held = f"Its results here are from {block.budget:,} {unit}." if block.budget else ""
    return f"{block.error or 'Not finished.'} {held}".rstrip()
