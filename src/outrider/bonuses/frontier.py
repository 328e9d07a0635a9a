"""The graph bonus: a GNN's estimate of how near a cell lies to the frontier."""

from typing import Annotated, ClassVar, Literal, NamedTuple, final

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray
from msgspec import Meta

from outrider.bonuses.gnn import GNN
from outrider.bonuses.on_graph import AbstractEdgeBonus
from outrider.core.adam import adam
from outrider.core.part import static
from outrider.core.random import indices
from outrider.core.spaces import Spaces
from outrider.core.steps import gradient_step, optimiser_state, when
from outrider.core.transition import Clock, Transition
from outrider.core.values import Fraction, Natural, NonNegative, Positive, PositiveInt
from outrider.graph.graph import Graph, Nodes, at
from outrider.graph.sweeps import frontier_centrality, node_table


class Estimator(NamedTuple):
    network: GNN
    optimiser: optax.OptState
    loss: Float[Array, ""]
    estimates: Float[Array, " nodes"]
    """G as of the last refresh. Newer nodes have one, the most that any can."""


class FrontierState(NamedTuple):
    graph: Graph
    estimator: Estimator


@final
class GraphBonus(AbstractEdgeBonus[FrontierState]):
    """Pay `alpha * G(j) + beta * u(j) / sqrt(degree(j))` for arriving at node `j`.

    `u = 1 / sqrt(visits)`, and `G` is a GNN's estimate of the frontier centrality `F`, trained on
    `(log G - log F)**2`. It follows the outline of GNN-IRL (Pandian et al., 2025), which gives its
    GNN no loss and no part in the reward; `Centrality` has that paper's own equations.
    """

    name: ClassVar[str] = "graph"

    alpha: NonNegative = 0.5
    beta: NonNegative = 0.5
    estimate: Literal["gnn", "exact", "novelty", "untrained"] = static("gnn")
    """What stands for G. The controls put `F`, `u` or a GNN that never learns in its place."""
    refresh: PositiveInt = 200
    """Ticks between recomputing F, training the GNN and caching G."""
    sweeps: Natural = 30
    discount: Fraction = 0.9
    widths: Annotated[tuple[PositiveInt, ...], Meta(min_length=1, max_length=5)] = static(
        (64, 64, 32)
    )
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.3
    learning_rate: Positive = 3e-3
    gradient_steps: Natural = 8
    batch_size: PositiveInt = static(32)
    fan_out: PositiveInt = static(3)

    def init(self, spaces: Spaces, environments: int, key: PRNGKeyArray) -> FrontierState:
        graph = self.empty_graph(spaces, degree=True)
        network = GNN(graph, self.widths, key)
        optimiser = optimiser_state(adam(self.learning_rate), network)
        estimator = Estimator(network, optimiser, jnp.zeros(()), node_table(graph, fill=1))
        return FrontierState(graph, estimator)

    def observe(
        self, state: FrontierState, step: Transition, clock: Clock, key: PRNGKeyArray
    ) -> FrontierState:
        graph, _ = state.graph.record(step)
        if self.estimate == "novelty":
            return state._replace(graph=graph)
        due = (clock.tick + 1) % self.refresh == 0
        estimator = when(due, lambda old: self.refreshed(old, graph, key), state.estimator)
        return FrontierState(graph, estimator)

    def reward(self, state: FrontierState, steps: Transition) -> Float[Array, " steps"]:
        graph = state.graph

        def worth(nodes: Nodes) -> Array:
            novelty = graph.novelty(nodes)
            near = novelty if self.estimate == "novelty" else at(state.estimator.estimates, nodes)
            return self.alpha * near + self.beta * novelty * jnp.sqrt(graph.isolation(nodes))

        return graph.score(steps.next_obs, worth)

    def gauges(self, state: FrontierState) -> dict[str, Array]:
        return {"overflow": state.graph.lost_visits, "loss": state.estimator.loss}

    def refreshed(self, estimator: Estimator, graph: Graph, key: PRNGKeyArray) -> Estimator:
        """Train on the graph as it stands, and cache the new estimates."""
        if self.estimate != "untrained":
            exact = frontier_centrality(graph, self.discount, self.sweeps)
            if self.estimate == "exact":
                return estimator._replace(estimates=exact)
            estimator = jax.lax.fori_loop(
                0,
                self.gradient_steps,
                lambda step, old: self._train(old, graph, exact, jax.random.fold_in(key, step)),
                estimator,
            )
        return estimator._replace(estimates=estimator.network.estimate(graph))

    def _train(self, old: Estimator, graph: Graph, exact: Array, key: PRNGKeyArray) -> Estimator:
        nodes = indices(key, (self.batch_size,), graph.size)

        def loss(network: GNN) -> Array:
            guess = network.sampled_log_estimate(graph, nodes, self.fan_out, self.dropout, key)
            return jnp.mean((guess - jnp.log(at(exact, nodes))) ** 2)

        network, optimiser, value = gradient_step(
            adam(self.learning_rate), loss, old.network, old.optimiser
        )
        return Estimator(network, optimiser, value, old.estimates)
