"""Breadth-first exploration on an adaptive grid, for any robot that heads for waypoints."""

import math
from typing import Annotated, Literal, NamedTuple, final

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray
from msgspec import Meta

from outrider.core.errors import InputError
from outrider.core.goal import Goal, distance
from outrider.core.part import Part, static
from outrider.core.random import stream
from outrider.core.steps import for_each, seed_by_seed
from outrider.core.values import Natural, NonNegative, Positive, PositiveInt
from outrider.planning.lattice import Lattice
from outrider.planning.paths import END, shortest_paths

Points = Float[Array, "environments goal"]

MAX_NODES = 20_000
MAX_DIMENSIONS = 6
USUAL_NODES = 4096
TOLL = 1000.0
"""For a masked or blocked node, in lengths of half the spacing."""
DISCONNECTED = 50 * TOLL


class Chart(NamedTuple):
    lattice: Lattice
    spacing: Float[Array, ""]
    radius: Float[Array, ""]
    reached: Int[Array, ""]
    """How many nodes had been reached at the last check for a stall."""
    arrived: Bool[Array, ""]
    """Whether the goal has been reached since."""


class Course(NamedTuple):
    """Each environment's way through its episode."""

    successors: Int[Array, "environments nodes"]
    masked: Bool[Array, "environments nodes"]
    node: Int[Array, " environments"]
    timer: Int[Array, " environments"]
    roaming: Bool[Array, " environments"]
    """The goal is reached, and the rest of the episode goes to untried nodes."""
    resting: Bool[Array, " environments"]
    """No untried node is within reach either, so it stays at the goal."""
    stale: Bool[Array, " environments"]
    cut_off: Bool[Array, " environments"]
    """Whether the episode has just begun with no route but through blocked nodes."""
    concluded: Int[Array, " environments"]
    """The node whose attempt has just ended, or `END`."""
    succeeded: Bool[Array, " environments"]
    goals: Points
    """As they were at the last plan."""


