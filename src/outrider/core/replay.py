"""A ring of the latest steps, packed into one array so that a batch is one gather."""

import math
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from outrider.core.random import indices
from outrider.core.transition import Batch, Transition


class Replay(eqx.Module):
    """Holds any pytree of [environments, ...] arrays for each of the latest ticks.

    The shared tick is the write position, so a write is one slice for all seeds. Entries are
    stored as float32, which holds integers exactly up to 2**24.
    """

    rows: Float[Array, "ticks environments packed"]
    structure: Any = eqx.field(static=True)
    leaves: tuple[tuple[tuple[int, ...], Any], ...] = eqx.field(static=True)

    def __init__(self, example: Any, ticks: int) -> None:
        leaves, self.structure = jax.tree.flatten(example)
        self.leaves = tuple((leaf.shape[1:], leaf.dtype) for leaf in leaves)
        packed = sum(math.prod(shape) for shape, _ in self.leaves)
        self.rows = jnp.zeros((ticks, leaves[0].shape[0], packed))

    def write(self, tick: Int[Array, ""], step: Any) -> "Replay":
        environments = self.rows.shape[1]
        leaves = self.structure.flatten_up_to(step)
        row = jnp.concatenate(
            [leaf.reshape(environments, -1).astype(jnp.float32) for leaf in leaves], -1
        )
        rows = jax.lax.dynamic_update_index_in_dim(self.rows, row, tick % len(self.rows), 0)
        return eqx.tree_at(lambda replay: replay.rows, self, rows)

    def read(self, ticks: Int[Array, "*batch"], environments: Int[Array, "*batch"]) -> Any:
        """The steps that the given environments took at the given ticks."""
        # Without the barrier, XLA works a row's index out again for each of its entries.
        where = jax.lax.optimization_barrier((ticks % len(self.rows), environments))
        rows = self.rows.at[where].get(mode="promise_in_bounds", wrap_negative_indices=False)
        ends = np.cumsum([math.prod(shape) for shape, _ in self.leaves])
        pieces = jnp.split(rows, ends[:-1], -1)
        return self.structure.unflatten(
            piece.reshape(*rows.shape[:-1], *shape).astype(dtype)
            for piece, (shape, dtype) in zip(pieces, self.leaves, strict=True)
        )

    def latest(self, tick: Int[Array, ""] | int, count: int) -> Any:
        """The last `count` steps up to `tick`, oldest first; the oldest repeats if too few."""
        ticks, environments, _ = self.rows.shape
        age, environment = jnp.divmod(jnp.arange(count)[::-1], environments)
        return self.read(tick - jnp.minimum(age, jnp.minimum(tick, ticks - 1)), environment)

    def sample(self, tick: Int[Array, ""], size: int, length: int, key: PRNGKeyArray) -> Batch:
        """Draw runs of up to `length` transitions, cut at `tick` and at the end of an episode."""
        ticks, environments, _ = self.rows.shape
        stored = jnp.minimum(tick + 1, ticks) * environments
        age, environment = jnp.divmod(indices(key, (size, 1), stored), environments)
        return self.runs(tick, age, environment, length)

    def runs(
        self,
        tick: Int[Array, ""],
        age: Int[Array, "rows 1"],
        environment: Int[Array, "rows 1"],
        length: int,
    ) -> Batch:
        """The runs that began `age` ticks ago."""
        when = tick - age + jnp.arange(length)[None]
        steps: Transition = self.read(jnp.minimum(when, tick), environment)
        follows = (when <= tick) & ~steps.first
        valid = [jnp.ones(len(age), bool)]
        for column in range(1, length):
            valid.append(valid[-1] & follows[:, column])
        return Batch(steps, jnp.stack(valid, 1).astype(jnp.float32))
