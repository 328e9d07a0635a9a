"""Results built in memory, small enough to work out by hand."""

import numpy as np
import pandas as pd
from msgspec.structs import replace

from outrider.analysis.results import measure
from outrider.core.spaces import Real, Spaces
from outrider.envs.codec import Codec
from outrider.envs.record import TaskRecord
from outrider.runs.comparison import Comparison, Entry, Experiment, Manifest
from outrider.runs.record import Block, Protocol, RunRecord
from outrider.runs.run import Run

LENGTH = 10
SQUARE = Spaces(2, (Real("position", 0.0, 10.0), Real("velocity", 0.0, 10.0)))


def make_run(
    returns,
    *,
    method="dqn",
    env="Task",
    threshold=1.0,
    cells=4,
    grid=100,
    spaces=SQUARE,
    evaluations=True,
    blocks=None,
    **columns,
):
    """A run from each seed's episode returns.

    An episode takes 10 steps and half a second, and succeeds if its return is positive. Greedy
    returns are 0, then the last training return. `cells` is a count, or a seed's cell numbers.
    """
    seeds = tuple(range(len(returns)))
    frames = {}
    for seed, own in zip(seeds, returns, strict=True):
        tables = _episodes(np.array(own, float), columns) | _graph(cells)
        tables |= _greedy(own[-1] if len(own) else 0.0) if evaluations else {}
        for name, rows in tables.items():
            frames.setdefault(name, []).append(pd.DataFrame({"seed": seed, **rows}))
    finished = Block(
        seeds=seeds, budget=1000, training_seconds=12.0, compile_seconds=3.0, versions={"jax": "9"}
    )
    codec = Codec(((),), (), spaces.width, (0,), (2,), ())
    record = RunRecord(
        method=method,
        parts=("dqn",),
        custom={},
        bonuses=(),
        settings={"learner.gamma": 0.99},
        protocol=Protocol(steps=1000, evaluations=2 * evaluations),
        task=TaskRecord(env, env, {}, True, "", True, spaces, codec, "terminated", 10, threshold),
        cells=grid,
        blocks=blocks or (finished,),
    )
    tables = {name: pd.concat(parts, ignore_index=True) for name, parts in frames.items()}
    return Run(record, tables=tables)


def scoring(scores, **options):
    """A run whose seeds end with these scores."""
    return make_run([[0.0, score] for score in scores], **options)


def with_states(run):
    """Add a trace, and one snapshot, along the diagonal."""
    along = np.arange(5) + 0.5
    steps = {"x": along, "y": along, "reward": -1.0, "bonus": 0.25}
    values = {"episode": 1, "x": along, "y": along, "width": 1.0, "height": 1.0, "value": -along}
    for name, rows in {"trace": steps, "paths": {"episode": 1} | steps, "values": values}.items():
        run.tables[name] = pd.concat(pd.DataFrame({"seed": seed} | rows) for seed in run.seeds)
    return run


def with_sampled(run, returns):
    """Follow each greedy evaluation with a sampled one. Every seed has these two returns."""
    greedy = run.evaluations
    sampled = greedy.assign(mode="sampled", **{"return": np.tile(returns, len(run.seeds))})
    run.tables["evaluations"] = pd.concat([greedy, sampled]).sort_index(kind="stable")
    run.record = replace(run.record, protocol=replace(run.record.protocol, sampled=True))
    return run


def with_optimum(run, optimum):
    run.record = replace(run.record, task=replace(run.record.task, optimum=optimum))
    return run


def in_episodes(run, length=LENGTH):
    """Make the budget 100 episodes, which by the evaluations' clock take `length` steps each."""
    run.evaluations["step"] = length * run.evaluations["episode"]
    run.record = replace(
        run.record, protocol=replace(run.record.protocol, steps=None, episodes=100)
    )
    return run


def comparison(*runs, varied=None, figures=(), names=("Results",), path=None, **manifest):
    """The runs as one experiment under each of `names`."""
    entries = tuple(
        Entry(env=run.env, method=run.method, varied=varied[i] if varied else {}, folder=f"a/{i}")
        for i, run in enumerate(runs)
    )
    experiments = tuple(Experiment(name=n, figures=figures, entries=entries) for n in names)
    by_folder = {entry.folder: run for entry, run in zip(entries, runs, strict=True)}
    manifest = Manifest(experiments=experiments, **{"title": "Title"} | manifest)
    return Comparison(manifest, by_folder, path)


def results_of(*runs, **options):
    """The runs as one experiment's entries, measured."""
    return measure(comparison(*runs, **options))[0][1]


def _episodes(returns, columns):
    count = np.arange(len(returns)) + 1
    clocks = {"episode": count - 1, "step": LENGTH * count, "seconds": count / 2}
    outcome = {"return": returns, "length": LENGTH, "success": returns > 0, "bonus": 0.5}
    return {"episodes": clocks | outcome | {"novel": 1} | columns}


def _greedy(score):
    return {
        "evaluations": {
            "step": [500, 1000],
            "episode": [50, 100],
            "mode": "greedy",
            "return": [0.0, score],
        },
        "tests": {"episode": [0, 1], "start": [1.0, 2.0], "length": LENGTH, "success": score > 0},
    }


def _graph(cells):
    """A chain whose nodes have 50 visits each."""
    cell = np.arange(cells) if isinstance(cells, int) else np.array(cells)
    node = np.arange(len(cell))
    place = {"x": cell % 10 + 0.5, "y": cell // 10 % 10 + 0.5}
    return {
        "nodes": {"node": node, "cell": cell, **place, "visits": 50},
        "edges": {"source": node[:-1], "target": node[1:], "count": 3},
    }
