"""An explorer that heads for the nearest action that it has not tried."""

from typing import NamedTuple, final

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from outrider.core.part import Part
from outrider.core.random import best
from outrider.core.steps import either
from outrider.core.values import PositiveFraction, PositiveInt
from outrider.graph.graph import Graph, Nodes
from outrider.planning.search import UNREACHED, Found, Goal, Plan, action_worths, experience, search

MAX_LEVEL = 2**12
# Other starts may lead elsewhere, so this many outings in a row must find nothing.
QUIET_OUTINGS = 6

Flag = Bool[Array, ""]
Count = Int[Array, ""]


class Moment(NamedTuple):
    node: Nodes
    driving: Flag
    begins: Flag
    """Whether an outing starts with this step."""
    binned: Flag
    """Whether a cell holds many states."""


class Round(NamedTuple):
    level: Count
    """The experience that every pair is to have by the round's end."""
    spent: Count
    """Steps in this round, or in the first round since the last untried action."""
    quiet: Count

    @classmethod
    def first(cls) -> "Round":
        return cls(jnp.int32(1), jnp.int32(0), jnp.int32(0))


class ExplorerState(NamedTuple):
    plan: Plan
    life: Count
    """Steps for which the plan may still be followed."""
    round: Round
    level: Count
    """The round's level, or more where this outing has nothing left to do at that."""
    action: Count

    @property
    def dry(self) -> Flag:
        """Whether every action within reach has been tried."""
        return self.round.level > 1

    def remapped(self, changed: Flag) -> "ExplorerState":
        """The state once the graph has been rebuilt, with the same cells or `changed` ones."""
        round_, level = either(changed, (Round.first(), 1), (self.round, self.level))
        return self._replace(round=round_, level=jnp.int32(level), life=jnp.zeros_like(self.life))


@final
class Explorer(Part):
    """Tries every action in every cell once, nearest first; then twice, four times and so on.

    It keeps to an action for as long as that is wanted, so later rounds hold actions for longer.
    """

    hold: PositiveInt = 16
    """Where cells are bins, how long an action is held in the hope of leaving one."""
    slip: PositiveFraction = 0.9
    """What an outcome that is off the way, but alive, is worth beside the best one."""
    stall: PositiveInt = 256
    """Fruitless steps, and more in a large graph, after which it moves on to the next round."""

    def init(self, graph: Graph) -> ExplorerState:
        return ExplorerState(
            Plan.empty(graph), jnp.int32(0), Round.first(), jnp.int32(1), jnp.int32(0)
        )

    def act(
        self, state: ExplorerState, graph: Graph, now: Moment, key: PRNGKeyArray
    ) -> tuple[ExplorerState, Count, Flag]:
        """Return the state, an action, and whether the outing had better just be finished."""
        level = jnp.maximum(jnp.where(now.begins, 1, state.level), state.round.level)
        goal = Goal(level, jnp.where(now.binned, self.hold, 1), self.slip)
        arrived = experience(graph, now.node, goal.patience).min() < level
        lost = now.begins | (state.life <= 0) | (state.plan.worth_of(now.node) <= UNREACHED / 2)
        driving = now.driving & ~self._resting(state, level, now)
        due = driving & ~arrived & lost
        plan, found = search(graph, state.plan, now.node, goal, due)
        exhausted = due & (found.least >= level)
        above_least = 1 << (32 - jax.lax.clz(found.least))
        level = jnp.where(exhausted, above_least, level)
        worths = action_worths(graph, plan, now.node, goal._replace(level=level))
        held = (worths[state.action] == 0) & ~now.begins
        action = jnp.where(held, state.action, best(key, worths))
        life = jnp.where(
            arrived | exhausted, 0, jnp.where(due, 2 * found.turns + 8, state.life - 1)
        )
        later = self._advanced(state.round, graph, now, found, arrived, exhausted)
        state = ExplorerState(plan, life, either(driving, later, state.round), level, action)
        return state, action, self._resting(state, level, now)

    def _resting(self, state: ExplorerState, level: Count, now: Moment) -> Flag:
        return (level > 1) & ~state.dry & ~now.binned

    def _advanced(
        self, old: Round, graph: Graph, now: Moment, found: Found, arrived: Flag, exhausted: Flag
    ) -> Round:
        opening = old.level == 1
        spent = jnp.where(opening & arrived, 0, old.spent + 1)
        quiet = jnp.where(arrived, 0, old.quiet + (exhausted & now.begins))
        # A dead end says nothing about the rest of the graph.
        covered = exhausted & now.binned & (2 * found.nodes >= graph.size)
        allowed = jnp.where(opening, graph.size // 16, 2 * old.level * graph.pair_count)
        ends = (spent > self.stall + allowed) | (opening & (covered | (quiet >= QUIET_OUTINGS)))
        level = jnp.minimum(old.level << ends, MAX_LEVEL)
        return Round(level, jnp.where(ends, 0, spent), quiet)
