"""Breadth-first search for the nearest actions that have not been tried enough.

Its cost follows the nodes that lie nearer than those, not the size of the graph.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from outrider.graph.graph import Graph, Nodes, at, put
from outrider.graph.sweeps import largest

PAIRS_A_TURN = 64
UNREACHED = -1e6
LOG_DISCOUNT = -0.01
_barrier = jax.lax.optimization_barrier


class Quest(NamedTuple):
    """What a search looks for, and how it judges the way."""

    level: Int[Array, ""]
    """A pair is wanted until its `experience` reaches this."""
    patience: Int[Array, ""]
    """How many steps within one cell count as much as one that leaves it."""
    slip: float
    """What an outcome that is off the way, but alive, is worth beside the best one."""


class Plan(NamedTuple):
    number: Int[Array, ""]
    reached: Int[Array, " nodes"]
    """The number of the last search that reached each node."""
    worth: Float[Array, " nodes"]
    """The log of the discounted chance of getting from each node to a wanted pair."""
    queue: Int[Array, " places"]
    turns: Int[Array, " places"]
    """Where in the queue each turn of the search began."""

    @classmethod
    def empty(cls, graph: Graph) -> "Plan":
        nodes = graph.overflow + 1
        places = jnp.zeros(nodes + PAIRS_A_TURN + 2, jnp.int32)
        return cls(jnp.ones((), jnp.int32), places[:nodes], jnp.zeros(nodes), places, places)

    def worth_of(self, nodes: Nodes) -> Float[Array, "*batch"]:
        return jnp.where(at(self.reached, nodes) == self.number, at(self.worth, nodes), UNREACHED)


class Found(NamedTuple):
    turns: Int[Array, ""]
    nodes: Int[Array, ""]
    least: Int[Array, ""]
    """The least experience of any pair that the search met."""


class _Front(NamedTuple):
    plan: Plan
    found: Found
    tail: Int[Array, ""]
    """The queue's length."""
    stop: Int[Array, ""]
    """How many nodes to examine at most."""

    @property
    def going(self) -> Bool[Array, ""]:
        return self.found.nodes < jnp.minimum(self.tail, self.stop)


def experience(graph: Graph, nodes: Nodes, patience: Array) -> Int[Array, "*batch actions"]:
    """How often each action has left its cell, and one more for each long stay in it."""
    stays = _stays(graph, nodes)
    return at(graph.tries, nodes) - stays + stays // patience


def action_worths(
    graph: Graph, plan: Plan, nodes: Nodes, quest: Quest
) -> Float[Array, "*batch actions"]:
    """Zero for a wanted action. Termination is worth nothing, so plans keep clear of it."""
    successors, tries = at(graph.successors, nodes), at(graph.tries, nodes)
    counts = jnp.where(successors == nodes[..., None, None], 0, at(graph.counts, nodes))
    worths = jnp.where(counts > 0, plan.worth_of(successors), UNREACHED)
    best, exits = worths.max(-1), jnp.maximum(tries - _stays(graph, nodes), 1)
    kept = (counts * jnp.maximum(jnp.exp(worths - best[..., None]), quest.slip)).sum(-1) / exits
    onward = jnp.maximum(best + jnp.log(kept) + LOG_DISCOUNT * tries / exits, UNREACHED)
    return jnp.where(experience(graph, nodes, quest.patience) < quest.level, 0, onward)


def search(
    graph: Graph, plan: Plan, start: Nodes, quest: Quest, due: Bool[Array, ""]
) -> tuple[Plan, Found]:
    """If `due`, search from `start` and work out the worth of every node that was met."""
    start = jnp.where(due, start, graph.overflow)
    plan = plan._replace(number=plan.number + due)
    plan = plan._replace(
        reached=put(plan.reached, (start,), plan.number),
        worth=put(plan.worth, (start,), UNREACHED),
        queue=put(plan.queue, (0,), start),
    )
    zero, far = jnp.zeros_like(start), jnp.full_like(start, 2**30)
    plan, found, *_ = jax.lax.while_loop(
        lambda front: largest(front.going),
        lambda front: _expanded(graph, front, quest),
        _Front(plan, Found(zero, zero, far), due.astype(jnp.int32), far),
    )

    def back_up(turn: Array, plan: Plan) -> Plan:
        own = jnp.maximum(found.turns - turn, 0)
        nodes = _queued(graph, plan, at(plan.turns, jnp.maximum(own - 1, 0)), at(plan.turns, own))
        worth = _barrier(action_worths(graph, plan, nodes, quest).max(-1))
        return plan._replace(worth=put(plan.worth, (nodes,), worth))

    return jax.lax.fori_loop(0, largest(found.turns), back_up, plan), found


def _expanded(graph: Graph, front: _Front, quest: Quest) -> _Front:
    """One turn: examine the next nodes in the queue, and append their successors."""
    (plan, found, tail, stop), going = front, front.going
    head = jnp.where(going, jnp.minimum(found.nodes + _nodes_a_turn(graph), tail), found.nodes)
    nodes = _queued(graph, plan, found.nodes, head)
    tried = experience(graph, nodes, quest.patience).min(-1)
    least = jnp.minimum(found.least, jnp.where(nodes == graph.overflow, found.least, tried).min())
    plan, tail = _enqueue(plan, at(graph.successors, nodes).ravel(), tail, graph.overflow)
    found = Found(found.turns + going, head, least)
    plan = plan._replace(turns=put(plan.turns, (found.turns,), head))
    # Look a little past the first find, in case the way there is a risky one.
    stop = jnp.where(least < quest.level, jnp.minimum(stop, head * 3 // 2), stop)
    return _Front(plan, found, tail, stop)


def _nodes_a_turn(graph: Graph) -> int:
    return max(PAIRS_A_TURN // graph.tries.shape[1], 1)


def _queued(graph: Graph, plan: Plan, begin: Array, end: Array) -> Nodes:
    places = begin + jnp.arange(_nodes_a_turn(graph))
    return _barrier(jnp.where(places < end, at(plan.queue, places), graph.overflow))


def _enqueue(plan: Plan, nodes: Nodes, tail: Array, nowhere: int) -> tuple[Plan, Array]:
    """Append those of `nodes` that are new to this search, each once."""
    nodes = _barrier(jnp.where(at(plan.reached, nodes) == plan.number, nowhere, nodes))
    # Each copy of a node bids for it with a worth of its own, all as good as unreached.
    bids = UNREACHED - jnp.arange(len(nodes), dtype=jnp.float32)
    worth = put(plan.worth, (nodes,), 2 * UNREACHED)
    worth = worth.at[nodes].max(bids, mode="promise_in_bounds", wrap_negative_indices=False)
    new = (at(worth, nodes) == bids) & (nodes != nowhere)
    ends = tail + jnp.cumsum(new)
    queue = put(plan.queue, (jnp.where(new, ends - 1, len(plan.queue) - 1),), nodes)
    reached = put(plan.reached, (nodes,), plan.number)
    return plan._replace(reached=reached, worth=worth, queue=queue), ends[-1]


def _stays(graph: Graph, nodes: Nodes) -> Int[Array, "*batch actions"]:
    stayed = at(graph.successors, nodes) == nodes[..., None, None]
    return jnp.where(stayed, at(graph.counts, nodes), 0).sum(-1)
