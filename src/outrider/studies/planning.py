"""From configurations to the jobs that remain, checked before anything is written."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec
import psutil

from outrider.agents.methods import PARTS
from outrider.core.agent import AbstractAgent
from outrider.core.bonus import AbstractBonus
from outrider.core.errors import InputError
from outrider.core.fingerprint import fingerprint
from outrider.core.values import storable
from outrider.envs.task import Task
from outrider.graph.cells import coverage_grid
from outrider.runs.folder import open_run
from outrider.runs.record import Block, Protocol, RunRecord
from outrider.runs.run import Run
from outrider.training.job import Job

# Beyond this, a block's networks no longer share a core's cache and nothing is gained.
MAX_BLOCK = 16
# A block's state exists on the device, in a checkpoint, and in transit in both processes.
STATE_COPIES = 6
WORKER_BYTES = 400 * 2**20


class Configuration(NamedTuple):
    """One run, as asked for."""

    task: Task
    method: str
    agent: AbstractAgent
    protocol: Protocol
    seeds: tuple[int, ...]
    block_size: int | None = None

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
            bonuses=tuple(part.name for part in parts if isinstance(part, AbstractBonus)),
            settings=storable(self.agent.settings()),
            protocol=self.protocol,
            task=task,
            cells=grid.size if grid.bounded and grid.size < 2**53 else None,
        )

    def job(self, seeds: tuple[int, ...] = ()) -> Job:
        return Job(self.task, self.agent, self.protocol, seeds)

    def check(self) -> int:
        """Refuse what cannot run, and return the memory that each seed needs."""
        name = f"{self.method} on {self.task.record.name}"
        if self.protocol.stop_bonus is not None and not self.record().bonuses:
            raise InputError(f"{name}: stop_bonus needs a method with a bonus.")
        if self.protocol.reach_episodes and self.task.test_goals is None:
            raise InputError(
                f"{name}: reach_episodes needs one of Outrider's goal tasks, by its id."
            )
        if (self.protocol.reach_episodes or self.protocol.maps) and not self.protocol.evaluations:
            raise InputError(f"{name}: reach_episodes and maps need evaluations above 0.")
        try:
            needed = self.job().seed_bytes() * STATE_COPIES
        except InputError as error:
            raise InputError(f"{name}: {error}") from error.__cause__
        if needed > (free := _memory()):
            raise InputError(
                f"One seed of {name} needs about {needed / 2**30:,.1f} GB of memory, and "
                f"{free / 2**30:,.1f} GB is free. Lower the buffer_size, or a part's capacity."
            )
        return needed


class Plan(NamedTuple):
    configuration: Configuration
    run: Run
    seed_bytes: int

    @property
    def job_bytes(self) -> int:
        """The memory that the largest of its remaining jobs needs."""
        largest = max((len(block.seeds) for block in self.run.record.unfinished), default=0)
        return WORKER_BYTES + largest * self.seed_bytes


def plan(configuration: Configuration, path: Path | None, workers: int) -> Plan:
    """Open the run, and add blocks for the seeds that it does not have yet."""
    seed_bytes = configuration.check()
    run = open_run(configuration.record(), path, configuration.agent)
    old = set(run.record.seeds)
    new = [seed for seed in configuration.seeds if seed not in old]
    fitting = max((_memory() // workers - WORKER_BYTES) // seed_bytes, 1)
    size = min(configuration.block_size or _even_size(len(new), workers), fitting)
    blocks = [Block(seeds=tuple(new[i : i + size])) for i in range(0, len(new), size)]
    run.record = msgspec.structs.replace(run.record, blocks=(*run.record.blocks, *blocks))
    return Plan(configuration, run, seed_bytes)


def workers_that_fit(plans: Iterable[Plan]) -> int:
    return max(_memory() // max(plan.job_bytes for plan in plans), 1)


def _even_size(seeds: int, workers: int) -> int:
    """The block size that gives every worker as many blocks."""
    rounds = -(-seeds // (workers * MAX_BLOCK))
    return -(-seeds // (workers * rounds)) if seeds else 1


def _memory() -> int:
    return psutil.virtual_memory().available
