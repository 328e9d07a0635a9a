"""How each entry is named and drawn. A method keeps its colour throughout a report."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.lines import Line2D

from outrider.analysis.curves import Curve
from outrider.analysis.results import Result
from outrider.analysis.wording import variation

# Okabe and Ito's colours without their yellow, then some of Paul Tol's muted scheme.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333"),
    *("#882255", "#999933", "#332288", "#44aa99", "#888888"),
)
_DASHES = ("solid", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)), (0, (2.2, 2.2)))


class Style(NamedTuple):
    name: str
    colour: str
    dashes: Any = "solid"

    def handle(self) -> Line2D:
        return Line2D([], [], color=self.colour, linestyle=self.dashes, linewidth=2)

    def draw(self, axes: Axes, curve: Curve, **line: Any) -> None:
        """A line with its band."""
        if len(curve.x) == 1:
            line["marker"] = "o"
        axes.plot(curve.x, curve.y.value, color=self.colour, linestyle=self.dashes, **line)
        if np.isfinite(curve.y.low).any():
            band = {"color": self.colour, "alpha": 0.14, "linewidth": 0}
            axes.fill_between(curve.x, curve.y.low, curve.y.high, **band)


class Palette:
    def __init__(self, methods: Iterable[str]) -> None:
        self._ranks = {method: rank for rank, method in enumerate(dict.fromkeys(methods))}

    def colour(self, method: str) -> str:
        return nth_colour(self._ranks[method])

    def styles(self, lines: list[tuple[str, dict[str, Any]]]) -> list[Style]:
        """For lines drawn together, by method and varied settings.

        Lines of one method take shades of its colour, and dashes tell apart all that share one.
        """
        colours, styles = [self.colour(method) for method, _ in lines], []
        for index, (method, varied) in enumerate(lines):
            rank, count = colours[:index].count(colours[index]), colours.count(colours[index])
            siblings = [other for other, _ in lines].count(method)
            colour = _shade(colours[index], rank / (count - 1)) if siblings > 1 else colours[index]
            name = f"{method} {variation(varied)}".rstrip()
            styles.append(Style(name, colour, _DASHES[rank % len(_DASHES)]))
        return styles

    def of(self, results: list[Result]) -> list[Style]:
        return self.styles([(result.entry.method, result.entry.varied) for result in results])

    def alone(self, result: Result) -> Style:
        return self.of([result])[0]


def nth_colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def _shade(colour: str, position: float) -> str:
    """From darker at 0 to lighter at 1."""
    rgb, shift = np.array(to_rgb(colour)), 0.95 * position - 0.5
    red, green, blue = rgb + shift * (rgb if shift < 0 else 1 - rgb)
    return to_hex((red, green, blue))
