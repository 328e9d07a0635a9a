"""Workers on a Ray cluster."""

import logging
import pickle
import socket
import time
import urllib.parse
from importlib import metadata
from typing import Any

import ray
from ray.exceptions import RayActorError, RayError

from outrider.core.errors import InputError
from outrider.studies.actor import Actor
from outrider.studies.capacity import Capacity, Machine
from outrider.studies.own_modules import own_sources
from outrider.studies.workers import (
    WORKER_VARIABLES,
    Worker,
    WorkerDiedError,
    check_patience,
    packed,
    unpacked,
)

CONNECT_SECONDS = 5
POLL_SECONDS = 0.5

log = logging.getLogger("outrider")
_RemoteActor: Any = ray.remote(Actor)


class RayWorker:
    """An actor, and after its death another, wherever the cluster has room."""

    def __init__(self, options: dict[str, Any], arguments: tuple[Any, ...]) -> None:
        self._options, self._arguments = options, arguments
        self._spawn()

    def _spawn(self) -> None:
        self._actor = _RemoteActor.options(**self._options).remote(*self._arguments)
        self._probe = None

    def ready(self) -> bool:
        # Asked anew before each job, since an actor can also die while it waits.
        self._probe = self._probe or self._actor.__ray_ready__.remote()
        if not ray.wait([self._probe], timeout=POLL_SECONDS)[0]:
            return False
        probe, self._probe = self._probe, None
        try:
            return bool(ray.get(probe))
        except RayError as error:
            if isinstance(error, RayActorError) and error.actor_init_failed:
                raise InputError(
                    "A node of the Ray cluster cannot run Outrider, which every node must have "
                    f"installed. {_last_line(error)}"
                ) from error
            self._replace()
            return False

    def call(self, name: str, *arguments: Any) -> Any:
        try:
            reply: Any = ray.get(self._actor.answer.remote(packed(name, arguments)))
        except RayError as error:
            self._replace()
            raise WorkerDiedError(f"Its Ray worker died. {_last_line(error)}") from error
        return unpacked(pickle.loads(reply))

    def _replace(self) -> None:
        self.close()  # one that was merely out of reach would keep its core
        self._spawn()

    def close(self) -> None:
        ray.kill(self._actor)


class ClusterPool:
    """A worker for each GPU of the cluster or, if it has none, for each CPU."""

    def __init__(self, address: str, workers: int | None) -> None:
        self._limit, self._gpus, self._reserved = workers, 0, 0
        self._workers: list[Worker] = []
        self._ours = not ray.is_initialized()
        if self._ours:
            _connect(address)

    def survey(self) -> Capacity:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        nodes = [node for node in nodes if node.get("CPU", 0) >= 1]
        self._gpus = int(any(node.get("GPU", 0) >= 1 for node in nodes))
        machines = tuple(
            Machine(places, int(node.get("memory", 0)))
            for node in nodes
            if (places := int(min(node["CPU"], node.get("GPU", 0)) if self._gpus else node["CPU"]))
        )
        if not machines:
            raise InputError("No node of the Ray cluster has a CPU to train on.")
        places = sum(machine.workers for machine in machines)
        device = self._device_memory() if self._gpus else None
        return Capacity(machines, min(self._limit or places, places), device)

    def _device_memory(self) -> int | None:
        (worker,), began = self.take(1), time.monotonic()
        while not worker.ready():
            check_patience(began)
        if (memory := worker.call("device_memory")) is None:
            log.warning("JAX finds no GPU on the cluster's nodes. Install outrider[cuda] there.")
        self._dismiss()  # it began before planning had imported the user's modules
        return memory

    def take(self, wanted: int, job_bytes: int = 0) -> list[Worker]:
        if job_bytes > self._reserved:
            self._dismiss()
            self._reserved = job_bytes
        variables = WORKER_VARIABLES | ({} if self._gpus else {"JAX_PLATFORMS": "cpu"})
        options = {
            "num_cpus": 1,
            "num_gpus": self._gpus,
            "memory": self._reserved,
            "runtime_env": {"env_vars": variables},
        }
        arguments = metadata.version("outrider"), own_sources()
        self._workers += [RayWorker(options, arguments) for _ in range(wanted - len(self._workers))]
        return self._workers[:wanted]

    def _dismiss(self) -> None:
        while self._workers:
            self._workers.pop().close()

    def close(self) -> None:
        self._dismiss()
        if self._ours:
            ray.shutdown()


def _connect(address: str) -> None:
    try:
        _knock(_found() if address == "auto" else address)
        ray.init(address, logging_level=logging.ERROR)
    except (OSError, RuntimeError, RayError) as error:
        raise InputError(f"The Ray cluster at {address!r} cannot be reached: {error}") from error


def _found() -> str:
    """The address that "auto" stands for, which a cluster that crashed may have left behind."""
    from ray._private.services import get_ray_address_from_environment

    return get_ray_address_from_environment("auto", None) or ""


def _knock(address: str) -> None:
    """Fail at once where nothing listens. Ray itself would go on trying for minutes."""
    try:
        parts = urllib.parse.urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port):
        raise InputError(f'A Ray address is HOST:PORT or "auto", not {address!r}.')
    socket.create_connection((host, port), CONNECT_SECONDS).close()


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2]
