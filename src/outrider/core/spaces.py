"""What an agent knows of its task before it acts.

An observation is one float32 vector: its real numbers, then one index for each category.
"""

from msgspec import Struct

from outrider.core.goal import Goal
from outrider.core.images import Image
from outrider.core.scenery import Scenery


class Real(Struct, frozen=True):
    """A real entry, its usual range (None if unbounded) and how many cells suit it."""

    label: str
    low: float | None = None
    high: float | None = None
    bins: int = 10


class Category(Struct, frozen=True):
    """An entry that takes the values 0 to `size - 1`."""

    label: str
    size: int


class Spaces(Struct, frozen=True, cache_hash=True):
    """The entries of an observation and the number of actions."""

    actions: int
    reals: tuple[Real, ...] = ()
    categories: tuple[Category, ...] = ()
    digits: tuple[Category, ...] = ()
    """What a lone category stands for, as a mixed-radix number: Taxi's row, column and so on."""
    map_axes: tuple[int, int] = (0, 1)
    """Which of `axes` run across and up a drawing of the state space."""
    scenery: Scenery | None = None
    controls: int = 0
    """The entries of a continuous action, each from -1 to 1. `actions` then counts prototypes."""
    goal: Goal | None = None
    images: tuple[Image, ...] = ()
    """Runs of `reals` that networks convolve."""

    @property
    def width(self) -> int:
        return len(self.reals) + len(self.categories)

    @property
    def inputs(self) -> int:
        """The width of an observation with its categories written one-hot."""
        return len(self.reals) + sum(category.size for category in self.categories)

    @classmethod
    def of_reals(cls, count: int, actions: int = 0) -> "Spaces":
        """Spaces for a network that reads a plain vector."""
        return cls(actions, tuple(Real(str(entry)) for entry in range(count)))

    @property
    def axes(self) -> tuple[Real | Category, ...]:
        """The directions in which cells differ."""
        return self.reals + (self.digits or self.categories)
