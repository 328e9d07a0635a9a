"""Two dimensions of a task as a drawing's axes, with its scenery and subgoals."""

from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.image import AxesImage
from matplotlib.patches import Circle, Ellipse, Rectangle
from matplotlib.typing import ColorType

from outrider.analysis.figures.sheet import Sheet, number_ticks
from outrider.core.scenery import Scenery
from outrider.core.spaces import Category, Real, Spaces
from outrider.shaping.dimensions import every_dimension, map_dimensions

BINS = 30
MAX_CELL_BINS = 100
WALL, START, GOAL = "#aab1ba", "#1f5fbf", "#2a9d5c"
LANDMARKS = "Walls are grey, the start is the blue ring and the goal the green one."


class Plane(NamedTuple):
    """The two axes of the state space that are drawn, and how far each runs."""

    axes: list[Real | Category]
    limits: list[tuple[float, float]]
    scenery: Scenery | None

    @classmethod
    def over(cls, spaces: Spaces, dimensions: tuple[int, ...], points: np.ndarray) -> "Plane":
        """Bounded axes are drawn whole, and others as far as `points` reach. One makes a strip."""
        axes = [*(every_dimension(spaces)[n] for n in dimensions), Category("", 1)][:2]
        if scenery := scenery_over(spaces, dimensions):
            return cls(axes, list(zip(scenery.low, scenery.high, strict=True)), scenery)
        return cls(axes, [_limits(*pair) for pair in zip(axes, points.T, strict=True)], None)

    @property
    def bins(self) -> list[int]:
        """For a heat map: one for each cell, where an axis has few enough cells."""
        tiled = bool(self.scenery and self.scenery.places)
        sizes = [round(high - low) for low, high in self.limits]
        return [
            size if (tiled or isinstance(axis, Category)) and size <= MAX_CELL_BINS else BINS
            for axis, size in zip(self.axes, sizes, strict=True)
        ]

    @property
    def aspect(self) -> float | None:
        """Width over height, where both axes are in the same unit."""
        width, height = np.ptp(self.limits, axis=1)
        return width / height if self.scenery else None

    def panel(self, sheet: Sheet, index: int, title: str) -> Axes:
        across, up = (axis.label for axis in self.axes)
        if self.scenery and across.startswith("obs["):
            across, up = "x", "y"
        return self.frame(sheet.panel(index, title, across, up, self.aspect))

    def frame(self, panel: Axes) -> Axes:
        """Set the limits and ticks, and draw any scenery."""
        across, up = self.axes
        downward = self.scenery.downward if self.scenery else up.label == "row"
        panel.set_xlim(*self.limits[0])
        panel.set_ylim(*sorted(self.limits[1], reverse=downward))
        panel.spines[:].set_visible(True)
        for axis, ticks in ((across, panel.xaxis), (up, panel.yaxis)):
            if isinstance(axis, Category):
                number_ticks(ticks, whole=True)
        if not up.label:
            panel.set_yticks([])
        if self.scenery:
            _draw_scenery(panel, self.scenery)
        return panel

    def histogram(
        self, points: np.ndarray, weights: np.ndarray | None = None, bins: list[int] | None = None
    ) -> np.ndarray:
        """Totals as [x, y]. Points beyond the limits count in the outermost bins."""
        x, y = np.clip(points, *np.transpose(self.limits)).T
        return np.histogram2d(x, y, bins or self.bins, self.limits, weights=weights)[0]

    def image(self, panel: Axes, values: np.ndarray, **colours: object) -> AxesImage:
        """Draw a `histogram`."""
        options: dict = {"origin": "lower", "aspect": "auto", "interpolation": "none"} | colours
        return panel.imshow(values.T, extent=(*self.limits[0], *self.limits[1]), **options)

    def series(
        self, panel: Axes, centres: np.ndarray, radii: np.ndarray, colour: ColorType
    ) -> list[Artist]:
        """Numbered subgoals, joined in order. Where a coordinate is NaN, a subgoal is a band."""
        limits, free = np.array(self.limits), np.isnan(centres)
        centres = np.where(free, limits.mean(1), centres)
        sizes = np.where(free, np.ptp(limits, axis=1), 2 * radii)
        look = {"facecolor": to_rgba(colour, 0.3), "edgecolor": colour, "zorder": 3}
        drawn: list[Artist] = [*panel.plot(*centres.T, color=colour, linewidth=1, zorder=2.5)]
        for index, ((x, y), (width, height)) in enumerate(zip(centres, sizes, strict=True)):
            shape = (
                Rectangle((x - width / 2, y - height / 2), width, height, **look)
                if free[index].any()
                else Ellipse((x, y), width, height, **look)
            )
            number = panel.text(x, y, str(index + 1), ha="center", va="center_baseline", zorder=4)
            drawn += [panel.add_patch(shape), number]
        return drawn


def scenery_over(spaces: Spaces, dimensions: tuple[int, ...]) -> Scenery | None:
    """The task's scenery, if these are the dimensions that it lies in."""
    return spaces.scenery if dimensions == map_dimensions(spaces) else None


def _draw_scenery(panel: Axes, scenery: Scenery) -> None:
    """Over images and cells, whose bins straddle the walls, but under lines."""
    # Edges of the same colour close the seams between walls that touch.
    walls = PolyCollection(scenery.walls, color=WALL, linewidth=0.4, zorder=1.5)
    panel.add_collection(walls, autolim=False)
    # Rings, since a disc would hide the very cells where reward is found.
    for disc, colour in [(scenery.start, START), *((goal, GOAL) for goal in scenery.goals)]:
        look = {"fill": False, "edgecolor": colour, "linewidth": 1.6, "zorder": 2.2}
        panel.add_patch(Circle((disc.x, disc.y), disc.radius, **look))


def _limits(axis: Real | Category, seen: np.ndarray) -> tuple[float, float]:
    if isinstance(axis, Category):
        return -0.5, axis.size - 0.5
    if axis.low is not None and axis.high is not None and axis.low < axis.high:
        return axis.low, axis.high
    margin = 0.05 * float(np.ptp(seen)) or 0.5
    return seen.min() - margin, seen.max() + margin
