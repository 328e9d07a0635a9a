"""Pinball's layout files."""

from pathlib import Path

import numpy as np
from msgspec.structs import replace

from outrider.core.errors import InputError, unknown
from outrider.core.scenery import Disc, Point, Scenery
from outrider.core.text_files import Line, read_lines

MAX_POLYGONS = 1000
MAX_CORNERS = 10_000

_FORMS = {
    "ball": ("a radius", lambda count: count == 1),
    "target": ("x, y and a radius", lambda count: count == 3),
    "start": ("pairs of x and y", lambda count: count > 0 and count % 2 == 0),
    "polygon": ("three pairs of x and y or more", lambda count: count > 4 and count % 2 == 0),
}


def own_layout() -> Scenery:
    """Outrider's layout, with a subgoal at the end of each baffle."""
    layout = read_layout(Path(__file__).with_name("switchback.cfg"))
    return replace(layout, subgoals=(((0.72, 0.36), (0.3, 0.66)),))


def read_layout(path: Path) -> Scenery:
    entries: dict[str, list[tuple[Line, list[float]]]] = {kind: [] for kind in _FORMS}
    for line in read_lines(path):
        kind, numbers = _entry(line)
        if kind != "polygon" and entries[kind]:
            raise line.error(f"this is a second {kind} line.")
        entries[kind].append((line, numbers))
    polygons = entries.pop("polygon")
    for kind in (kind for kind, found in entries.items() if not found):
        raise InputError(f"{path} has no {kind} line, which gives {_FORMS[kind][0]}.")
    if len(polygons) > MAX_POLYGONS or sum(len(x) for _, x in polygons) > 2 * MAX_CORNERS:
        raise InputError(f"{path} has over {MAX_POLYGONS:,} polygons or {MAX_CORNERS:,} corners.")
    ((_, (radius,)),), ((_, target),), ((_, start),) = entries.values()
    walls = tuple(_polygon(*entry) for entry in polygons)
    body = Disc(start[0], start[1], radius)
    layout = Scenery((0.0, 0.0), (1.0, 1.0), walls, body, (Disc(*target),), downward=True)
    for kind, ((line, numbers),) in entries.items():
        if kind != "start" and not 0 < numbers[-1] <= 0.5:
            raise line.error(f"the {kind}'s radius must be above 0 and at most 0.5.")
        if kind != "ball" and not layout.on_map(np.array(numbers[:2])):
            raise line.error(f"the {kind} is off the map, which runs from 0 to 1.")
        if kind != "ball" and layout.in_wall(np.array(numbers[:2])):
            raise line.error(f"the {kind} is inside an obstacle.")
    return layout


def _entry(line: Line) -> tuple[str, list[float]]:
    text = line.text.partition("#")[0].replace(";", " ").replace('"', " ")
    # Beside decimal points, or after the first word, commas can only be separators.
    if "." in text or "," in "".join(text.split()[:1]):
        text = text.replace(",", " ")
    kind, *words = text.split() or [line.text]
    if (kind := kind.lower()) not in _FORMS:
        raise line.error(str(unknown("keyword", kind[:40], _FORMS)))
    form, fits = _FORMS[kind]
    numbers = [line.number(word) for word in words]
    if not fits(len(numbers)):
        raise line.error(f"{kind} takes {form}, and this has {len(numbers)} numbers.")
    if any(abs(number) > 2 for number in numbers):
        raise line.error(f"the {kind} is far off the map, which runs from 0 to 1.")
    return kind, numbers


def _polygon(line: Line, numbers: list[float]) -> tuple[Point, ...]:
    """Its corners, without repeats: some files close a polygon by its first corner again."""
    corners = list(zip(numbers[::2], numbers[1::2], strict=True))
    following = corners[1:] + corners[:1]
    distinct = tuple(one for one, other in zip(corners, following, strict=True) if one != other)
    if len(distinct) < 3:
        raise line.error("a polygon needs three different corners.")
    return distinct
