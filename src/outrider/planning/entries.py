"""What kind of thing one entry of an observation is, judged from a sample of steps.

Only ranks and equalities are used, so units do not matter.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

Values = Float[Array, " steps"]
Pairs = Bool[Array, "steps steps"]

MAX_FEW_VALUES = 64
NEAR = 1 / 12
"""Of the sample, between two values that count as alike."""
MIN_PAIRS = 16


class Sample(NamedTuple):
    valid: Bool[Array, " steps"]
    action: Array
    reward: Values

    @property
    def pairs(self) -> Pairs:
        return jnp.tril(self.valid[:, None] & self.valid[None], -1)

    def is_discrete(self, now: Values, then: Values) -> Bool[Array, ""]:
        """Whether the entry takes few values, or keeps retracing the same changes of value."""
        distinct = (self.valid & ~(self.pairs & _equal(then)).any(1)).sum()
        moved = self.valid & (now != then)
        again = self.pairs & _equal(then)
        recurring = (moved & (again | again.T).any(1)).sum() > 0.3 * moved.sum()
        alike = self.pairs & _equal(now) & _equal(self.action) & moved[:, None] & moved[None]
        retraced = (alike.sum() >= 2) & (_mean(_equal(then), alike) >= 0.5)
        few = distinct <= jnp.minimum(MAX_FEW_VALUES, self.valid.sum() // 4)
        return few | (recurring & retraced)

    def unexplained(self, now: Values, then: Values, discrete: Bool[Array, ""]) -> Float[Array, ""]:
        """How much steps that agree in the entry and the action differ in what follows, as a share
        of how much any two do. It is about one for noise, and zero where we cannot tell.

        What follows is the entry's own next value or the reward, whichever it explains better.
        """
        pairs = self.pairs & _equal(self.action)
        alike = pairs & (_equal(now) | (~discrete & (self._apart(now) < NEAR)))

        def left(differences: Array, least: float, otherwise: float) -> Array:
            overall = _mean(differences, pairs)
            return jnp.where(overall > least, _mean(differences, alike) / overall, otherwise)

        # A rare flag or a rare reward gives too few differences to go by.
        own = jnp.minimum(left(~_equal(then), 0.4, 0), left(self._apart(then), 0, 0))
        share = jnp.minimum(own, left(self._apart(self.reward), 0.1, 1))
        return jnp.where(alike.sum() >= MIN_PAIRS, share, 0)

    def _apart(self, values: Values) -> Float[Array, "steps steps"]:
        """The share of the sample that lies between each two values."""
        signs = jnp.sign(values[:, None] - values[None])
        ranks = (self.valid[None] * signs).sum(1) / (2 * self.valid.sum())
        return jnp.abs(ranks[:, None] - ranks[None])


def _equal(values: Array) -> Pairs:
    return values[:, None] == values[None]


def _mean(values: Array, among: Pairs) -> Float[Array, ""]:
    return jnp.where(among, values, 0).sum() / jnp.maximum(among.sum(), 1)
