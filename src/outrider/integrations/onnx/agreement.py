"""The check that onnxruntime, given the file, acts as the policy does."""

from typing import Any

import equinox as eqx
import numpy as np
import onnxruntime
from jaxtyping import Array

from outrider.core.errors import InputError, OutriderError
from outrider.core.learner import AbstractLearner
from outrider.core.random import seed_key
from outrider.integrations.onnx.inputs import examples, observation
from outrider.integrations.onnx.model import OUTPUTS, Actor

MOST_EXAMPLES, FEWEST_EXAMPLES = 512, 16
MAX_ENTRIES = 2**19
TOLERANCE = 1e-4
NUDGE = 4e-6  # some tens of float32's last place


def open_session(content: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])


def check_agreement(content: bytes, actor: Actor) -> None:
    """Compare with what `run.policy` runs: the codec in NumPy, and the learner compiled."""
    count = min(max(MAX_ENTRIES // actor.spaces.width, FEWEST_EXAMPLES), MOST_EXAMPLES)
    batches = examples(actor.leaves, actor.spaces, actor.codec, count)
    feed = {leaf.name: batch for leaf, batch in zip(actor.leaves, batches, strict=True)}
    actions, scores = map(np.asarray, open_session(content).run(OUTPUTS, feed))
    observed = [observation(actor.leaves, arrays) for arrays in zip(*batches, strict=True)]
    vectors = np.array([actor.codec.encode(obs) for obs in observed], np.float32)
    answers = _reference(actor.learner, actor.weights, vectors, scores)
    expected, greedy, played, implied = map(np.asarray, answers)
    _check_greedy(actor, expected, greedy, played)
    # Scores near zero are differences of larger numbers, and carry those numbers' rounding.
    margin = TOLERANCE * (0.1 + np.abs(expected.max(-1)).mean())
    for row in np.flatnonzero(~_close(scores, expected, margin)):
        if not _at_edge(actor, vectors, scores, int(row), margin):
            raise _mismatch("scores", observed[row], scores[row], expected[row])
    # Rounding may reorder close scores, so an action must follow from the file's own.
    wanted = np.array([actor.codec.decode(action) for action in implied])
    slack = TOLERANCE * np.abs(actor.codec.action_bounds or [[0]]).max(-1)
    errors = np.abs(actions.astype(float) - wanted).reshape(count, -1)
    for row in np.flatnonzero(~(errors <= slack).all(-1)):
        raise _mismatch("action", observed[row], actions[row], wanted[row])


@eqx.filter_jit
def _reference(learner: AbstractLearner, weights: Any, obs: Any, others: Any) -> tuple[Array, ...]:
    """The scores, their greedy action, the action played, and the greedy action of `others`."""
    scores, memory = learner.scores(weights, obs), learner.first_memory(weights, len(obs))
    _, played = learner.exploit(weights, memory, obs, seed_key(0))
    return scores, learner.greedy(weights, scores), played, learner.greedy(weights, others)


def _check_greedy(actor: Actor, scores: np.ndarray, greedy: np.ndarray, played: np.ndarray) -> None:
    """A user's learner may override `exploit` alone, and the file would then act otherwise."""
    if not np.isfinite(scores.max(-1)).all():
        raise InputError("This policy's scores are not finite, so it has no greedy action.")
    clear = (scores == scores.max(-1, keepdims=True)).sum(-1) == 1
    if greedy.shape != played.shape or not np.allclose(
        greedy[clear], played[clear], atol=TOLERANCE
    ):
        raise InputError(
            f"{actor.learner.name} cannot be exported: its exploit does not take the action that "
            "its greedy method finds from its scores."
        )


def _close(scores: np.ndarray, expected: np.ndarray, margin: float) -> np.ndarray:
    return np.asarray(np.isclose(scores, expected, TOLERANCE, margin).all(-1))


def _at_edge(
    actor: Actor, vectors: np.ndarray, scores: np.ndarray, row: int, margin: float
) -> bool:
    """Whether the file's scores hold on one side of an edge between cells, and not on the other.

    The last bit of a product decides the side, and runtimes differ in that.
    """
    reals, nearby = actor.spaces.reals, np.repeat(vectors[row, None], len(vectors), 0)
    spans = [1 if x.low is None or x.high is None else x.high - x.low for x in reals]
    signs = np.random.default_rng(row).choice([-1, 1], (len(nearby), len(reals)))
    nearby[:, : len(reals)] += NUDGE * signs * (np.abs(nearby[:, : len(reals)]) + spans)
    around = np.asarray(_reference(actor.learner, actor.weights, nearby, scores)[0])
    matches = _close(scores[row], around, margin)
    return bool(matches.any() and not matches.all())


def _mismatch(output: str, obs: Any, found: np.ndarray, expected: np.ndarray) -> OutriderError:
    return OutriderError(
        f"onnxruntime {onnxruntime.__version__} disagrees with the policy, so no file was written. "
        f"For the observation {obs} it gives the {output} {found}, not {expected}."
    )
