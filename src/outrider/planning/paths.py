"""Shortest paths over a graph of waypoints."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from outrider.graph.graph import at

END = -1
"""In place of a node: go straight for the goal."""


class Routes(NamedTuple):
    costs: Float[Array, " nodes"]
    """From each node to the goal."""
    successors: Int[Array, " nodes"]

    def entry(self, links: Float[Array, " nodes"], direct: Array | float) -> tuple[Array, Array]:
        """The first node, or `END`, and the whole cost from a place with these links."""
        totals = links + self.costs
        node = jnp.where(direct <= totals.min(), END, totals.argmin())
        return node, jnp.minimum(direct, totals.min())

    def walk(self, node: Array, count: int) -> Int[Array, " count"]:
        """`count` nodes from this one on; `END` once there are no more."""

        def step(node: Array, _: None) -> tuple[Array, Array]:
            return jnp.where(node == END, END, self.successors[node]), node

        return jax.lax.scan(step, node, length=count)[1]


def shortest_paths(
    lengths: Float[Array, "edges nodes"],
    exits: Float[Array, " nodes"],
    neighbours: Int[Array, "edges nodes"] | None = None,
    tolls: Float[Array, " nodes"] | float = 0.0,
) -> Routes:
    """Exact, by Bellman and Ford's sweeps, which unlike Dijkstra's queue work on whole arrays.

    `exits` are the costs of going straight to the goal, and `tolls` those of visiting each node.
    Without `neighbours`, `lengths[j, i]` is the edge from `i` to `j`.
    """

    def options(costs: Array) -> Array:
        return lengths + (costs[:, None] if neighbours is None else at(costs, neighbours))

    def sweep(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        costs = tolls + jnp.minimum(exits, options(carry[0]).min(0))
        return costs, (costs < carry[0]).any()

    costs, _ = jax.lax.while_loop(lambda carry: carry[1], sweep, (tolls + exits, jnp.array(True)))
    best = options(costs).argmin(0)
    following = best if neighbours is None else jnp.take_along_axis(neighbours, best[None], 0)[0]
    return Routes(costs, jnp.where(exits <= options(costs).min(0), END, following))
