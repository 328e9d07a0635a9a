"""Scout's map: cells, the graph over them and its values, rebuilt from replay as cells change."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from outrider.agents.scout.layout import Layout
from outrider.core.random import indices, seed_key
from outrider.core.replay import Replay
from outrider.core.steps import either
from outrider.graph.frame import KEYS, Frame
from outrider.graph.graph import Graph
from outrider.planning.survey import Extent, Survey
from outrider.planning.tables import Values

SLOTS = 8
SAMPLE = 256
COARSER = 0.7
FIRST_SURVEY = 64


class Atlas(NamedTuple):
    frame: Frame
    extent: Extent
    graph: Graph

    @classmethod
    def empty(cls, layout: Layout, nodes: int) -> "Atlas":
        graph, width = _blank(nodes, layout.spaces.actions), len(layout.categories)
        return cls(Frame.of_exact(width), Extent.empty(width), graph)

    def node(self, sketch: Array) -> Array:
        return self.graph.find(self.frame.cell(sketch))


def survey_due(tick: Int[Array, ""]) -> Bool[Array, ""]:
    """Eight times for each doubling of the steps, so that rebuilding costs the same for each."""
    steps = tick + 1
    interval = 1 << jnp.maximum(28 - jax.lax.clz(steps), 0)
    return steps % jnp.maximum(interval, FIRST_SURVEY) == 0


def surveyed(
    survey: Survey, atlas: Atlas, replay: Replay, layout: Layout, dry: Array, tick: Array
) -> tuple[Frame, Extent, Bool[Array, ""]]:
    """The cells as they should now be, and whether they differ."""
    stored = jnp.minimum(tick + 1, len(replay.rows))
    # One step from each of equal stretches, so that none is drawn twice.
    size = SAMPLE if len(atlas.frame.low) <= SAMPLE else SAMPLE // 4
    stride = jnp.maximum(stored // size, 1)
    ages = jnp.arange(size) * stride + indices(seed_key(tick), (size,), stride)
    sample = layout.sketched(replay.read(tick - ages, jnp.zeros_like(ages)))
    crowded = (atlas.graph.size > _room(atlas.graph)) & atlas.frame.binned.any()
    # A new frame has no splits, which may be enough to make room.
    factor = jnp.where(crowded & ~atlas.frame.split.any(), COARSER, 1)
    extent = atlas.extent._replace(fineness=atlas.extent.fineness * factor)
    categories = jnp.asarray(layout.categories)
    new, outdated = survey.frame(
        atlas.frame, extent, sample, ages < stored, categories, seed_key(0)
    )
    refined = survey.refined(atlas.frame, atlas.graph, dry)
    frame = either(outdated | crowded, new, refined)
    return frame, extent, outdated | crowded | (frame.split != atlas.frame.split).any()


def rebuilt(
    old: Atlas, values: Values, frame: Frame, replay: Replay, layout: Layout, tick: Array
) -> tuple[Graph, Values]:
    """The graph of the stored steps over new cells, and the old values carried over to it.

    The newest steps go in first, and the oldest cells are left out if room is short.
    """
    blank = _blank(old.graph.overflow, old.graph.tries.shape[1])

    def enter(age: Array, carry: tuple[Graph, Values]) -> tuple[Graph, Values]:
        step = layout.sketched(replay.read((tick - age)[None], jnp.zeros(1, jnp.int32)))
        between = frame.in_cells(step)
        graph, _ = carry[0].record(between, room=_room(blank))
        return graph, carry[1].carried(graph.find(between.obs)[0], values, old.node(step.obs)[0])

    stored = jnp.minimum(tick + 1, len(replay.rows))
    return jax.lax.fori_loop(0, stored, enter, (blank, Values.unknown(blank)))


def _blank(nodes: int, actions: int) -> Graph:
    return Graph.empty(KEYS, nodes, actions=actions, slots=SLOTS, outcomes=True)


def _room(graph: Graph) -> int:
    return graph.overflow * 3 // 4
