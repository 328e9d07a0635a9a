"""From configurations to the jobs that remain, checked before anything is written."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from outrider.agents.methods import PARTS, Method, build_for
from outrider.core.agent import AbstractAgent
from outrider.core.bonus import AbstractBonus
from outrider.core.errors import InputError
from outrider.core.fingerprint import fingerprint
from outrider.core.values import storable
from outrider.envs.task import Task
from outrider.graph.cells import coverage_grid
from outrider.runs.files import read_json
from outrider.runs.folder import RECORD, open_run
from outrider.runs.record import Block, Protocol, RunRecord
from outrider.runs.run import Run
from outrider.studies import capacity
from outrider.training.job import Job


class Configuration(NamedTuple):
    """One run, as asked for."""

    task: Task
    method: str
    agent: AbstractAgent
    protocol: Protocol
    seeds: tuple[int, ...]
    block_size: int | None
    flat_agent: AbstractAgent
    """The agent without the presets for images."""

    @classmethod
    def of(
        cls,
        task: Task,
        name: str,
        method: Method,
        settings: dict[str, Any],
        protocol: Protocol,
        seeds: tuple[int, ...],
        block_size: int | None,
    ) -> "Configuration":
        agent = flat = build_for(method, task).configured(settings)
        if task.record.spaces.images:
            flat = build_for(method, _flat(task)).configured(settings)
        return cls(task, name, agent, protocol, seeds, block_size, flat)

    def flat(self) -> "Configuration":
        """With any images taken as flat vectors, as runs stored by version 0.3 have them."""
        return self._replace(task=_flat(self.task), agent=self.flat_agent)

    def record(self) -> RunRecord:
        parts, grid = self.agent.parts.values(), coverage_grid(self.task.record.spaces)
        task = self.task.record
        if self.protocol.threshold is not None:
            task = msgspec.structs.replace(task, threshold=self.protocol.threshold)
        return RunRecord(
            method=self.method,
            parts=tuple(part.name for part in parts),
            custom={
                part.name: fingerprint(type(part), part.settings())
                for part in parts
                if PARTS.get(part.name) is not type(part) or part.functions()
            },
            bonuses=self._bonuses(),
            settings=storable(self.agent.settings()),
            protocol=self.protocol,
            task=task,
            cells=grid.size if grid.bounded and grid.size < 2**53 else None,
        )

    def _bonuses(self) -> tuple[str, ...]:
        return tuple(x.name for x in self.agent.parts.values() if isinstance(x, AbstractBonus))

    def job(self, seeds: tuple[int, ...] = ()) -> Job:
        return Job(self.task, self.agent, self.protocol, seeds)

    def check(self) -> None:
        """Refuse what cannot run."""
        name = f"{self.method} on {self.task.record.name}"
        if self.protocol.stop_bonus is not None and not self._bonuses():
            raise InputError(f"{name}: stop_bonus needs a method with a bonus.")
        if self.protocol.reach_episodes and self.task.test_goals is None:
            raise InputError(
                f"{name}: reach_episodes needs one of Outrider's goal tasks, by its id."
            )
        if (self.protocol.reach_episodes or self.protocol.maps) and not self.protocol.evaluations:
            raise InputError(f"{name}: reach_episodes and maps need evaluations above 0.")
        try:
            state_bytes = self.job().seed_bytes()
        except InputError as error:
            raise InputError(f"{name}: {error}") from error.__cause__
        capacity.current().check(name, state_bytes)


class Plan(NamedTuple):
    configuration: Configuration
    run: Run
    state_bytes: int
    """The size of one seed's state."""


def plan(configuration: Configuration, path: Path | None) -> Plan:
    """Open the run of a checked configuration, and add blocks for the seeds that it lacks."""
    configuration = as_stored(configuration, path)
    run = open_run(configuration.record(), path, configuration.agent)
    old = set(run.record.seeds)
    new = [seed for seed in configuration.seeds if seed not in old]
    state_bytes, compiled = configuration.job().seed_bytes(), run.record.task.compiled
    size = capacity.current().block_size(len(new), state_bytes, compiled, configuration.block_size)
    blocks = [Block(seeds=tuple(new[i : i + size])) for i in range(0, len(new), size)]
    run.record = msgspec.structs.replace(run.record, blocks=(*run.record.blocks, *blocks))
    return Plan(configuration, run, state_bytes)


def as_stored(configuration: Configuration, path: Path | None) -> Configuration:
    """The flat form, if the run in `path` took its images as flat vectors."""
    if not (configuration.task.record.spaces.images and path and (path / RECORD).exists()):
        return configuration
    flat = configuration.flat()
    if read_json(path / RECORD, RunRecord).task.spaces != flat.task.record.spaces:
        return configuration
    flat.check()
    return flat


def _flat(task: Task) -> Task:
    spaces = msgspec.structs.replace(task.record.spaces, images=())
    return task._replace(record=msgspec.structs.replace(task.record, spaces=spaces))


def demand(plans: Iterable[Plan]) -> tuple[int, int]:
    """How many workers fit if each has the largest job that remains, and the memory for one."""
    room = capacity.current()
    jobs = {(len(b.seeds), plan.state_bytes) for plan in plans for b in plan.run.record.unfinished}
    needed = max(capacity.Cost.on_host(state_bytes).of(seeds) for seeds, state_bytes in jobs)
    return min(room.workers_for(*job) for job in jobs), min(needed, room.most_memory)
