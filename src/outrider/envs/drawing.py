"""Frames of a task's scenery, for Gymnasium's `render`."""

import functools

import numpy as np
from PIL import Image, ImageDraw

from outrider.core.scenery import Disc, Point, Scenery

PIXELS = 512


def frame(scenery: Scenery, body: Point, goals: tuple[Disc, ...] | None = None) -> np.ndarray:
    """An RGB image with the body at `body`, and `goals` in place of the scenery's own."""
    image = _background(scenery).copy()
    discs = [(goal, "#2a9d5c") for goal in goals or scenery.goals]
    for disc, colour in [*discs, (Disc(*body, scenery.start.radius), "#1f5fbf")]:
        radius = max(disc.radius * _scale(scenery), 3)
        ImageDraw.Draw(image).circle(_pixel(scenery, disc[:2]), radius, colour)
    return np.array(image)


@functools.lru_cache(maxsize=4)
def _background(scenery: Scenery) -> Image.Image:
    # Video codecs want sides in multiples of 16.
    sides = np.ceil(np.subtract(scenery.high, scenery.low) * _scale(scenery) / 16 - 1e-6) * 16
    image = Image.new("RGB", (int(sides[0]), int(sides[1])), "white")
    for wall in scenery.walls:
        ImageDraw.Draw(image).polygon([_pixel(scenery, corner) for corner in wall], "#555555")
    return image


def _scale(scenery: Scenery) -> float:
    return PIXELS / np.subtract(scenery.high, scenery.low).max()


def _pixel(scenery: Scenery, point: Point) -> Point:
    down = point[1] - scenery.low[1] if scenery.downward else scenery.high[1] - point[1]
    return (point[0] - scenery.low[0]) * _scale(scenery), down * _scale(scenery)
