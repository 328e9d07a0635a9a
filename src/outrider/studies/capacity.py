"""What the machines that train can hold, and so how large a block may be."""

import contextlib
import contextvars
from collections.abc import Iterator
from typing import NamedTuple, Self

import psutil

from outrider.core.errors import InputError

# Beyond this, a block's networks no longer share a core's cache and nothing is gained.
MAX_BLOCK = 16
MAX_DEVICE_BLOCK = 4_096
# Gymnasium's environments are stepped on the host, and their memory is unknown.
MAX_BRIDGED_DEVICE_BLOCK = 64

# A block's state exists on the device, in a checkpoint, and in transit in both processes.
STATE_COPIES = 6
WORKER_BYTES = 400 * 2**20
# On an accelerator: the state, the one that replaces it on resuming, and XLA's temporary copies.
DEVICE_COPIES = 3
# For a seed's batches, activations and evaluations, which its state does not show.
DEVICE_SCRATCH_BYTES = 4 * 2**20
DEVICE_WORKER_BYTES = 512 * 2**20


class Cost(NamedTuple):
    """The memory that a job needs, in one place."""

    fixed: int
    per_seed: int

    @classmethod
    def on_host(cls, state_bytes: int) -> Self:
        return cls(WORKER_BYTES, state_bytes * STATE_COPIES)

    @classmethod
    def on_device(cls, state_bytes: int) -> Self:
        return cls(DEVICE_WORKER_BYTES, state_bytes * DEVICE_COPIES + DEVICE_SCRATCH_BYTES)

    def of(self, seeds: int) -> int:
        return self.fixed + seeds * self.per_seed

    def seeds_in(self, memory: int) -> int:
        return max((memory - self.fixed) // self.per_seed, 1)


class Machine(NamedTuple):
    workers: int
    memory: int


class Capacity(NamedTuple):
    machines: tuple[Machine, ...]
    workers: int
    """The most that work at once, over all machines."""
    device: int | None = None
    """The free memory of an accelerator, if workers train on them."""
    sharing: int = 1
    """How many workers use each accelerator."""

    @classmethod
    def local(cls, workers: int, device: int | None = None) -> Self:
        return cls((Machine(workers, psutil.virtual_memory().available),), workers, device, workers)

    @property
    def most_memory(self) -> int:
        return max(machine.memory for machine in self.machines)

    def check(self, name: str, state_bytes: int) -> None:
        """Refuse a run of which not even one seed would fit."""
        places = [("memory", Cost.on_host(state_bytes), self.most_memory)]
        if self.device is not None:
            places.append(("the accelerator's memory", Cost.on_device(state_bytes), self.device))
        for place, cost, free in places:
            if cost.of(1) > free:
                raise InputError(
                    f"One seed of {name} needs about {cost.of(1) / 2**30:,.1f} GB of {place}, "
                    f"and {free / 2**30:,.1f} GB is free. "
                    "Lower the buffer_size, or a part's capacity."
                )

    def block_size(self, seeds: int, state_bytes: int, compiled: bool, asked: int | None) -> int:
        """The size asked for, or else one that gives every worker as many blocks, if it fits."""
        share = min(each.memory // min(each.workers, self.workers) for each in self.machines)
        fitting, useful = Cost.on_host(state_bytes).seeds_in(share), MAX_BLOCK
        if self.device is not None:
            fitting = min(
                fitting, Cost.on_device(state_bytes).seeds_in(self.device // self.sharing)
            )
            useful = MAX_DEVICE_BLOCK if compiled else MAX_BRIDGED_DEVICE_BLOCK
        if asked:
            return min(asked, fitting)
        if not seeds:
            return 1
        rounds = -(-seeds // (self.workers * min(fitting, useful)))
        # A smaller last block is another program to compile, so a few more rounds are better.
        even = (n for n in range(rounds, 3 * rounds // 2 + 1) if not seeds % (self.workers * n))
        return -(-seeds // (self.workers * next(even, rounds)))

    def workers_for(self, seeds: int, state_bytes: int) -> int:
        """How many such blocks can train at once."""
        needed = Cost.on_host(state_bytes).of(seeds)
        count = sum(min(each.workers, each.memory // needed) for each in self.machines)
        if self.device is not None and self.sharing > 1:
            count = min(count, self.device // Cost.on_device(state_bytes).of(seeds))
        return max(min(count, self.workers), 1)


def on_accelerator() -> bool:
    import jax

    return jax.devices()[0].platform != "cpu"


def device_memory() -> int | None:
    """What this process may still allocate on its accelerator, if it has one that tells."""
    import jax

    stats = (jax.devices()[0].memory_stats() if on_accelerator() else None) or {}
    return stats["bytes_limit"] - stats.get("bytes_in_use", 0) if "bytes_limit" in stats else None


_CURRENT: contextvars.ContextVar[Capacity] = contextvars.ContextVar("capacity")


def current() -> Capacity:
    """The capacity that the call in progress plans for; outside one, this machine's."""
    return _CURRENT.get(None) or Capacity.local(1)


@contextlib.contextmanager
def planning_for(capacity: Capacity) -> Iterator[None]:
    token = _CURRENT.set(capacity)
    try:
        yield
    finally:
        _CURRENT.reset(token)
