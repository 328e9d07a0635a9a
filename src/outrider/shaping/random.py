"""Subgoals that know nothing of the task: the control for a person's."""

from typing import Annotated, ClassVar, final

import numpy as np
from msgspec import Meta

from outrider.core.errors import InputError
from outrider.core.part import static
from outrider.core.spaces import Category, Spaces
from outrider.core.values import Natural, NonNegative
from outrider.shaping.aggregation import AbstractAggregation
from outrider.shaping.dimensions import every_dimension, map_dimensions
from outrider.shaping.regions import Regions, regions

Few = Annotated[int, Meta(ge=1, le=100)]


@final
class RandomSubgoals(AbstractAggregation):
    """Shape as `subgoals` does, from points drawn uniformly over the map's free space."""

    name: ClassVar[str] = "random-subgoals"

    count: Few = static(2)
    """Subgoals in a series."""
    series: Few = static(100)
    """How many series to draw. Each seed of a run follows one of them."""
    radius: NonNegative | None = static(None)
    seed: Natural = static(0)

    def regions(self, spaces: Spaces) -> Regions:
        random, scenery = np.random.default_rng(self.seed), spaces.scenery
        dimensions, wanted = map_dimensions(spaces), self.series * self.count
        points = np.zeros((0, len(dimensions)))
        while len(points) < wanted:
            drawn = np.column_stack([_draw(spaces, n, random, wanted) for n in dimensions])
            points = np.vstack([points, drawn[~scenery.in_wall(drawn)] if scenery else drawn])
        series = points[:wanted].reshape(self.series, self.count, -1).tolist()
        rows = [[(*point, self.radius) for point in listed] for listed in series]
        return regions(spaces, dimensions, rows)


def _draw(spaces: Spaces, dimension: int, random: np.random.Generator, count: int) -> np.ndarray:
    axis = every_dimension(spaces)[dimension]
    if isinstance(axis, Category):
        return random.integers(axis.size, size=count)
    if axis.low is None or axis.high is None:
        raise InputError(
            f"random-subgoals draws from a bounded map, and {axis.label} has no bounds."
        )
    drawn = random.uniform(axis.low, axis.high, count)
    return drawn if dimension < len(spaces.reals) else drawn.round()
