"""An explorer that heads for the nearest action that it has not tried."""

from typing import NamedTuple, final

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from outrider.core.part import Part
from outrider.core.random import best, indices, stream
from outrider.core.steps import either
from outrider.core.values import PositiveFraction, PositiveInt
from outrider.graph.graph import Graph, Nodes
from outrider.planning.search import (
    UNREACHED,
    Found,
    Plan,
    Quest,
    action_worths,
    experience,
    search,
)

MAX_LEVEL = 2**12
# Other starts may lead elsewhere, so this many outings in a row must find nothing.
QUIET_OUTINGS = 6
# Where outcomes are random, one try says little.
ENOUGH_TRIES = 8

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


class Hold(NamedTuple):
    action: Count
    node: Nodes
    steps: Count
    """How many more times to take the action, as long as the cell stays the same."""


class ExplorerState(NamedTuple):
    plan: Plan
    life: Count
    """Steps for which the plan may still be followed."""
    round: Round
    level: Count
    """The round's level, or more where this outing has nothing left to do at that."""
    hold: Hold
    random: Flag
    """Whether an action has been seen to have different outcomes."""

    @property
    def dry(self) -> Flag:
        """Whether every action within reach has been tried."""
        return self.round.level > 1

    @property
    def finished(self) -> Flag:
        """Whether every action within reach has been tried enough to go by."""
        return self.round.level > jnp.where(self.random, ENOUGH_TRIES, 1)

    def reopened(self, due: Flag) -> "ExplorerState":
        """If `due`, the state back in the first round, and without a plan."""
        round_, level, life = either(
            due, (Round.first(), 1, 0), (self.round, self.level, self.life)
        )
        return self._replace(round=round_, level=jnp.int32(level), life=jnp.int32(life))

    def remapped(self, changed: Flag) -> "ExplorerState":
        """The state once the graph has been rebuilt, with the same cells or `changed` ones."""
        return self.reopened(changed)._replace(
            life=jnp.zeros_like(self.life), random=self.random & ~changed
        )


@final
class Explorer(Part):
    """Tries every action in every cell once, nearest first; then twice, four times and so on.

    An action that leaves the cell unchanged is held for as many steps as the round has tries.
    """

    hold: PositiveInt = 16
    """Where cells are bins, how long an action is held in the hope of leaving one."""
    slip: PositiveFraction = 0.9
    """What an outcome that is off the way, but alive, is worth beside the best one."""
    stall: PositiveInt = 256
    """Fruitless steps, and more in a large graph, after which it moves on to the next round."""

    def init(self, graph: Graph) -> ExplorerState:
        zero, one = jnp.int32(0), jnp.int32(1)
        hold = Hold(zero, zero, zero)
        return ExplorerState(Plan.empty(graph), zero, Round.first(), one, hold, jnp.array(False))

    def act(
        self, state: ExplorerState, graph: Graph, now: Moment, key: PRNGKeyArray
    ) -> tuple[ExplorerState, Count, Flag]:
        """Return the state, an action, and whether the outing had better just be finished."""
        level = jnp.maximum(jnp.where(now.begins, 1, state.level), state.round.level)
        quest = Quest(level, jnp.where(now.binned, self.hold, 1), self.slip)
        arrived = experience(graph, now.node, quest.patience).min() < level
        lost = now.begins | (state.life <= 0) | (state.plan.worth_of(now.node) <= UNREACHED / 2)
        driving = now.driving & ~self._resting(state, level, now)
        due = driving & ~arrived & lost
        plan, found = search(graph, state.plan, now.node, quest, due)
        exhausted = due & (found.least >= level)
        level = jnp.where(exhausted, 1 << (32 - jax.lax.clz(found.least)), level)
        worths = action_worths(graph, plan, now.node, quest._replace(level=level))
        hold = self._held(state, worths, now, now.node == graph.overflow, key)
        life = jnp.where(due, 2 * found.turns + 8, state.life - 1)
        later = self._advanced(state.round, graph, now, found, driving & arrived, exhausted)
        state = ExplorerState(
            plan,
            jnp.where(arrived | exhausted, 0, life),
            either(now.driving, later, state.round),
            level,
            hold,
            state.random | graph.varied(now.node),
        )
        return state, hold.action, self._resting(state, level, now)

    def _held(
        self, state: ExplorerState, worths: Array, now: Moment, outside: Flag, key: PRNGKeyArray
    ) -> Hold:
        """Keep to the last action while it is wanted, or is owed more steps in this cell."""
        old = state.hold
        owed = (old.node == now.node) & (old.steps > 0) & ~now.begins
        # Outside a full graph every action stays wanted, so holds end at random.
        tired = outside & (indices(stream(key, "hold"), (), self.hold) == 0)
        kept = (worths[old.action] == 0) & ~now.begins & ~tired
        action = jnp.where(kept, old.action, best(key, worths))
        fresh = Hold(action, now.node, jnp.where(worths[action] == 0, state.round.level - 1, 0))
        return either(owed, old._replace(steps=old.steps - 1), fresh)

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
        allowed = jnp.where(opening, graph.size // 16, old.level * graph.pair_count)
        ends = (spent > self.stall + allowed) | (opening & (covered | (quiet >= QUIET_OUTINGS)))
        level = jnp.minimum(old.level << ends, MAX_LEVEL)
        return Round(level, jnp.where(ends, 0, spent), quiet)
