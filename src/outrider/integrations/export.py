"""Writing a trained policy as an ONNX file."""

import importlib.metadata
from pathlib import Path
from typing import Any

import jax

from outrider.agents.goals.base import AbstractGoalLearner
from outrider.core.agent import AbstractAgent
from outrider.core.errors import InputError
from outrider.learners import Uniform
from outrider.runs.best import best_evaluation
from outrider.runs.comparison import Comparison
from outrider.runs.files import write_atomically
from outrider.runs.run import Run
from outrider.studies.extras import require
from outrider.training.stopping import has_stop_rule

SUFFIX = ".onnx"


def export_policy(comparison: Comparison, path: Path | None, seed: int | None, best: bool) -> Path:
    """Write one seed's greedy policy, once onnxruntime has been seen to agree with it."""
    for module in ("onnx", "onnxruntime"):
        require(module, "onnx")
    from outrider.integrations.onnx.agreement import check_agreement
    from outrider.integrations.onnx.inputs import input_leaves
    from outrider.integrations.onnx.model import Actor, policy_model

    run = _only_run(comparison)
    seed = run.seeds[0] if seed is None else seed
    agent = run.acting_agent()
    weights = _reactive_weights(run, agent, seed, best)
    path = _destination(run, path, f"policy-seed{seed}{'-best' * best}{SUFFIX}")
    task = run.record.task
    actor = Actor(agent.exploiter, weights, task.spaces, task.codec, input_leaves(run))
    # A GPU would otherwise round its products more coarsely than the check allows.
    with jax.default_matmul_precision("highest"):
        content = policy_model(actor, _metadata(run, seed, best))
        check_agreement(content, actor)
    try:
        write_atomically(path, content)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error}") from None
    return path


def _only_run(comparison: Comparison) -> Run:
    entries = {x.folder: x for part in comparison.manifest.experiments for x in part.entries}
    first, root = next(iter(entries.values())), comparison.path
    if len(entries) > 1:
        ways = [root / x for x in entries] if root else [f"results{list(x)}" for x in comparison]
        raise InputError(
            f"An export is of one run, and these results hold {len(entries)}. Pick one:"
            + "".join(f"\n  {way}" for way in ways)
        )
    if not comparison.run(first).seeds:
        raise InputError("No seed has finished training, so there is nothing to export.")
    return comparison.run(first)


def _reactive_weights(run: Run, agent: AbstractAgent, seed: int, best: bool) -> Any:
    """The weights, if the policy is a function of the observation alone."""
    learner, method = agent.exploiter, run.method
    if isinstance(learner, Uniform):
        raise InputError(
            "random draws its actions and learns nothing, so it has no policy to export."
        )
    if isinstance(learner, AbstractGoalLearner):
        raise InputError(
            f"{method} cannot be exported: it plans waypoints and remembers them within an "
            "episode, and the file maps one observation to one action. run.policy() plays it in "
            "Python; td3 learns goal tasks without a planner, and exports."
        )
    (weights,) = jax.device_put(run.seed_weights(agent, [seed], best))
    if jax.tree.leaves(learner.first_memory(weights, 1)):
        raise InputError(
            f"{method} cannot be exported: it remembers within an episode, and the file maps one "
            "observation to one action. run.policy() plays it in Python."
        )
    return weights


def _destination(run: Run, path: Path | None, usual: str) -> Path:
    from outrider.integrations.onnx.model import holds_model

    if path is None:
        if run.path is None:
            raise InputError(f'This run has no folder, so the file needs a name: out="{usual}".')
        path = run.path / usual
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as {path / usual}.")
    # No file of a run has this suffix, so none can be replaced, now or when training goes on.
    if path.suffix.lower() != SUFFIX:
        raise InputError(f"An exported policy's name must end in {SUFFIX}: {path.name}.")
    if path.exists() and not holds_model(path):
        raise InputError(f"{path} exists and is not an ONNX file. Choose another name.")
    return path


def _metadata(run: Run, seed: int, best: bool) -> dict[str, str]:
    return {
        "task": run.env,
        "method": run.method,
        "seed": str(seed),
        "step": str(_step(run, seed, best)),
        "policy": "best" if best else "last",
        "outrider": importlib.metadata.version("outrider"),
    }


def _step(run: Run, seed: int, best: bool) -> int:
    """How long the seed had trained when it had this policy."""
    rows = run.evaluations.query("seed == @seed and mode == 'greedy'")
    if not rows.empty:
        return int(rows["step"].iloc[best_evaluation(rows, run.record.task.spaces) if best else -1])
    protocol, ended = run.record.protocol, run.episodes.query("seed == @seed")["step"]
    if len(ended) and (protocol.episodes or has_stop_rule(protocol)):
        return int(max(ended))
    return next(block.budget for block in run.record.blocks if seed in block.seeds)
