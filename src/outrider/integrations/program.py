"""The compiled calls that run a `Rewarder` outside the loop.

Steps come and go as rows of one float32 array: a weight, then the fields of a `Transition`.
"""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from outrider.agents.rewarder import Rewarder, States
from outrider.core.fingerprint import fingerprint
from outrider.core.random import seed_key, stream
from outrider.core.spaces import Spaces
from outrider.core.steps import for_each
from outrider.core.transition import Batch, Clock, Transition
from outrider.integrations.packing import joined, packed, separated, unpacked

Packed = list[Array]

WEIGHT = 0
"""The column that says whether a row counts."""


class State(NamedTuple):
    bonuses: States
    seed: Int[Array, ""]
    ticks: Int[Array, ""]
    episodes: Int[Array, ""]
    updates: Int[Array, ""]

    def key(self, name: str, count: Array) -> PRNGKeyArray:
        return jax.random.fold_in(stream(seed_key(self.seed), name), count)


@dataclasses.dataclass(frozen=True)
class Program:
    """Settings are constants of the code, so no call passes them. Equal programs share code."""

    rewarder: Rewarder = dataclasses.field(compare=False)
    spaces: Spaces
    environments: int
    budget: int | None
    in_turn: bool
    """Take the environments one a tick, so that any may sit a step out. Bonuses have no mask."""
    digest: str = dataclasses.field(init=False)

    def __post_init__(self) -> None:
        bonuses, product = self.rewarder
        each = [(type(x), x.settings(), jax.tree.leaves(x)) for x in bonuses]
        object.__setattr__(self, "digest", fingerprint(each, product is None))

    @functools.cached_property
    def shapes(self) -> State:
        return jax.eval_shape(self._initial, 0)

    @functools.cached_property
    def row(self) -> tuple[Any, Transition]:
        """The shapes in one row, records included."""

        def example() -> tuple[Array, Transition]:
            blank = Transition.blank(self.spaces, 1)
            step = blank._replace(record=self.rewarder.records(self._fresh(1, 0), blank))
            return jax.tree.map(lambda leaf: leaf[0], (blank.reward, step))

        return jax.eval_shape(example)

    @property
    def columns(self) -> Any:
        """Where each field lies in a row: a `Transition` of slices, or for scalars of indices."""
        found, start = [], WEIGHT + 1
        for name, field in self.row[1]._asdict().items():
            size = sum(leaf.size for leaf in jax.tree.leaves(field))
            wide = name in ("obs", "action", "next_obs", "record")
            found.append(slice(start, start + size) if wide else start)
            start += size
        return Transition._make(found)

    def init(self, seed: Int[Array, ""]) -> Packed:
        return packed(self._initial(seed))

    def unpack(self, arrays: Packed) -> State:
        return unpacked(arrays, self.shapes)

    def pack(self, state: State) -> Packed:
        return packed(state)

    def observe(
        self, arrays: Packed, rows: Float[Array, "environments fields"]
    ) -> tuple[Packed, Float[Array, "environments paid"]]:
        """Take in rows that have no records yet. Each comes back as its bonus and its records."""
        weight, step = separated(rows, (self.row[0], self.row[1]._replace(record=None)))
        state = self.unpack(arrays)
        state, paid = self._turns(state, step, weight) if self.in_turn else self._tick(state, step)
        return packed(state), paid

    def learn(self, arrays: Packed, rows: Float[Array, "rows columns fields"]) -> Packed:
        state, (weight, steps) = self.unpack(arrays), separated(rows, self.row)
        key = state.key("learn", state.updates)
        bonuses = self.rewarder.learn(state.bonuses, Batch(steps, weight), key)
        return packed(state._replace(bonuses=bonuses, updates=state.updates + 1))

    def replay(
        self, arrays: Packed, rows: Float[Array, "rows columns fields"]
    ) -> tuple[Packed, Float[Array, "rows columns"]]:
        """Score stored rows as the bonuses stand, and then train on them."""
        state, (weight, steps) = self.unpack(arrays), separated(rows, self.row)
        bonus = self.rewarder.bonus(state.bonuses, Batch(steps, weight).flat(), self._clock(state))
        return self.learn(arrays, rows), bonus.reshape(weight.shape)

    def _tick(self, state: State, step: Transition) -> tuple[State, Array]:
        rewarder, clock = self.rewarder, self._clock(state)
        step = step._replace(record=rewarder.records(state.bonuses, step))
        bonuses = rewarder.observe(state.bonuses, step, clock, state.key("observe", state.ticks))
        bonus = rewarder.bonus(bonuses, step, clock, newest=True)
        episodes = state.episodes + (step.terminated | step.truncated).sum()
        state = state._replace(bonuses=bonuses, ticks=state.ticks + 1, episodes=episodes)
        return state, joined((bonus, step.record), bonus.shape)

    def _turns(self, state: State, step: Transition, weight: Array) -> tuple[State, Array]:
        own = self._own_leaves

        def turn(n: Array, carry: tuple[State, Array]) -> tuple[State, Array]:
            state, paid = carry
            view = jax.tree.map(lambda mine, x: x[n][None] if mine else x, own, state.bonuses)
            alone = jax.tree.map(lambda leaf: leaf[n][None], step)
            new, row = self._tick(state._replace(bonuses=view), alone)
            bonuses = jax.tree.map(
                lambda mine, old, x: old.at[n].set(x[0]) if mine else x,
                *(own, state.bonuses, new.bonuses),
            )
            return new._replace(bonuses=bonuses), paid.at[n].set(row[0])

        record = self.columns.record
        unpaid = jnp.zeros((self.environments, 1 + record.stop - record.start))
        return for_each(weight > 0, turn, (state, unpaid))

    @functools.cached_property
    def _own_leaves(self) -> Any:
        """Which leaves of the bonuses' states have an entry for each environment."""
        one, two = (jax.eval_shape(functools.partial(self._fresh, count, 0)) for count in (1, 2))
        pairs = zip(jax.tree.leaves(one), jax.tree.leaves(two), strict=True)
        own = [(a.shape[:1], b.shape[:1]) == ((1,), (2,)) for a, b in pairs]
        return jax.tree.unflatten(jax.tree.structure(one), own)

    def _initial(self, seed: Any) -> State:
        bonuses = self._fresh(1 if self.in_turn else self.environments, seed)
        if self.in_turn:
            bonuses = jax.tree.map(
                lambda mine, x: jnp.repeat(x, self.environments, 0) if mine else x,
                *(self._own_leaves, bonuses),
            )
        return State(bonuses, *(jnp.int32(number) for number in (seed, 0, 0, 0)))

    def _fresh(self, environments: int, seed: Any) -> States:
        return self.rewarder.init(self.spaces, environments, stream(seed_key(seed), "init"))

    def _clock(self, state: State) -> Clock:
        if self.budget is None:
            return Clock(state.ticks, state.episodes, jnp.zeros(()))
        share = (1 if self.in_turn else self.environments) / self.budget
        progress = jnp.minimum(state.ticks * share, 1.0)
        return Clock(state.ticks, state.episodes, progress, float(self.budget))
