"""The transition graph: cells that were visited, and the steps seen between them."""

import dataclasses
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from outrider.core.transition import Observations, Transition
from outrider.graph.cells import Coordinates, Grid

Nodes = Int[Array, "*batch"]

# Buckets are a quarter full on average, so fewer than one in 100,000 overflows.
BUCKET_WIDTH = 16
BUCKET_LOAD = 4
EMPTY = -1


def at(table: Array, *where: Any) -> Array:
    """`table[where]`, for indices that are known to be in range."""
    return table.at[where].get(mode="promise_in_bounds", wrap_negative_indices=False)


def put(table: Array, where: tuple[Any, ...], value: Any) -> Array:
    """`table` with `value` at `where`, for indices that are known to be in range."""
    return table.at[where].set(value, mode="promise_in_bounds", wrap_negative_indices=False)


def _add(table: Array, where: tuple[Any, ...], value: Any) -> Array:
    value = jnp.asarray(value, table.dtype)
    return table.at[where].add(value, mode="promise_in_bounds", wrap_negative_indices=False)


class Graph(eqx.Module):
    """Nodes are numbered in order of first visit.

    The last node, `overflow`, stands for every cell that is unknown or found no room, and has no
    edges. A graph keeps only the tables that its user asked for; the others are None.
    """

    grid: Grid = eqx.field(static=True)
    size: Int[Array, ""]
    index: Int[Array, "buckets width 2"]
    """Pairs of a cell's key and its node."""
    cells: Int[Array, "nodes axes"]
    visits: Int[Array, " nodes"]
    """Arrivals and episode starts."""
    tries: Int[Array, "nodes actions"]
    pair_count: Int[Array, ""]
    """How many pairs of a node and an action have been tried."""
    successors: Int[Array, "nodes actions slots"]
    counts: Int[Array, "nodes actions slots"]
    """How often each successor followed. A new one takes the place of the least counted."""
    degree: Int[Array, " nodes"]
    """Distinct other nodes that an edge joins to this one, in either direction."""
    outcomes: Float[Array, "nodes actions 2"]
    """Mean reward and share of terminations. With these, a terminal step makes no edge."""

    @classmethod
    def empty(
        cls,
        grid: Grid,
        capacity: int,
        *,
        actions: int = 0,
        slots: int = 0,
        degree: bool = False,
        outcomes: bool = False,
    ) -> "Graph":
        """Room for `capacity` cells, or all of them if fewer, with `slots` successors an action."""
        nodes = min(capacity, grid.size) + 1
        direct = grid.size <= 4 * BUCKET_LOAD * nodes
        buckets = (grid.size, 1) if direct else (-(-nodes // BUCKET_LOAD) | 1, BUCKET_WIDTH)

        def table(wanted: object, *shape: int, fill: int = 0) -> Any:
            return jnp.full((nodes, *shape), fill, jnp.int32) if wanted else None

        return cls(
            grid=grid,
            size=jnp.zeros((), jnp.int32),
            index=jnp.full((*buckets, 2), EMPTY, jnp.int32),
            cells=table(True, len(grid.shape)),
            visits=table(True),
            tries=table(actions, actions),
            pair_count=jnp.zeros((), jnp.int32),
            successors=table(slots, actions, slots, fill=nodes - 1),
            counts=table(slots, actions, slots),
            degree=table(degree),
            outcomes=jnp.zeros((nodes, actions, 2)) if outcomes else table(False),
        )

    @property
    def overflow(self) -> int:
        return self.visits.shape[-1] - 1

    @property
    def lost_visits(self) -> Float[Array, ""]:
        """Visits to cells that found no room."""
        return self.visits[self.overflow].astype(jnp.float32)

    def find(self, obs: Observations) -> Nodes:
        """Each observation's node."""
        key, bucket = self._locate(self.grid.coordinates(obs))
        return self._match(at(self.index, bucket), key)

    def score(self, obs: Observations, worth: Callable[[Nodes], Array]) -> Float[Array, "*batch"]:
        """The `worth` of each observation's node, or zero where it has none."""
        nodes = self.find(obs)
        return jnp.where(nodes == self.overflow, 0, worth(nodes))

    def novelty(self, nodes: Nodes) -> Float[Array, "*batch"]:
        """`1 / sqrt(max(1, visits))`."""
        return jax.lax.rsqrt(jnp.maximum(at(self.visits, nodes), 1).astype(jnp.float32))

    def isolation(self, nodes: Nodes) -> Float[Array, "*batch"]:
        """`1 / max(1, degree)`."""
        return 1 / jnp.maximum(at(self.degree, nodes), 1)

    def varied(self, nodes: Nodes | slice) -> Bool[Array, "*batch"]:
        """Whether one action has had different outcomes here."""
        ending, successors = at(self.outcomes, nodes)[..., 1], (at(self.counts, nodes) > 0).sum(-1)
        return ((successors > 1) | ((ending > 0) & (ending < 1))).any(-1)

    def record(self, steps: Transition, room: int | None = None) -> tuple["Graph", Nodes]:
        """Add each environment's step, and return the nodes at which they arrived.

        With `room`, the graph grows to no more nodes than that.
        """
        steps, room = steps._replace(record=None), room or self.overflow
        if len(steps.action) > 1:
            return jax.lax.scan(lambda graph, step: graph._record_one(step, room), self, steps)
        graph, node = self._record_one(jax.tree.map(lambda leaf: leaf[0], steps), room)
        return graph, node[None]

    def _record_one(self, step: Transition, room: int) -> tuple["Graph", Nodes]:
        graph, source = self._visit(step.obs, step.first, room)
        graph, target = graph._visit(step.next_obs, jnp.array(True), room)
        if graph.tries is None:
            return graph, target
        known = source != self.overflow
        action = jnp.minimum(step.action, graph.tries.shape[1] - 1)  # one column merges them all
        tries = _add(graph.tries, (source, action), known)
        tried = at(tries, source, action)
        graph = dataclasses.replace(graph, tries=tries, pair_count=graph.pair_count + (tried == 1))
        linked = known & (target != self.overflow)
        if graph.outcomes is not None:
            linked &= ~step.terminated
            seen = jnp.stack([step.reward, step.terminated])
            mean = at(graph.outcomes, source, action)
            mean += known * (seen - mean) / jnp.maximum(tried, 1)
            mean = jax.lax.optimization_barrier(mean)
            graph = dataclasses.replace(graph, outcomes=put(graph.outcomes, (source, action), mean))
        if graph.successors is not None:
            graph = graph._link(source, action, target, linked)
        return graph, target

    def _locate(self, cell: Coordinates) -> tuple[Array, Array]:
        key = self.grid.key(cell)
        buckets, width, _ = self.index.shape
        scattered = key if width == 1 else ((key * np.uint32(0x9E3779B1)) >> 7) % buckets
        return key.astype(jnp.int32), scattered.astype(jnp.int32)

    def _match(self, bucket: Int[Array, "*batch width 2"], key: Array) -> Nodes:
        found = (bucket[..., 0] == key[..., None]) & (bucket[..., 1] != EMPTY)
        return jnp.where(found, bucket[..., 1], self.overflow).min(-1)

    def _visit(self, obs: Array, counted: Bool[Array, ""], room: int) -> tuple["Graph", Nodes]:
        """Find or add an observation's node. Every write happens, so none needs a branch."""
        cell = self.grid.coordinates(obs)
        key, where = self._locate(cell)
        # The barriers finish each read before its table is written; else XLA copies the table.
        bucket = jax.lax.optimization_barrier(at(self.index, where))
        node, used = self._match(bucket, key), (bucket[:, 1] != EMPTY).sum()
        new = (node == self.overflow) & (self.size < room) & (used < len(bucket))
        node = jnp.where(new, self.size, node)
        free = new & (jnp.arange(len(bucket)) == used)
        bucket = jnp.where(free[:, None], jnp.stack([key, node])[None], bucket)
        graph = dataclasses.replace(
            self,
            size=self.size + new,
            index=put(self.index, (where,), bucket),
            cells=put(self.cells, (node,), cell),
            visits=_add(self.visits, (node,), counted),
        )
        return graph, node

    def _link(self, source: Nodes, action: Array, target: Nodes, linked: Array) -> "Graph":
        row = source, action
        successors, counts, before = jax.lax.optimization_barrier(
            (at(self.successors, *row), at(self.counts, *row), self._joined(source, target))
        )
        slot = jnp.argmin(jnp.where(successors == target, -1, counts))
        chosen = linked & (jnp.arange(len(counts)) == slot)
        grown = jnp.where(successors == target, counts + 1, 1)
        graph = dataclasses.replace(
            self,
            successors=put(self.successors, row, jnp.where(chosen, target, successors)),
            counts=put(self.counts, row, jnp.where(chosen, grown, counts)),
        )
        if self.degree is None:
            return graph
        evicted = at(successors, slot)
        gained = linked & ~before
        lost = linked & (evicted != self.overflow) & ~graph._joined(source, evicted)
        change = jnp.stack([gained, lost]).astype(jnp.int32) * jnp.array([1, -1])
        ends = jnp.stack([source, source, target, evicted])
        return dataclasses.replace(graph, degree=_add(self.degree, (ends,), jnp.tile(change, 2)))

    def _joined(self, one: Nodes, other: Nodes) -> Bool[Array, ""]:
        """Whether two nodes are the same or share an edge."""
        ends = jnp.stack([one, other])
        return (one == other) | (at(self.successors, ends) == ends[::-1, None, None]).any()
