"""How the ball moves, in arithmetic that NumPy and JAX both run."""

import math
from typing import Any, NamedTuple, final

import equinox as eqx
import jax
import numpy as np

from outrider.core.scenery import Scenery

SUBSTEPS = 20
THRUST = 0.2
TOP_SPEED = 2.0
DRAG = 0.995
ACTIONS = 5
COAST = 4
SQUARES = 32
# An edge is hit if the ball heads for it at an angle of at most pi / 1.99.
APPROACH = math.cos(math.pi / 1.99)


class Flight(NamedTuple):
    """The ball partway through a step."""

    x: Any
    y: Any
    x_speed: Any
    y_speed: Any
    left: Any
    """Substeps to go, or -1 once the ball is in the target."""
    clear: Any
    """Substeps until the next at which anything could be hit."""


@final
class Table(eqx.Module):
    """The published simulator tests every edge at each of a step's 20 substeps.

    Distance to an edge is convex along a straight path, so it falls no faster than it does now.
    That says how many substeps are sure to be free, and those are taken at once.
    """

    nearby: Any
    """[column, row, field, edge]: the edges that one step from a square of the board could touch.
    The fields are the start's x and y, the direction's x and y, the length and the polygon."""
    radius: Any
    target: Any

    def __init__(self, layout: Scenery) -> None:
        # The last edge is out of reach, and fills the lists to one length.
        walls = [np.array(wall) for wall in (*layout.walls, ((9.0, 9.0), (9.0, 10.0)))]
        starts = np.concatenate(walls)
        spans = np.concatenate([np.roll(wall, -1, 0) - wall for wall in walls])
        lengths = np.hypot(*spans.T)
        polygons = np.repeat(np.arange(len(walls)), list(map(len, walls)))
        edges = np.array([*starts.T, *spans.T / lengths, lengths, polygons])
        self.radius, self.target = layout.start.radius, np.array(layout.goals[0])
        x, y = (np.indices((SQUARES, SQUARES))[..., None] + 0.5) / SQUARES
        flown = math.sqrt(2) * TOP_SPEED * self.radius * (1 + 1 / SUBSTEPS)
        near = _Gaps.from_edges(edges, x, y, 0).distance <= self.radius + flown + 0.71 / SQUARES
        listed = np.argsort(~near, -1, kind="stable")[..., : max(near.sum(-1).max(), 1)]
        listed[~np.take_along_axis(near, listed, -1)] = -1
        self.nearby = np.moveaxis(edges[:, listed], 0, 2)

    def move(self, state: Any, action: Any) -> tuple[Any, Any]:
        """The position and velocity after one step, and whether the ball is in the target."""
        xp = state.__array_namespace__()
        pushes = (action == 0) * 1.0 - (action == 2), (action == 3) * 1.0 - (action == 1)
        speeds = [_limited(state[2 + axis] + THRUST * pushes[axis]) for axis in range(2)]
        one = xp.ones_like(state[0])
        flight = Flight(state[0], state[1], speeds[0], speeds[1], SUBSTEPS * one, one)
        square = xp.minimum(xp.maximum(state[:2] * SQUARES, 0), SQUARES - 1).astype(int)
        edges = xp.asarray(self.nearby)[square[0], square[1]]
        if xp is np:
            while flight.left > 0:
                flight = self._fly(flight, edges)
        else:
            flight = jax.lax.while_loop(
                lambda now: now.left > 0, lambda now: self._fly(now, edges), flight
            )
        holed = flight.left < 0
        inside = [xp.where(p > 1, 0.95, xp.where(p < 0, 0.05, p)) for p in flight[:2]]
        slowed = xp.stack([*inside, DRAG * flight.x_speed, DRAG * flight.y_speed])
        return xp.where(holed, xp.stack(flight[:4]), slowed), holed

    def _fly(self, flight: Flight, edges: Any) -> Flight:
        """Go to the next substep that could matter, bounce there, and see how far is clear."""
        xp, stride = flight.x.__array_namespace__(), self.radius / SUBSTEPS
        x, y, x_speed, y_speed, left, clear = flight
        x, y, left = x + clear * stride * x_speed, y + clear * stride * y_speed, left - clear
        gaps = _Gaps.from_edges(edges, x, y, self.radius)
        hit = gaps.struck(x_speed, y_speed).astype(edges.dtype)
        marks = 1, edges[2], edges[3], edges[5], edges[5] ** 2
        hits, x_edge, y_edge, polygons, squares = ((hit * mark).sum() for mark in marks)
        sliding = xp.where(hits == 1, 2 * (x_speed * x_edge + y_speed * y_edge), 0)
        x_speed = xp.where(hits > 0, _limited(sliding * x_edge - x_speed), x_speed)
        y_speed = xp.where(hits > 0, _limited(sliding * y_edge - y_speed), y_speed)
        again = (left == 0) & (hits > 0) & (hits * squares == polygons**2)
        x, y = x + again * stride * x_speed, y + again * stride * y_speed
        hole = _Gaps.to(self.target[0] - x, self.target[1] - y, self.target[2])
        time = xp.minimum(gaps.time(x_speed, y_speed).min(), hole.time(x_speed, y_speed))
        clear = xp.maximum(xp.ceil(time / stride - 0.01), 1)
        holed = hole.distance < hole.reach
        free = xp.where((clear > left) & ~holed, left, 0)
        x, y = x + free * stride * x_speed, y + free * stride * y_speed
        return Flight(x, y, x_speed, y_speed, xp.where(holed, -1, left - free), clear)


class _Gaps(NamedTuple):
    """From the ball to the nearest point of things that it touches within `reach`."""

    x: Any
    y: Any
    distance: Any
    reach: Any

    @classmethod
    def to(cls, x: Any, y: Any, reach: Any) -> "_Gaps":
        return cls(x, y, x.__array_namespace__().sqrt(x * x + y * y), reach)

    @classmethod
    def from_edges(cls, edges: Any, x: Any, y: Any, reach: Any) -> "_Gaps":
        xp, (x0, y0, x_along, y_along, length, _) = edges.__array_namespace__(), edges
        nearest = xp.minimum(xp.maximum((x - x0) * x_along + (y - y0) * y_along, 0), length)
        return cls.to(x0 + nearest * x_along - x, y0 + nearest * y_along - y, reach)

    def closing(self, x_speed: Any, y_speed: Any) -> Any:
        """The speed of approach, plus the slack that the angle allows, times the distance."""
        speed = self.x.__array_namespace__().sqrt(x_speed * x_speed + y_speed * y_speed)
        return self.x * x_speed + self.y * y_speed - APPROACH * speed * self.distance

    def struck(self, x_speed: Any, y_speed: Any) -> Any:
        return (self.distance <= self.reach) & (self.closing(x_speed, y_speed) >= 0)

    def time(self, x_speed: Any, y_speed: Any) -> Any:
        """The least time before a touch."""
        xp, closing = self.x.__array_namespace__(), self.closing(x_speed, y_speed)
        time = (self.distance - self.reach) * self.distance / xp.maximum(closing, 1e-12)
        return xp.where(closing >= 0, time, 1.0)


def _limited(speed: Any) -> Any:
    xp = speed.__array_namespace__()
    return xp.minimum(xp.maximum(speed, -TOP_SPEED), TOP_SPEED)
