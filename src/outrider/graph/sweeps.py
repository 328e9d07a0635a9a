"""Passes over a graph whose cost follows the nodes in use, not its capacity."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax.custom_batching import custom_vmap
from jaxtyping import Array, Float, Int

from outrider.graph.graph import Graph, Nodes, at

BLOCK = 128


@custom_vmap
def largest(count: Int[Array, ""]) -> Int[Array, ""]:
    """The maximum over vmapped seeds: a loop with a batched bound copies its state every turn."""
    return count


@largest.def_vmap
def _(size: int, batched: list[bool], count: Array) -> tuple[Array, bool]:
    return largest(count.max(0) if batched[0] else count), False


def sweep(graph: Graph, table: Array, compute: Callable[[Array, Nodes], Array]) -> Array:
    """Replace the rows of `table` for nodes in use by `compute(table, nodes)`, block by block.

    `table` has a row for each node and is padded to whole blocks; see `node_table`.
    """

    def one_block(number: Array, table: Array) -> Array:
        nodes = number * BLOCK + jnp.arange(BLOCK)
        new = compute(table, jnp.minimum(nodes, graph.overflow))
        old = jax.lax.dynamic_slice_in_dim(table, number * BLOCK, BLOCK)
        in_use = (nodes < graph.size).reshape(BLOCK, *[1] * (table.ndim - 1))
        rows = jax.lax.optimization_barrier(jnp.where(in_use, new, old))
        return jax.lax.dynamic_update_slice_in_dim(table, rows, number * BLOCK, 0)

    return jax.lax.fori_loop(0, -(-largest(graph.size) // BLOCK), one_block, table)


def node_table(graph: Graph, *row: int, fill: float = 0.0) -> Array:
    """A table for `sweep`, with one row of the given shape for each node."""
    return jnp.full((-(-(graph.overflow + 1) // BLOCK) * BLOCK, *row), fill, jnp.float32)


def departures(graph: Graph, nodes: Nodes) -> tuple[Array, Float[Array, "*batch actions slots"]]:
    """The nodes' successors and how often each followed, leaving out steps that stayed put."""
    successors = at(graph.successors, nodes)
    left = successors != nodes[..., None, None]
    return successors, jnp.where(left, at(graph.counts, nodes), 0).astype(jnp.float32)


def short_sum(x: Array) -> Array:
    """The sum over a short last axis, term by term: XLA's reduction is slow on so few."""
    return functools.reduce(jnp.add, jnp.unstack(x, axis=-1))


def frontier_centrality(graph: Graph, discount: float, sweeps: int) -> Float[Array, " nodes"]:
    """Closeness to rarely visited nodes: `F(i) = max(u(i), discount * max_a E[F(j) | i, a])`.

    `u` is the novelty, and the expectation is over steps that leave `i`.
    """

    def backup(values: Array, nodes: Nodes) -> Array:
        successors, counts = departures(graph, nodes)
        expected = short_sum(counts * at(values, successors)) / jnp.maximum(short_sum(counts), 1)
        return jnp.maximum(at(values, nodes), discount * expected.max(-1))

    start = sweep(graph, node_table(graph, fill=1), lambda _, nodes: graph.novelty(nodes))
    return jax.lax.fori_loop(0, sweeps, lambda _, values: sweep(graph, values, backup), start)
