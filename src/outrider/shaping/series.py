"""Ordered subgoals, and how many of them an episode has achieved."""

import abc
import dataclasses
from pathlib import Path, PurePath
from typing import Any, NamedTuple, TypeVar

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from outrider.core.errors import InputError
from outrider.core.part import static, unlisted
from outrider.core.random import indices
from outrider.core.shaper import AbstractShaper, Potentials
from outrider.core.spaces import Spaces
from outrider.core.transition import Transition
from outrider.core.values import Finite, NonNegative
from outrider.shaping.census import Census
from outrider.shaping.dimensions import Dimensions, along, every_dimension, numbered
from outrider.shaping.functions import Function, applied, resolved
from outrider.shaping.regions import Regions, regions
from outrider.shaping.subgoal_file import read_subgoals

State = TypeVar("State")


class Move(NamedTuple):
    """The abstract states before and after each step."""

    before: Int[Array, " steps"]
    after: Int[Array, " steps"]


class Tracker(eqx.Module):
    """One seed's series. Only the next subgoal is tested, so the count rises by one at most."""

    achieved: Int[Array, " environments"]
    number: Int[Array, ""]
    """Which of the series this seed drew."""
    shapes: Float[Array, "2 subgoals dimensions"]
    """Centres and radii."""
    census: Census | None
    spaces: Spaces = eqx.field(static=True)
    dimensions: tuple[int, ...] = eqx.field(static=True)
    predicates: tuple[Function, ...] = eqx.field(static=True, default=())

    @property
    def room(self) -> int:
        """The most subgoals that a series has."""
        return len(self.predicates) or self.shapes.shape[-2]

    @property
    def length(self) -> Int[Array, ""] | int:
        return len(self.predicates) or jnp.isfinite(self.shapes[0, :, 0]).sum()

    def move(self, step: Transition) -> Move:
        before = jnp.where(step.first, 0, self.achieved)
        if self.predicates:
            holds = [applied(test, step.next_obs, "A predicate") for test in self.predicates]
            inside = jnp.stack(holds, -1).astype(bool)
        else:
            position = along(self.spaces, self.dimensions, step.next_obs)[:, None]
            inside = (((position - self.shapes[:1]) / self.shapes[1:]) ** 2).sum(-1) <= 1
        is_next = jnp.arange(self.room)[None] == before[:, None]
        return Move(before, before + (inside & is_next).any(-1))

    def moved(self, step: Transition, move: Move) -> "Tracker":
        census = self.census and self.census.including(step, move.after)
        return dataclasses.replace(self, achieved=move.after, census=census)

    def counts(self, steps: Transition) -> Potentials:
        """The counts that stand for steps whose record is their `Move`, in replay."""
        before, after = steps.record
        if self.census is None:
            return before.astype(float), after.astype(float)
        return self.census.usual(steps.obs, before), self.census.usual(steps.next_obs, after)

    def gauges(self) -> dict[str, Float[Array, ""]]:
        """The count is of the first environment's episode."""
        return {"achieved": self.achieved[0].astype(float), "series": self.number.astype(float)}


class AbstractSubgoalShaper(AbstractShaper[State]):
    """A shaper that follows a series of subgoals. Of several series, each seed draws one."""

    @abc.abstractmethod
    def regions(self, spaces: Spaces) -> Regions | None:
        """Where its subgoals lie, unless they are predicates."""

    def tracker(self, spaces: Spaces, environments: int, key: PRNGKeyArray) -> Tracker:
        laid = self.regions(spaces)
        assert laid is not None
        number = indices(key, (), len(laid.centres))
        shapes = jnp.stack([jnp.asarray(x, float)[number] for x in (laid.centres, laid.radii)])
        none = jnp.zeros(environments, int)
        return Tracker(none, number, shapes, self.census(spaces), spaces, laid.dimensions)

    def census(self, spaces: Spaces) -> Census | None:
        return Census.empty(spaces) if self.replayed and self.version == "invariant" else None


class AbstractGivenSubgoals(AbstractSubgoalShaper[State]):
    """Subgoals as points, predicates or a file; with none of those, the task's own."""

    points: tuple[tuple[Finite, ...], ...] = static(())
    radius: NonNegative | None = static(None)
    """By default 4% of each dimension's range, or the very cell."""
    dimensions: Dimensions | None = static(None)
    """What the coordinates are along: by default the map's two, or else all."""
    predicates: tuple[Any, ...] = static(())
    """Functions of one observation, or their "module:name", in place of points."""
    file: str | None = static(None)
    """A CSV file. It is read at once into `series`, so a run keeps what it trained on."""
    series: tuple[tuple[tuple[Finite | None, ...], ...], ...] = static(())
    """Several series, each of rows that hold a subgoal's coordinates and then its radius."""
    places: tuple[tuple[str, ...], ...] = unlisted(())

    def __post_init__(self) -> None:
        self.file = str(self.file) if isinstance(self.file, PurePath) else self.file
        super().__post_init__()
        self.predicates = tuple(resolved(x, f"{self.name}.predicates") for x in self.predicates)
        if self.file is not None:
            if self.dimensions and not self.series:
                raise InputError(
                    f"A file's header names its dimensions: drop {self.name}.dimensions."
                )
            self.dimensions, self.series, self.places = read_subgoals(Path(self.file))
            self.file = None
        if sum(map(bool, (self.points, self.predicates, self.series))) > 1:
            raise InputError(f"{self.name} takes points, predicates or a file: one of them.")

    def regions(self, spaces: Spaces) -> Regions | None:
        if self.predicates:
            return None
        points = [self.points] if self.points else spaces.scenery and spaces.scenery.subgoals
        series = self.series or [[(*point, None) for point in listed] for listed in points or ()]
        if not series or not all(listed and all(listed) for listed in series):
            raise InputError(
                f"{self.name} needs subgoals for this task. Set {self.name}.points, or click them "
                f"with `outrider subgoals ENV` and set {self.name}.file."
            )
        every, width = range(len(every_dimension(spaces))), len(series[0][0]) - 1
        usual = "xy" if width == 2 else every[: len(spaces.axes)]
        sized = [
            [(*row[:-1], self.radius if row[-1] is None else row[-1]) for row in listed]
            for listed in series
        ]
        fits = list(map(len, self.places)) == list(map(len, series))
        dimensions = numbered(spaces, self.dimensions or usual)
        return regions(spaces, dimensions, sized, self.places if fits else ())

    def tracker(self, spaces: Spaces, environments: int, key: PRNGKeyArray) -> Tracker:
        if not self.predicates:
            return super().tracker(spaces, environments, key)
        none = jnp.zeros(environments, int), jnp.zeros((), int), jnp.zeros((2, 0, 0))
        return Tracker(*none, self.census(spaces), spaces, (), self.predicates)
