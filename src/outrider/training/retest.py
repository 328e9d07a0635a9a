"""Evaluating a stored run again, in Gymnasium's own environment."""

import contextlib
from typing import Any

import jax
import numpy as np
import pandas as pd

from outrider.core.errors import InputError
from outrider.envs.task import Env, Task, open_task
from outrider.runs.arrays import Arrays
from outrider.runs.comparison import Comparison
from outrider.runs.run import Run
from outrider.training.evaluation import Evaluator

NOTHING_TRAINED = "No seed has finished training, so there is nothing to evaluate."


def retest(
    comparison: Comparison, episodes: int, env: Env | None, kwargs: dict[str, Any] | None
) -> pd.DataFrame:
    """One row for each greedy episode of each seed of each run."""
    if env is not None and len({name for name, _ in comparison}) > 1:
        raise InputError("These runs have several environments; evaluate one run's folder.")
    played = [
        pd.DataFrame({"env": name, "method": label} | _play(run, episodes, env, kwargs))
        for (name, label), run in comparison.items()
        if run.seeds
    ]
    if not played:
        raise InputError(NOTHING_TRAINED)
    return pd.concat(played, ignore_index=True)


def reopened(run: Run, env: Env | None, kwargs: dict[str, Any] | None) -> Task:
    """The run's task, or the one given in its place, without its compiled twin."""
    record = run.record.task
    # A stored "module:Id" would have a file choose what gets imported.
    if env is None and (record.id is None or ":" in record.id):
        raise InputError(
            f"{run.env} cannot be made from the run's files alone. Pass it back in, with "
            "--env module:Id or outrider.evaluate(run, env=...)."
        )
    if kwargs is None and not record.kwargs_stored:
        raise InputError(
            f"The run's files cannot hold its env_kwargs exactly ({', '.join(record.kwargs)}). "
            "Pass them back in, with --env-kwarg or outrider.evaluate(run, env_kwargs=...)."
        )
    task = open_task(env or record.id or "", record.kwargs if kwargs is None else kwargs, False)
    if task.record.codec != record.codec:
        raise InputError(f"{task.record.name} has other spaces than those that the run trained on.")
    return task


def longest_episodes(run: Run) -> np.ndarray:
    """The length of each seed's longest training episode."""
    longest = np.zeros(len(run.seeds), int)
    lanes = np.searchsorted(run.seeds, run.episodes["seed"])
    np.maximum.at(longest, lanes, run.episodes["length"].to_numpy(int))
    return longest


def _play(run: Run, episodes: int, env: Env | None, kwargs: dict[str, Any] | None) -> Arrays:
    task, agent = reopened(run, env, kwargs), run.acting_agent()
    weights = jax.tree.map(lambda *seeds: np.stack(seeds), *run.seed_weights(agent, run.seeds))
    counts, cutoff = np.full(len(run.seeds), episodes), run.record.protocol.evaluation_steps
    with contextlib.closing(Evaluator(task, agent.exploiter, run.seeds)) as evaluator:
        return evaluator(weights, counts, longest_episodes(run), cutoff)
