"""Where a call's workers come from: this process, others beside it, or a Ray cluster."""

import contextlib
import os
from collections.abc import Iterator
from typing import Protocol

from outrider.core.errors import InputError
from outrider.core.values import Natural, checked
from outrider.studies.capacity import Capacity, device_memory, on_accelerator
from outrider.studies.extras import require
from outrider.studies.workers import (
    PREALLOCATE,
    LocalWorker,
    ProcessWorker,
    Worker,
    available_cores,
)


class Pool(Protocol):
    def survey(self) -> Capacity:
        """Settle where jobs will run, and say what fits there."""
        ...

    def take(self, wanted: int, job_bytes: int = 0) -> list[Worker]:
        """Up to `wanted` workers, started as they are asked for, for jobs of that much memory."""
        ...

    def close(self) -> None: ...


class LocalPool:
    def __init__(self, workers: int | None) -> None:
        self._chosen = workers is not None
        self._kind = LocalWorker if workers == 0 else ProcessWorker
        self._size = available_cores() if workers is None else max(workers, 1)
        self._workers: list[Worker] = []

    def survey(self) -> Capacity:
        if not self._chosen and on_accelerator():
            # Processes would only compete for it. The early ones have not touched it yet.
            self.close()
            self._kind, self._size, self._workers = LocalWorker, 1, []
        return Capacity.local(self._size, device_memory())

    def take(self, wanted: int, job_bytes: int = 0) -> list[Worker]:
        wanted = min(wanted, self._size)
        self._workers += [self._kind() for _ in range(wanted - len(self._workers))]
        return self._workers[:wanted]

    def close(self) -> None:
        for worker in self._workers:
            worker.close()


@contextlib.contextmanager
def pool(workers: int | None, head_start: int, ray: str | None = None) -> Iterator[Pool]:
    """A pool whose first workers import their libraries while the caller plans."""
    workers, ray = checked("workers", workers, Natural | None), checked("ray", ray, str | None)
    with contextlib.ExitStack() as stack:
        if (workers or ray) and PREALLOCATE not in os.environ:
            # This process only plans, so its JAX must leave the GPU to those that train.
            os.environ[PREALLOCATE] = "false"
            stack.callback(os.environ.pop, PREALLOCATE, None)
        opened = LocalPool(workers) if ray is None else _cluster(ray, workers)
        stack.callback(opened.close)
        if head_start:
            opened.take(head_start)
        yield opened


def _cluster(address: str, workers: int | None) -> Pool:
    if workers == 0:
        raise InputError("workers=0 trains in this process, so it cannot go with ray.")
    require("ray", "ray")
    from outrider.studies.cluster import ClusterPool

    return ClusterPool(address, workers)
