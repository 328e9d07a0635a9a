"""BEAG's graph: waypoints laid over the goal space before anything is known of it."""

import dataclasses
import itertools

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from outrider.core.goal import distance
from outrider.core.random import best

RANDOM_NEIGHBOURS = 40
# Floats hold the lattice's whole numbers exactly, and this is beyond any of them.
NOWHERE = 1e7


class Lattice(eqx.Module):
    """Coordinates and spacings count the finest spacing allowed. Nodes are only ever added."""

    origin: Float[Array, " goal"]
    unit: Float[Array, ""]
    extent: Float[Array, " goal"]
    coordinates: Float[Array, "nodes goal"]
    spacings: Float[Array, " nodes"]
    """Zero where there is no node yet."""
    attempts: Int[Array, " nodes"]
    successes: Int[Array, " nodes"]
    neighbours: Int[Array, "edges nodes"]
    lengths: Float[Array, "edges nodes"]
    """In the goals' own units; infinite where there is no edge."""

    @classmethod
    def grid(
        cls, origin: np.ndarray, shape: tuple[int, ...], spacing: float, halvings: int, room: int
    ) -> "Lattice":
        step = 2.0**halvings
        points = np.indices(shape).reshape(len(shape), -1).T * step
        unused = (0, room - len(points))
        coordinates = np.pad(points, (unused, (0, 0)), constant_values=NOWHERE)
        spacings = np.pad(np.full(len(points), step), unused)
        lattice = cls._of(origin, spacing / step, points[-1], coordinates, spacings)
        # Without the barrier, XLA would sort the constants as it compiles, and slowly.
        return jax.lax.optimization_barrier(lattice)._joined()

    @classmethod
    def random(
        cls, low: np.ndarray, high: np.ndarray, count: int, spacing: float, key: PRNGKeyArray
    ) -> "Lattice":
        """Uniform points, joined at a length of `spacing` to those within it."""
        extent = (high - low) / spacing
        points = jax.random.uniform(key, (count, len(low))) * extent[None]
        apart = distance(points[:, None], points[None]) + jnp.where(jnp.eye(count), jnp.inf, 0)
        near, neighbours = jax.lax.top_k(-apart, min(RANDOM_NEIGHBOURS, count))
        lengths = jnp.where(-near <= 1.01, spacing, jnp.inf).astype(float)
        lattice = cls._of(low, spacing, extent, points, jnp.ones(count))
        return dataclasses.replace(lattice, neighbours=neighbours.T, lengths=lengths.T)

    @classmethod
    def _of(cls, *layout: object) -> "Lattice":
        arrays = [jnp.asarray(x, float) for x in layout]
        counts = jnp.zeros(len(arrays[-1]), int)
        return cls(*arrays, counts, counts, counts[None], arrays[-1][None])  # pyright: ignore[reportCallIssue]

    @property
    def positions(self) -> Float[Array, "nodes goal"]:
        return self.origin[None] + self.unit * self.coordinates

    @property
    def untried(self) -> Bool[Array, " nodes"]:
        return (self.spacings > 0) & (self.attempts == 0)

    def position(self, nodes: Int[Array, " n"]) -> Float[Array, "n goal"]:
        return self.origin[None] + self.unit * self.coordinates[nodes]

    def blocked(self, patience: int) -> Bool[Array, " nodes"]:
        """Never reached, in more than `patience` attempts."""
        return (self.attempts > patience) & (self.successes == 0)

    def beside(self, nodes: Bool[Array, " nodes"]) -> Bool[Array, " nodes"]:
        """Which nodes have an edge to one of these."""
        return (jnp.isfinite(self.lengths) & nodes[self.neighbours]).any(0)

    def counted(self, attempts: Array, successes: Array) -> "Lattice":
        totals = {"attempts": self.attempts + attempts, "successes": self.successes + successes}
        return dataclasses.replace(self, **totals)

    def coarsest(self, among: Bool[Array, " nodes"], key: PRNGKeyArray) -> Bool[Array, " nodes"]:
        """One of the nodes of the largest spacing, if that can still be halved."""
        spacings = jnp.where(among & (self.spacings > 1), self.spacings, 0)
        return (jnp.arange(len(spacings)) == best(key, spacings)) & (spacings > 0)

    def refined(self, node: Int[Array, ""]) -> "Lattice":
        """Halve a node's spacing and lay a patch of five a side round it, all to be tried anew.

        Nodes that were reached stay so. What finds no room, or lies off the grid, is left out.
        """
        room, half = len(self.spacings), self.spacings[node] / 2
        offsets = np.array(list(itertools.product(range(-2, 3), repeat=len(self.origin))))
        patch = self.coordinates[node][None] + half * offsets
        same = distance(patch[:, None], self.coordinates[None]) == 0
        new = ~same.any(1) & ((patch >= 0) & (patch <= self.extent[None])).all(1)
        places = jnp.where(new, (self.spacings > 0).sum() + jnp.cumsum(new) - 1, room)
        return dataclasses.replace(
            self,
            coordinates=self.coordinates.at[places].set(patch, mode="drop"),
            spacings=self.spacings.at[node].set(half).at[places].set(half, mode="drop"),
            attempts=jnp.where(same.any(0) & (self.successes == 0), 0, self.attempts),
        )._joined()

    def _joined(self) -> "Lattice":
        """Join each node to the next along each axis, if that lies within either's spacing."""
        nodes, size = self.coordinates.shape
        neighbours, lengths = [], []
        for axis in range(size):
            # In this order, the nodes of one line along the axis follow each other.
            order = jnp.lexsort(jnp.roll(self.coordinates, -axis, 1).T)
            rank, spacings = jnp.argsort(order), self.spacings
            for side in (-1, 1):
                other = order[(rank + side) % nodes]
                gap = side * (self.coordinates[other, axis] - self.coordinates[:, axis])
                in_line = jnp.abs(self.coordinates[other] - self.coordinates).sum(-1) == gap
                near = (gap > 0) & (gap <= jnp.maximum(spacings, spacings[other]))
                neighbours.append(other)
                lengths.append(jnp.where(in_line & near, self.unit * gap, jnp.inf))
        edges = {"neighbours": jnp.stack(neighbours), "lengths": jnp.stack(lengths)}
        return dataclasses.replace(self, **edges)
