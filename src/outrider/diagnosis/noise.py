"""What is noise: entries of the observation, or the reward."""

import time

import jax
import numpy as np
from jaxtyping import Array

from outrider.diagnosis.play import MIN_STEPS, Step
from outrider.planning.entries import Sample
from outrider.planning.survey import BECOMES_NOISE
from outrider.training.compiler import bind

SAMPLE = 512
STANDARD_ERRORS = 5
MAX_ACTIONS = 8


def noisy_entries(steps: Step, categories: np.ndarray, deadline: float) -> np.ndarray:
    """For each kept entry, whether it passes scout's test for noise and is tied to nothing else."""
    noise = np.zeros(len(categories), bool)
    if len(steps.reward) < MIN_STEPS:
        return noise
    suspects = np.flatnonzero((np.ptp(steps.next_obs, axis=0) > 0) & ~_tied(steps))
    rows = np.random.default_rng(0).permutation(len(steps.reward))[:SAMPLE]
    # Scout compares steps of one action, and too many actions would leave it few such pairs.
    rows = rows if steps.choice.max() < MAX_ACTIONS else np.argsort(steps.choice)[:SAMPLE]
    sample = jax.device_put((np.ones(len(rows), bool), steps.choice[rows], steps.reward[rows]))
    judge = bind(_unexplained, None, hot=False)
    for entry in suspects:
        if time.monotonic() >= deadline:
            break
        values = steps.obs[rows, entry], steps.next_obs[rows, entry]
        noise[entry] = float(judge(Sample(*sample), *values, categories[entry])) > BECOMES_NOISE
    return noise


def has_noisy_reward(steps: Step) -> bool:
    """Whether rewards follow neither time, the action, any entry nor any entry's change.

    Steps are sorted by each of those in turn. If it matters, neighbours have like rewards, whatever
    the shape of the dependence (after Chatterjee, 2021).
    """
    reward = _ranked(steps.reward[:, None])[:, 0]

    def follows(*keys: np.ndarray) -> bool:
        ordered = reward[np.lexsort(keys)]
        return bool(abs(ordered[1:] @ ordered[:-1]) > STANDARD_ERRORS)

    if follows(np.arange(len(reward))) or follows(steps.choice):
        return False
    causes = np.c_[steps.obs, steps.next_obs, steps.next_obs - steps.obs, steps.age]
    # A faint slope shows in a correlation long before it shows between neighbours.
    sloped = np.abs(reward @ _ranked(causes)).max() > STANDARD_ERRORS
    return not (sloped or any(follows(x) or follows(x, steps.choice) for x in causes.T))


def _unexplained(_: None, sample: Sample, now: Array, then: Array, category: Array) -> Array:
    return sample.unexplained(now, then, category | sample.is_discrete(now, then))


def _tied(steps: Step) -> np.ndarray:
    """Whether each entry is correlated with the reward, with what follows it or with what led
    to it. Scout's test sees one entry at a time, and would miss a wind that moves another."""
    now, then = _ranked(steps.obs), _ranked(steps.next_obs)
    change, reward = _ranked(steps.next_obs - steps.obs), _ranked(steps.reward[:, None])
    effects = now.T @ change
    np.fill_diagonal(effects, 0)  # noise falls back from its own extremes
    follows = now.T @ then
    # A cue may say which action pays, and nothing of the reward over all actions.
    picks = [steps.choice == x for x in np.unique(steps.choice)[:MAX_ACTIONS]]
    cues = [_ranked(steps.obs[x]).T @ _ranked(steps.reward[x, None]) for x in picks]
    scores = np.hstack([effects, follows, follows.T, now.T @ reward, then.T @ reward, *cues])
    return np.abs(scores).max(1) > STANDARD_ERRORS


def _ranked(columns: np.ndarray) -> np.ndarray:
    """Ranks, scaled so that the product of two columns is their correlation in standard errors."""
    ranks = np.empty(columns.shape)
    for entry, column in enumerate(columns.T):
        _, place, counts = np.unique(column, return_inverse=True, return_counts=True)
        ranks[:, entry] = (np.cumsum(counts) - counts / 2)[place] - len(column) / 2
    return ranks / np.maximum(ranks.std(0), 1e-9) / len(ranks) ** 0.25
