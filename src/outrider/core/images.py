"""Images among an observation's real entries."""

import math
from collections.abc import Iterator
from typing import Any

from msgspec import Struct


class Image(Struct, frozen=True):
    """A run of entries in the order [planes, rows, columns, channels].

    Planes are stacked frames, or channels that come first.
    """

    at: int
    shape: tuple[int, int, int, int]

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def pieces(images: tuple[Image, ...], width: int) -> Iterator[tuple[slice, Image | None]]:
    """The entries up to `width` as runs, in order, each with the image that it is, if any."""
    start = 0
    for image in images:
        if start < image.at:
            yield slice(start, image.at), None
        start = image.at + image.size
        yield slice(image.at, start), image
    if start < width:
        yield slice(start, width), None


def pixels(entries: Any, image: Image) -> Any:
    """An image's entries as [batch, planes, rows, columns, channels]."""
    return entries.reshape(-1, *image.shape)
