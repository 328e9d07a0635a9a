"""How many subgoals episodes have usually achieved when they pass through each cell."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from outrider.core.spaces import Spaces
from outrider.core.transition import Observations, Transition
from outrider.graph import Graph, Grid
from outrider.graph.graph import at, put

CAPACITY = 16_384


class Census(eqx.Module):
    """A learner does not see the count. Replaying the steps that raised it, it would come to think
    that each new visit pays, and circle the subgoal. A potential of the cell has no such loop.
    """

    graph: Graph
    means: Float[Array, " nodes"]

    @classmethod
    def empty(cls, spaces: Spaces) -> "Census":
        graph = Graph.empty(Grid.over(spaces), CAPACITY)
        return cls(graph, jnp.zeros(len(graph.visits)))

    def including(self, step: Transition, achieved: Int[Array, " environments"]) -> "Census":
        graph, nodes = self.graph.record(step)
        old, visits = at(self.means, nodes), at(graph.visits, nodes)
        new = jax.lax.optimization_barrier(old + (achieved - old) / visits)
        return Census(graph, put(self.means, (nodes,), new))

    def usual(self, obs: Observations, own: Int[Array, " steps"]) -> Float[Array, " steps"]:
        """A step keeps its `own` count where its cell found no room."""
        nodes = self.graph.find(obs)
        return jnp.where(nodes == self.graph.overflow, own, at(self.means, nodes))