@final
class BreadthFirst(Part):
    """Untried nodes look free, so routes probe every way that has not yet failed.

    Yoon, Lee, Ahn and Ok (2024). A node is masked for the episode when it is not reached in time,
    and blocked when that has always happened. Blocked nodes are refined into finer patches.
    """

    spacing: Positive | None = static(None)
    """By default four times the goal's radius, or what gives the grid a workable size."""
    margin: NonNegative | None = static(None)
    """How far the grid reaches beyond the goals' box; by default half the spacing."""
    radius: Positive | None = static(None)
    """How near counts as reaching a node; by default a quarter of the spacing."""
    timeout: PositiveInt = 100
    patience: Natural = 3
    """A node is blocked after more failures than this."""
    refine: tuple[Literal["cut-off", "stalled", "enclosed"], ...] = static(("cut-off", "stalled"))
    """Refine a blocked node when no route remains, or when no new node was reached for a while;
    or all that failed, when no reached node has an untried neighbour."""
    halvings: Annotated[int, Meta(ge=0, le=10)] = static(2)
    capacity: Annotated[int, Meta(ge=1, le=MAX_NODES)] | None = static(None)
    """Room for nodes; by default for the grid and as many again, plus 1,000."""
    clearance: NonNegative = 0.0
    """How long a detour is worth it to avoid a node beside a blocked one. The paper has none."""
    skips: bool = True
    """Where the only route starts at a masked node that is known to be passable, head for the next.
    The paper tries the same node again, and can stick at a corner for the whole episode."""
    roam: bool = static(True)
    random_nodes: Annotated[int, Meta(ge=2, le=USUAL_NODES)] | None = static(None)
    """The ablation: this many uniform points in place of the grid, never refined."""

    def chart(self, goal: Goal, reach: float, key: PRNGKeyArray) -> Chart:
        low, high = np.array(goal.low), np.array(goal.high)
        if goal.size > MAX_DIMENSIONS:
            raise InputError(f"A grid takes goals of {MAX_DIMENSIONS} entries, not {goal.size}.")
        sparsest = goal.extent / max(USUAL_NODES ** (1 / goal.size) - 3, 1)
        spacing = self.spacing or max(min(4 * reach, goal.extent / 5), sparsest)
        margin = spacing / 2 if self.margin is None else self.margin
        shape = tuple(math.ceil(x - 1e-6) + 1 for x in (high - low + 2 * margin) / spacing)
        nodes = math.prod(shape)
        room = self.capacity or min(2 * nodes + 1000 if self.refine else nodes, MAX_NODES)
        if self.random_nodes:
            lattice = Lattice.random(low, high, self.random_nodes, spacing, key)
        elif nodes > room:
            raise InputError(
                f"The grid has {nodes:,} nodes, with room for {room:,}. Space it wider."
            )
        else:
            lattice = Lattice.grid(low - margin, shape, spacing, self.halvings, room)
        sizes = jnp.array([spacing, self.radius or spacing / 4], float)
        return Chart(lattice, sizes[0], sizes[1], jnp.zeros((), int), jnp.array(False))

    def blank_course(self, chart: Chart, environments: int) -> Course:
        table = jnp.zeros((environments, len(chart.lattice.spacings)), int)
        zero, no = jnp.zeros(environments, int), jnp.zeros(environments, bool)
        goals = jnp.zeros((environments, len(chart.lattice.origin)))
        return Course(table, table > 0, zero + END, zero, no, no, no, no, zero + END, no, goals)

    def steer(
        self, chart: Chart, course: Course, here: Points, goals: Points, first: Array, roam: bool
    ) -> tuple[Course, Points]:
        """Move each course on, planning where it must, and return the waypoints."""
        rows, on_node = jnp.arange(len(here)), course.node != END
        near = ~first & (distance(here, self._waypoints(chart, course, goals)) < chart.radius)
        late = ~first & ~near & (course.timer > self.timeout)
        node = jnp.where(near & on_node, course.successors[rows, course.node], course.node)
        done = near & (~on_node | (course.roaming & (node == END))) & (roam and self.roam)
        done &= ~course.resting
        failed = jnp.where(late & on_node, course.node, course.masked.shape[1])
        moved = distance(goals, course.goals) > chart.spacing
        replan = first | late | done | moved | course.stale
        course = course._replace(
            masked=course.masked.at[rows, failed].set(True, mode="drop"),
            node=node,
            timer=jnp.where(near | replan, 0, course.timer) + 1,
            roaming=(course.roaming | done) & ~first & ~moved,
            goals=jnp.where(replan[:, None], goals, course.goals),
            resting=course.resting & ~first & ~moved,
            stale=jnp.zeros_like(first),
            cut_off=jnp.zeros_like(first),
            concluded=jnp.where(near | late, course.node, END),
            succeeded=near,
        )
        course = seed_by_seed(self._replanned)(chart, course, replan, (here, goals, first))
        return course, self._waypoints(chart, course, goals)

    def learn(
        self, chart: Chart, course: Course, review: Bool[Array, ""], key: PRNGKeyArray
    ) -> tuple[Chart, Course]:
        """Count the attempts that have just ended, and refine. A `review` checks for a stall."""
        lattice, counted = chart.lattice, (course.concluded != END).astype(int)
        none = jnp.zeros_like(lattice.attempts).at[course.concluded]
        lattice = lattice.counted(none.add(counted), none.add(counted * course.succeeded))
        reached = (lattice.successes > 0).sum()
        arrived = chart.arrived | (course.succeeded & (course.concluded == END)).any()
        stalled = review & (reached <= chart.reached) & ~arrived
        chart = chart._replace(
            lattice=lattice,
            reached=jnp.where(review, reached, chart.reached),
            arrived=arrived & ~review,
        )
        if self.random_nodes or not self.refine:
            return chart, course
        due = jnp.append(
            course.cut_off & ("cut-off" in self.refine), stalled & ("stalled" in self.refine)
        )

        def refine_one(turn: Array, lattice: Lattice) -> Lattice:
            turn_key = jax.random.fold_in(stream(key, "refine"), turn)
            return _refined(lattice, lattice.coarsest(lattice.blocked(self.patience), turn_key))

        finer = for_each(due, refine_one, lattice)
        if "enclosed" in self.refine:
            enclosed = (reached > 0) & ~(finer.beside(finer.untried) & (finer.successes > 0)).any()
            failed = (finer.attempts > 0) & (finer.successes == 0) & (finer.spacings > 1)
            finer = _refined(finer, enclosed & failed)
        return chart._replace(lattice=finer), course._replace(stale=course.cut_off)

    def credited(self, chart: Chart, visits: Float[Array, "visits goal"]) -> Chart:
        """Count a success for each visit that came near a node."""
        near = (distance(chart.lattice.positions[None], visits[:, None]) < chart.radius).sum(0)
        return chart._replace(lattice=chart.lattice.counted(near, near))

    def _waypoints(self, chart: Chart, course: Course, goals: Points) -> Points:
        return jnp.where((course.node == END)[:, None], goals, chart.lattice.position(course.node))

    def _replanned(
        self, chart: Chart, course: Course, due: Array, rows: tuple[Array, ...]
    ) -> Course:
        return for_each(
            due, lambda n, old: self._planned(chart, old, n, *(x[n] for x in rows)), course
        )

    def _planned(
        self, chart: Chart, course: Course, n: Array, here: Array, goal: Array, first: Array
    ) -> Course:
        lattice, link = chart.lattice, chart.spacing / 2
        detour = link * TOLL / 2
        masked, roaming = course.masked[n] & ~first, course.roaming[n]
        from_here, to_goal = (distance(lattice.positions, x[None]) for x in (here, goal))
        # A goal that no node is near is approached from the nearest that can be reached.
        exits = jnp.where(to_goal < chart.spacing, link, link * DISCONNECTED + TOLL * to_goal)
        exits = jnp.where(roaming, jnp.where(lattice.untried, 0, exits + detour), exits)
        blocked = lattice.blocked(self.patience)
        tolls = link * TOLL * (masked | blocked) + self.clearance * lattice.beside(blocked)
        used = (lattice.spacings > 0).sum()
        routes = shortest_paths(lattice.lengths, exits, lattice.neighbours, tolls, used)
        linked = (from_here < chart.spacing) | (from_here == from_here.min())
        direct = jnp.where((distance(here, goal) < chart.spacing) & ~roaming, link, jnp.inf)
        node, cost = routes.entry(jnp.where(linked, link, jnp.inf), direct)
        skipped = self.skips & (node != END) & masked[node] & (lattice.successes[node] > 0)
        node = jnp.where(skipped, routes.successors[node], node)
        return course._replace(
            successors=course.successors.at[n].set(routes.successors),
            masked=course.masked.at[n].set(masked),
            node=course.node.at[n].set(node),
            resting=course.resting.at[n].set(course.resting[n] | (roaming & (cost >= detour))),
            cut_off=course.cut_off.at[n].set(first & (cost >= link * TOLL)),
        )


def _refined(lattice: Lattice, nodes: Bool[Array, " nodes"]) -> Lattice:
    return for_each(nodes, lambda node, old: old.refined(node), lattice)
