"""Shortest paths over a graph of waypoints."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from outrider.graph.graph import at

END = -1
"""In place of a node: go straight for the goal."""
RUN = 128
"""Nodes that are swept at once, where only some are in use."""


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
    used: Int[Array, ""] | None = None,
) -> Routes:
    """Exact, by Bellman and Ford's sweeps, which unlike Dijkstra's queue work on whole arrays.

    `exits` are the costs of going straight to the goal, and `tolls` those of visiting each node.
    Without `neighbours`, `lengths[j, i]` is the edge from `i` to `j`. Nodes from `used` on
    have no edges, and are not swept.
    """

    size = len(exits) if used is None else min(RUN, len(exits))
    runs = 1 if used is None else -(-used // size)
    tolls = jnp.broadcast_to(tolls, exits.shape)

    def options(costs: Array, cut: Callable[[Array], Array] = lambda x: x) -> Array:
        return cut(lengths) + (costs[:, None] if neighbours is None else at(costs, cut(neighbours)))

    def relax(run: Array, costs: Array) -> Array:
        def cut(x: Array) -> Array:
            return jax.lax.dynamic_slice_in_dim(x, run * size, size, x.ndim - 1)

        lower = cut(tolls) + jnp.minimum(cut(exits), options(costs, cut).min(0))
        return jax.lax.dynamic_update_slice_in_dim(costs, lower, run * size, 0)

    def sweep(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        costs = jax.lax.fori_loop(0, runs, relax, carry[0], unroll=used is None)
        return costs, (costs < carry[0]).any()

    costs, _ = jax.lax.while_loop(lambda carry: carry[1], sweep, (tolls + exits, jnp.array(True)))
    best = options(costs).argmin(0)
    following = best if neighbours is None else jnp.take_along_axis(neighbours, best[None], 0)[0]
    return Routes(costs, jnp.where(exits <= options(costs).min(0), END, following))
