"""The window in which subgoals are clicked."""

from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.artist import Artist
from matplotlib.backend_bases import MouseButton
from matplotlib.backends.registry import backend_registry
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from outrider.analysis.figures.plane import LANDMARKS
from outrider.analysis.figures.sheet import INK, shortened
from outrider.analysis.wording import plural
from outrider.cli.picker.board import Board
from outrider.core.errors import InputError
from outrider.shaping.subgoal_file import Row

SUBGOAL, REFUSAL = "#d55e00", "#b3261e"
_KEYS = (
    "Left click: add the next subgoal.   Right click or Backspace: remove the last.\n"
    "Enter or closing the window: save.   Escape: quit without saving."
)


class NoDisplayError(Exception):
    """Matplotlib cannot open a window."""


class Window:
    def __init__(self, board: Board, title: str, rows: list[Row]) -> None:
        self._board, self._rows, self._plane = board, list(rows), board.plane(rows)
        self._drawn: list[Artist] = []
        self._abandoned = False
        strip = len(board.dimensions) == 1
        self._figure = figure = _figure((7.5, 2.8) if strip else (7.0, 7.4))
        self._axes = figure.add_axes((0.1, 0.36, 0.85, 0.3) if strip else (0.11, 0.12, 0.84, 0.76))
        self._draw_map(title)
        figure.text(0.5, 0.98, _KEYS, ha="center", va="top")
        self._status = figure.text(0.5, 0.02, "", ha="center", fontsize=10, wrap=True)
        figure.canvas.mpl_connect("button_press_event", self._clicked)
        figure.canvas.mpl_connect("key_press_event", self._pressed)
        self._show_rows()

    def choose(self) -> list[Row] | None:
        """Wait until the window closes. None means that the user quit without saving."""
        try:
            pyplot.show(block=True)
        finally:
            pyplot.close(self._figure)
        return None if self._abandoned else self._rows

    def _draw_map(self, title: str) -> None:
        plane, axes, walk = self._plane, self._axes, self._board.walk
        plane.frame(axes)
        if plane.scenery:
            axes.set_aspect("equal")
        else:
            visits = np.ma.masked_equal(plane.histogram(walk), 0)
            # From below one visit, so that a single one shows against the white of none.
            plane.image(axes, visits, cmap="Blues", norm=LogNorm(0.3, 10 * visits.max()))
        key = (
            LANDMARKS if plane.scenery else f"Darker is where {len(walk):,} random steps went more."
        )
        axes.set_title(f"{shortened(title)}\n{key}")
        axes.set(xlabel=shortened(plane.axes[0].label), ylabel=shortened(plane.axes[1].label))

    def _clicked(self, event: Any) -> None:
        if self._figure.canvas.widgetlock.locked():  # by the toolbar's zoom or pan
            return
        if event.button == MouseButton.RIGHT:
            self._remove()
        elif event.button == MouseButton.LEFT:
            point = self._axes.transData.inverted().transform((event.x, event.y))
            self._add(self._board.row(point.tolist()), inside=event.inaxes is self._axes)

    def _pressed(self, event: Any) -> None:
        if event.key == "backspace":
            self._remove()
        elif event.key in ("enter", "escape"):
            self._abandoned = event.key == "escape"
            pyplot.close(self._figure)

    def _add(self, row: Row, inside: bool) -> None:
        try:
            self._board.regions([*self._rows, row])
            if not inside:
                raise InputError("That click is off the map.")
        except InputError as error:
            self._say(str(error), REFUSAL)
        else:
            self._rows.append(row)
            self._show_rows()

    def _remove(self) -> None:
        del self._rows[-1:]
        self._show_rows()

    def _show_rows(self) -> None:
        for artist in self._drawn:
            artist.remove()
        centres, radii = self._board.shapes(self._rows)
        self._drawn = self._plane.series(self._axes, centres, radii, SUBGOAL)
        self._say(f"{plural(len(self._rows), 'subgoal')} chosen.", INK)

    def _say(self, text: str, colour: str) -> None:
        self._status.set(text=text, color=colour)
        self._figure.canvas.draw_idle()


def is_interactive() -> bool:
    return backend_registry.resolve_backend(pyplot.get_backend())[1] is not None


def _figure(size: tuple[float, float]) -> Figure:
    try:
        if is_interactive():
            return pyplot.figure("outrider subgoals", size)
    except ImportError as error:  # a backend that was asked for by name
        raise NoDisplayError(error) from None
    raise NoDisplayError(f"Matplotlib's backend is {pyplot.get_backend()}")
