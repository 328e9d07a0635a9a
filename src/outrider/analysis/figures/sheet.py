"""A grid of panels laid out in inches, and the style that all figures share.

Matplotlib's own layout engines draw a figure several times over, which would be most of the
report's time.
"""

import contextlib
import math
import textwrap
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from outrider.analysis.escaping import printable

WIDTH = 10.0
CHARACTER = 0.068
"""About how wide a character of a label is."""
INK, MUTED, FAINT = "#22272e", "#6a737d", "#dde1e6"

_LEFT, _RIGHT, _ABOVE, _BELOW = 0.72, 0.16, 0.3, 0.52
_LEGEND_LINE = 0.2
_WIDE_FONTS = ("Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "font.size": 8.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.titlesize": 9.0,
    "axes.titley": 1.0,
    "axes.titlelocation": "left",
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.xmargin": 0.02,
    "grid.color": "#eceef1",
    "grid.linewidth": 0.6,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelsize": 8.0,
    "ytick.labelsize": 8.0,
    "xtick.major.size": 2.5,
    "ytick.major.size": 0.0,
    "lines.linewidth": 1.4,
    "legend.frameon": False,
    "savefig.dpi": 150,
    "svg.fonttype": "none",
    "svg.hashsalt": "outrider",
    # Many publishers refuse the default, Type 3 fonts.
    "pdf.fonttype": 42,
}


class Drawing(NamedTuple):
    figure: Figure
    title: str
    caption: str


@contextlib.contextmanager
def house_style() -> Iterator[None]:
    """Draw and render inside this. It hides the user's Matplotlib settings, then restores them."""
    installed = fontManager.get_font_names()
    fonts = ["DejaVu Sans", *(name for name in _WIDE_FONTS if name in installed), "sans-serif"]
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        matplotlib.rcParams["font.family"] = fonts
        # The page holds text as text, so the browser finds a font even where we have none.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
        yield


class Sheet:
    """Equal panels, each `height` inches tall, with `header` inches free above every row.

    The first row has `top` inches more. With too small a `gap` for labels, only the first column's
    vertical axis has them.
    """

    def __init__(
        self,
        rows: int,
        columns: int,
        height: float = 2.0,
        *,
        width: float = WIDTH,
        header: float = 0.0,
        top: float = 0.0,
        left: float = 0.0,
        right: float = 0.0,
        gap: float = _LEFT,
    ) -> None:
        self._shared = gap < _LEFT
        self._columns, self._height, self._header = columns, height, header + top
        self._left, self._pitch = max(left, _LEFT), header + _ABOVE + height + _BELOW
        self._stride = (width - self._left - right + gap) / columns
        self.panel_width = self._stride - gap - _RIGHT
        self.figure = Figure((width, top + rows * self._pitch))

    @classmethod
    def for_panels(cls, count: int) -> "Sheet":
        """Small multiples on common axes, in rows as full as can be."""
        columns = min(count, 4 if -count % 4 <= -count % 3 else 3)
        width = min(WIDTH, 4.2 * columns)
        return cls(math.ceil(count / columns), columns, 2.1, width=width, gap=0.0)

    def panel(
        self, index: int, title: str = "", x: str = "", y: str = "", aspect: float | None = None
    ) -> Axes:
        """The panel at `index`, counted along the rows, shrunk to any `aspect` (width / height)."""
        width = min(self.panel_width, self._height * aspect) if aspect else self.panel_width
        height = width / aspect if aspect else self._height
        row, column = divmod(index, self._columns)
        left, top = self._left + column * self._stride, self._top(row) - self._header - _ABOVE
        axes = self._axes(left, top - height, width, height)
        room = int((self.panel_width + _RIGHT) / CHARACTER)
        lines = textwrap.wrap(shortened(title, 2 * room), int(1.15 * room))
        axes.set_title("\n".join(lines), pad=4, fontsize=9 if len(title) <= room else 7.5)
        axes.set_xlabel(shortened(x, room))
        axes.set_ylabel(shortened(y, int(self._height / CHARACTER) + 4))
        axes.xaxis.set_label_coords(0.5, -0.25 / height)
        axes.yaxis.set_label_coords(-0.48 / width, 0.5)
        number_ticks(axes.xaxis, gaps=5 if width > 1.85 else 3)
        number_ticks(axes.yaxis)
        if column and self._shared:
            axes.set_ylabel("")
            axes.tick_params(labelleft=False)
        return axes

    def legend(self, row: int, handles: list[Artist], labels: list[str]) -> None:
        """Needs a header of `legend_height(labels)`."""
        self.figure.legend(
            handles,
            [shortened(label) for label in labels],
            loc="upper left",
            bbox_to_anchor=(self._left - 0.1, self._top(row)),
            bbox_transform=self.figure.dpi_scale_trans,
            ncols=_legend_columns(labels, self.figure.get_figwidth()),
            borderaxespad=0.2,
            handlelength=2.4,
            columnspacing=1.4,
        )

    def colour_bar(self, panel: Axes, colours: ScalarMappable) -> None:
        """In the gap to the right of `panel`."""
        _, bottom, right, top = (edge / self.figure.dpi for edge in panel.bbox.extents)
        bar = self.figure.colorbar(colours, self._axes(right + 0.06, bottom, 0.08, top - bottom))
        bar.ax.yaxis.set_major_formatter(FuncFormatter(tick_text))
        bar.ax.minorticks_off()
        bar.ax.spines["outline"].set_visible(False)

    def _top(self, row: int) -> float:
        return self.figure.get_figheight() - row * self._pitch

    def _axes(self, left: float, bottom: float, width: float, height: float) -> Axes:
        across, up = self.figure.get_size_inches()
        return self.figure.add_axes((left / across, bottom / up, width / across, height / up))


def legend_height(labels: list[str], width: float = WIDTH) -> float:
    return _LEGEND_LINE * math.ceil(len(labels) / _legend_columns(labels, width)) + 0.04


def _legend_columns(labels: list[str], width: float) -> int:
    widths = [CHARACTER * len(shortened(label)) + 0.55 for label in labels]
    room = width - _LEFT
    return max(1, len(labels) if sum(widths) <= room else int(room / max(widths)))


def shortened(text: str, length: int = 60) -> str:
    """Cut in the middle, since the labels of one experiment tend to differ at the end."""
    text = " ".join(printable(text).split())
    if len(text) <= length:
        return text
    return f"{text[: length // 3]}\N{HORIZONTAL ELLIPSIS}{text[length // 3 - length + 1 :]}"


def tick_text(value: float, _position: object = None) -> str:
    for unit, size in (("M", 1e6), ("k", 1e3)):
        if size <= abs(value) < 1e9:
            return f"{tick_text(value / size)}{unit}"
    return f"{round(value, 12) + 0.0:.5g}".replace("-", "\N{MINUS SIGN}")


def number_ticks(axis: Axis, whole: bool = False, gaps: int = 5) -> None:
    steps, fewest = [1, 2, 5, 10], (gaps + 1) // 2
    axis.set_major_locator(MaxNLocator(gaps, steps=steps, min_n_ticks=fewest, integer=whole))
    axis.set_major_formatter(FuncFormatter(tick_text))


def logarithmic(axes: Axes, direction: str) -> None:
    """Matplotlib's own labels for a log scale are mathtext, which the house style turns off."""
    axes.set(**{f"{direction}scale": "log"})
    axis = getattr(axes, f"{direction}axis")
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1,) if high > 100 * low else (1, 2, 5), numticks=7))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(tick_text))
