"""A policy as an ONNX model, from the environment's observation to its action."""

from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import onnx
from google.protobuf.message import DecodeError
from jaxtyping import Array

from outrider.core.errors import InputError
from outrider.core.learner import AbstractLearner
from outrider.core.spaces import Spaces
from outrider.envs.codec import Codec
from outrider.integrations.onnx.graph import Graph, Operand, Tensor, carrier
from outrider.integrations.onnx.inputs import Leaf, observation
from outrider.integrations.onnx.translation import translate

OUTPUTS = ["action", "scores"]


class Actor(NamedTuple):
    """All that a greedy action depends on."""

    learner: AbstractLearner
    weights: Any
    spaces: Spaces
    codec: Codec
    leaves: list[Leaf]

    def __call__(self, *arrays: Array) -> tuple[Array, Array]:
        """The action and the scores for one observation's leaves."""
        vector = self.codec.encode(observation(self.leaves, arrays), xp=jnp)
        scores = self.learner.scores(self.weights, vector.astype(jnp.float32)[None])
        return self.codec.decode(self.learner.greedy(self.weights, scores)[0], xp=jnp), scores[0]


def policy_model(actor: Actor, metadata: dict[str, str]) -> bytes:
    graph, names = Graph(), [leaf.name for leaf in actor.leaves]
    if len(set(names)) < len(names):
        raise InputError(f"Two of the observation's keys give one input name: {', '.join(names)}.")
    action, scores = translate(graph, actor, [_received(graph, leaf) for leaf in actor.leaves])
    chosen = _in_action_space(graph, graph.batched(action), actor.codec)
    graph.output(OUTPUTS[0], chosen, action.shape, np.dtype(actor.codec.action_type))
    graph.output(OUTPUTS[1], graph.batched(scores), scores.shape, scores.dtype)
    model = graph.model("policy")
    model.producer_name = "outrider"
    onnx.helper.set_model_props(model, metadata)
    onnx.checker.check_model(model, full_check=True)
    return model.SerializeToString()


def holds_model(path: Path) -> bool:
    try:
        return path.is_file() and bool(onnx.load_model_from_string(path.read_bytes()).graph.output)
    except (OSError, DecodeError):
        return False


def _received(graph: Graph, leaf: Leaf) -> Tensor:
    """An input in the type that JAX would give it, which has at most 32 bits."""
    graph.input(leaf.name, leaf.shape, leaf.dtype)
    dtype = np.dtype(jax.dtypes.canonicalize_dtype(leaf.dtype))
    dtype = np.dtype(np.float32) if dtype.kind == "f" else dtype
    return Tensor(graph.cast(leaf.name, carrier(dtype)), leaf.shape, dtype)


def _in_action_space(graph: Graph, action: Operand, codec: Codec) -> Operand:
    action = graph.cast(action, codec.action_type)
    if codec.action_type != "float64":
        return action
    # The graph works in float32, whose nearest number to a bound may lie beyond it.
    low, high = np.transpose(codec.action_bounds).reshape(2, *codec.action_shape)
    return graph("Min", graph("Max", action, low), high)
