"""A graph of visited states, whose edges a critic measures in steps."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from outrider.agents.goals.base import AbstractGoalLearner, GoalState, Points, goal_of
from outrider.core.goal import Goal
from outrider.core.part import static
from outrider.core.spaces import Spaces
from outrider.core.transition import Clock, Observations
from outrider.core.values import Natural, Positive, PositiveInt
from outrider.learners.control_networks import Controller, Critics


class Ruler(NamedTuple):
    controller: Controller
    critics: Critics

    def __call__(self, obs: Observations, goals: Points) -> Float[Array, "*batch"]:
        """The steps from each state to each goal, which broadcast together."""
        aimed = goal_of(self.controller.reader).aimed(obs, goals)
        return jnp.maximum(self.critics(aimed, self.controller(aimed)).min(0), 0)


class Roadmap(NamedTuple):
    states: Float[Array, "nodes width"]
    used: Bool[Array, " nodes"]
    lengths: Float[Array, "to from"]
    edges: Float[Array, "to from"]
    """What a route pays for each length."""

    @classmethod
    def empty(cls, spaces: Spaces, room: int) -> "Roadmap":
        none = jnp.full((room, room), jnp.inf, float)
        return cls(jnp.zeros((room, spaces.width)), jnp.zeros(room, bool), none, none)

    @classmethod
    def of(
        cls, ruler: Ruler, states: Observations, used: Array, costs: Callable[[Array], Array]
    ) -> "Roadmap":
        places = goal_of(ruler.controller.reader).achieved(states)
        joined = used[None] & used[:, None] & ~jnp.eye(len(used), dtype=bool)
        lengths = jnp.where(joined, ruler(states[None], places[:, None]), jnp.inf)
        return cls(states, used, lengths, costs(lengths))

    def places(self, goal: Goal) -> Points:
        return goal.achieved(self.states)

    def links(self, ruler: Ruler, obs: Float[Array, " width"]) -> Float[Array, " nodes"]:
        """The steps from a state to each node."""
        places = self.places(goal_of(ruler.controller.reader))
        return jnp.where(self.used, ruler(obs[None], places), jnp.inf)

    def exits(self, ruler: Ruler, goal: Float[Array, " goal"]) -> Float[Array, " nodes"]:
        """The steps from each node to a goal."""
        return jnp.where(self.used, ruler(self.states, goal[None]), jnp.inf)


class AbstractRoadmapLearner(AbstractGoalLearner):
    """Its planner has a `roadmap`, which it draws anew from replay at an interval."""

    counts_steps: ClassVar[bool] = True

    graph_after: Natural = 45_000
    """Steps, beyond the warm-up, before the first graph."""
    graph_interval: PositiveInt = 9000
    landmarks: PositiveInt = static(300)
    samples: PositiveInt = static(6000)
    """Visited states from which the landmarks are chosen."""
    cutoff: Positive = 30.0
    """The steps up to which a critic's estimate is trusted."""

    def graph_due(self, clock: Clock) -> Bool[Array, ""]:
        return self.due(clock, self.graph_after, self.graph_interval)[0]

    def nodes(self, state: GoalState) -> tuple[Any, dict[str, Any]]:
        roadmap = state.planner.roadmap
        return roadmap.places(state.goal)[roadmap.used], {}
