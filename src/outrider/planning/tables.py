"""Two policies that are tables over the graph's nodes."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from outrider.core.replay import Replay
from outrider.core.steps import either
from outrider.core.transition import Transition
from outrider.graph.frame import Cell
from outrider.graph.graph import Graph, Nodes, at, put
from outrider.graph.sweeps import short_sum

UNKNOWN = -1e30
PAIRS_A_TICK = 1024
HASTE = 0.999
"""The discount in `best`, which only has to tell a path from the same one with a loop."""
LAG = 1024
"""Steps are entered in `best` this much later, when their outing has surely ended."""
OUTINGS = 4 * LAG
_barrier = jax.lax.optimization_barrier


class Values(NamedTuple):
    expected: Float[Array, "nodes actions"]
    """Action values in the graph's model."""
    best: Float[Array, "nodes actions"]
    """The highest return that has ever followed each action."""
    states: Float[Array, " nodes"]

    @classmethod
    def unknown(cls, graph: Graph) -> "Values":
        pairs = jnp.full(graph.tries.shape, UNKNOWN)
        return cls(pairs, pairs, pairs[:, 0])

    def carried(self, node: Nodes, old: "Values", old_node: Nodes) -> "Values":
        """These values, with those of `old_node` at `node`. The last row stands for no cell."""
        known = (node < len(self.states) - 1) & (old_node < len(self.states) - 1)
        return jax.tree.map(
            lambda new, was: put(new, (node,), jnp.where(known, at(was, old_node), UNKNOWN)),
            self,
            old,
        )

    def backed_up(self, graph: Graph, nodes: Nodes, gamma: Array | float) -> "Values":
        """Untried actions are never chosen, and a node with none tried is no better than here."""
        own, after = at(self.states, nodes), at(self.states, at(graph.successors, nodes))
        own = jnp.where(own > UNKNOWN, own, 0)[:, None]
        after = jnp.where(after > UNKNOWN, after, own[..., None])
        reward, ending = jnp.unstack(at(graph.outcomes, nodes), axis=-1)
        counts = at(graph.counts, nodes)
        seen = short_sum(counts)
        onward = jnp.where(seen > 0, short_sum(counts * after) / jnp.maximum(seen, 1), own)
        expected = reward + gamma * (1 - ending) * onward
        expected = _barrier(jnp.where(at(graph.tries, nodes) > 0, expected, UNKNOWN))
        return self._replace(
            expected=put(self.expected, (nodes,), expected),
            states=put(self.states, (nodes,), expected.max(-1)),
        )


class Entry(NamedTuple):
    cell: Cell
    action: Int[Array, " 1"]
    earned: Float[Array, " 1"]
    """The outing's discounted return before this step."""
    discount: Float[Array, " 1"]
    outing: Int[Array, " 1"]

    def restarted(self) -> "Entry":
        outing = (self.outing + 1) % OUTINGS
        return self._replace(earned=jnp.zeros(1), discount=jnp.ones(1), outing=outing)


class Tables(NamedTuple):
    """Value iteration on the graph, and episodic control (Blundell et al., 2016).

    The second needs no model, so it survives what misleads one: a reward that depends on
    something hidden.
    """

    values: Values
    cursor: Int[Array, ""]
    pending: Replay
    totals: Float[Array, " outings"]
    upcoming: Entry

    @classmethod
    def empty(cls, graph: Graph) -> "Tables":
        zero = jnp.zeros(1, jnp.int32)
        entry = Entry(jnp.zeros((1, 2)), zero, jnp.zeros(1), jnp.ones(1), zero)
        return cls(
            Values.unknown(graph), zero[0], Replay(entry, LAG + 1), jnp.zeros(OUTINGS), entry
        )

    def with_step(
        self, graph: Graph, step: Transition, ends: Bool[Array, ""], tick: Array
    ) -> "Tables":
        """Take in a step between cells, and enter the return of the one from `LAG` ticks ago."""
        entry = either(step.first[0], self.upcoming.restarted(), self.upcoming)
        entry = entry._replace(cell=step.obs, action=step.action)
        earned = entry.earned + entry.discount * step.reward
        totals, pending = put(self.totals, (entry.outing,), earned), self.pending.write(tick, entry)
        old: Entry = pending.read(jnp.maximum(tick - LAG, 0)[None], jnp.zeros(1, jnp.int32))
        rest = jnp.where(tick < LAG, UNKNOWN, (at(totals, old.outing) - old.earned) / old.discount)
        node = graph.find(old.cell)
        best = self.values.best.at[node, old.action].max(
            jnp.where(node == graph.overflow, UNKNOWN, rest)
        )
        upcoming = entry._replace(earned=earned, discount=entry.discount * HASTE)
        upcoming = either(ends, entry.restarted(), upcoming)
        return Tables(self.values._replace(best=best), self.cursor, pending, totals, upcoming)

    def swept(self, graph: Graph, gamma: Array | float) -> "Tables":
        """Back up the next block of the nodes in use."""
        width = min(max(PAIRS_A_TICK // graph.tries.shape[1], 1), graph.overflow)
        cursor = jnp.where(self.cursor + width < graph.size, self.cursor + width, 0)
        nodes = jnp.minimum(cursor + jnp.arange(width), graph.overflow)
        return self._replace(values=self.values.backed_up(graph, nodes, gamma), cursor=cursor)
