"""A job: one configuration and a block of seeds."""

from typing import Any, NamedTuple

import equinox as eqx
import jax

from outrider.core.agent import AbstractAgent
from outrider.core.errors import InputError
from outrider.core.part import split_numbers
from outrider.envs.base import AbstractEnvironments
from outrider.envs.task import Task
from outrider.runs.record import Protocol
from outrider.training import loop
from outrider.training.compiler import signature

# A snapshot draws its episode's path from the trace, which must therefore be kept.
SNAPSHOT_TRACE = 10_000


class Job(NamedTuple):
    task: Task
    agent: AbstractAgent
    protocol: Protocol
    seeds: tuple[int, ...] = ()

    def program(self, environments: AbstractEnvironments | Any) -> loop.Program:
        protocol = self.protocol
        return loop.Program(
            self.agent,
            environments,
            protocol.budget,
            self.task.record.spaces,
            by_episodes=protocol.episodes is not None,
            trace=max(protocol.trace, SNAPSHOT_TRACE if protocol.snapshots else 0),
        )

    def shape(self) -> tuple[Any, ...]:
        """Jobs of one shape run the same compiled code."""
        return *signature(self.program(None)), self.task.record.compiled, len(self.seeds)

    def seed_bytes(self) -> int:
        """One seed's state, measured without allocating it. Parts refuse unsuitable tasks here."""
        if (shape := self.shape()) not in _SIZES:
            numbers, rest = split_numbers(self.program(None))
            try:
                state = jax.eval_shape(lambda x: loop.initial(eqx.combine(x, rest), 0), numbers)
            except TypeError as error:
                if "tracer" not in str(error).lower():
                    raise
                raise InputError(
                    "A part uses one of its numeric settings as a shape or in an `if`. Declare "
                    "that field as `size: int = static(8)`, with outrider.core.part.static."
                ) from error
            _SIZES[shape] = sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(state))
        return _SIZES[shape]


_SIZES: dict[Any, int] = {}
