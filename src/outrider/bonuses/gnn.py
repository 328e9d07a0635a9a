"""A graph network that estimates frontier centrality."""

import itertools

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from outrider.core.layers import Linear, linear_layers, relu
from outrider.core.random import stream
from outrider.graph.graph import Graph, Nodes, at
from outrider.graph.sweeps import departures, node_table, sweep


def node_features(graph: Graph, nodes: Nodes) -> Float[Array, "*batch features"]:
    """Where the cell lies, its log novelty, 1 / degree and the share of actions tried."""
    tried = (at(graph.tries, nodes) > 0).mean(-1)
    history = jnp.stack([jnp.log(graph.novelty(nodes)), graph.isolation(nodes), tried], -1)
    return jnp.concatenate([graph.grid.features(at(graph.cells, nodes)), history], -1)


def _neighbours(graph: Graph, nodes: Nodes) -> tuple[Nodes, Float[Array, "*batch edges"]]:
    """Each node's successors under any action, with weights that sum to one, or to zero."""
    successors, counts = (x.reshape(*nodes.shape, -1) for x in departures(graph, nodes))
    return successors, counts / jnp.maximum(counts.sum(-1, keepdims=True), 1)


class GNN(eqx.Module):
    """A dense layer, message layers `relu(W1 h + W2 mean(h of successors) + b)` and a sigmoid."""

    encoder: Linear
    messages: list[Linear]
    """Each holds W1 above W2."""
    head: Linear

    def __init__(self, graph: Graph, widths: tuple[int, ...], key: PRNGKeyArray) -> None:
        (features,) = jax.eval_shape(node_features, graph, jnp.int32(0)).shape
        passing = [(2 * inputs, outputs) for inputs, outputs in itertools.pairwise(widths)]
        shapes = [(features, widths[0]), *passing, (widths[-1], 1)]
        self.encoder, *self.messages, self.head = linear_layers(shapes, key)

    def estimate(self, graph: Graph) -> Float[Array, " nodes"]:
        """The estimate for every node from all of its edges; one for nodes not yet in use."""
        hidden = sweep(
            graph,
            node_table(graph, len(self.encoder.bias)),
            lambda _, nodes: relu(self.encoder(node_features(graph, nodes))),
        )
        for layer in self.messages:

            def receive(_: Array, nodes: Nodes, h: Array = hidden, layer: Linear = layer) -> Array:
                successors, weights = _neighbours(graph, nodes)
                mean = jnp.einsum("ne,neh->nh", weights, at(h, successors))
                return _pass(layer, at(h, nodes), mean)

            hidden = sweep(graph, node_table(graph, len(layer.bias)), receive)
        return sweep(
            graph,
            node_table(graph, fill=1),
            lambda _, nodes: jax.nn.sigmoid(self.head(at(hidden, nodes))[:, 0]),
        )

    def sampled_log_estimate(
        self, graph: Graph, nodes: Nodes, fan_out: int, dropout: float, key: PRNGKeyArray
    ) -> Float[Array, " nodes"]:
        """The log estimate for training, from `fan_out` sampled successors of each node.

        As in GraphSAGE (Hamilton et al., 2017), this makes a step's cost independent of the graph.
        """
        has_edges = []
        for depth in range(len(self.messages)):
            nodes, any_edge = _sample_tree(graph, nodes, fan_out, stream(key, f"hop {depth}"))
            has_edges.append(any_edge)
        hidden = relu(self.encoder(node_features(graph, nodes)))
        for depth, layer in enumerate(self.messages):
            mean = hidden[..., 1:, :].mean(-2) * has_edges.pop()[..., None]
            hidden = _pass(layer, hidden[..., 0, :], mean)
            kept = jax.random.uniform(stream(key, f"dropout {depth}"), hidden.shape) >= dropout
            hidden = jnp.where(kept, hidden / (1 - dropout), 0)
        return jax.nn.log_sigmoid(self.head(hidden)[:, 0])


def _pass(layer: Linear, own: Array, mean: Array) -> Array:
    return relu(layer(jnp.concatenate([own, mean], -1)))


def _sample_tree(
    graph: Graph, nodes: Nodes, fan_out: int, key: PRNGKeyArray
) -> tuple[Nodes, Array]:
    """Along a new last axis, each node followed by successors drawn by their weights."""
    successors, weights = _neighbours(graph, nodes)
    edges = weights.shape[-1]
    cumulative = weights @ jnp.triu(jnp.ones((edges, edges)))
    total = cumulative[..., -1:]
    draws = jax.random.uniform(key, (*nodes.shape, fan_out)) * total
    chosen = jnp.minimum((cumulative[..., None, :] <= draws[..., None]).sum(-1), edges - 1)
    sampled = jnp.take_along_axis(successors, chosen, -1, mode="promise_in_bounds")
    return jnp.concatenate([nodes[..., None], sampled], -1), total[..., 0] > 0
