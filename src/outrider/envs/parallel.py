"""Hosts in processes of their own, stepped together by Gymnasium's `AsyncVectorEnv`."""

import contextlib
import functools
import multiprocessing
import pickle
import signal
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AsyncVectorEnv

from outrider.core.sending import pickled
from outrider.envs.host import IDLE, SCALARS, Fault, Host
from outrider.envs.record import TaskRecord


class _Share(gymnasium.Env):
    """Some of the lanes as one environment, whose action is a request and observation the reply.

    A vector environment can neither idle a lane nor reseed one within a step, and a host can.
    """

    def __init__(self, host: bytes, request: tuple[int, int], row: int) -> None:
        self._pickled = host
        self._host: Host | None = None
        self.action_space = Box(IDLE, 1, (request[0], 1 + request[1]), np.int32)
        self.observation_space = Box(-np.inf, np.inf, (request[0], row))
        self._blank = np.zeros((request[0], row), np.float32)

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        try:
            self._host = self._host or self._settled()
            reply = self._host.serve(bool(action[0, 0]), action[:, 1:])
        except Exception as error:  # an import that fails here, say
            reply = Fault.of(0, error)
        if isinstance(reply, Fault):
            return self._blank, 0.0, False, False, {"fault": reply}
        return reply, 0.0, False, False, {}

    def close(self) -> None:
        if self._host:
            self._host.close()

    def _settled(self) -> Host:
        """Not part of `__init__`, which also runs in the parent."""
        # Ctrl-C is for the parent, which finishes its chunk and saves.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        # A simulator may start processes of its own, which a daemon must not.
        multiprocessing.current_process().daemon = False
        return pickle.loads(self._pickled)


class ParallelHost:
    """Serves what a `Host` does, with the same replies."""

    def __init__(
        self, make: Callable[[], gymnasium.Env], record: TaskRecord, processes: int
    ) -> None:
        self._host, self._row = Host(make, record), SCALARS + 2 * record.codec.width
        self._processes = processes
        self._vector: AsyncVectorEnv | None = None

    def serve(self, resetting: bool, request: np.ndarray) -> np.ndarray | Fault:
        lanes, columns = request.shape
        each = -(-lanes // self._processes)
        padded = np.full((-(-lanes // each), each, 1 + columns), IDLE, np.int32)
        padded[..., 0] = resetting
        padded.reshape(-1, 1 + columns)[:lanes, 1:] = request
        try:
            self._vector = self._vector or self._started(len(padded), (each, columns))
            rows, *_, infos = self._vector.step(padded)
        except BaseException as error:
            self._kill()
            if isinstance(error, EOFError | ConnectionError):
                return Fault(0, "One of the processes that step the environments died.")
            return Fault.of(0, error)
        for share, fault in enumerate(infos.get("fault", ())):
            if fault:
                return fault._replace(lane=share * each + fault.lane)
        return rows.reshape(-1, self._row)[:lanes]

    def close(self) -> None:
        if self._vector:
            with contextlib.suppress(EOFError, OSError):  # one died while it was idle
                self._vector.close()
            self._kill()

    def _kill(self) -> None:
        """The vector's own `close` would first wait for replies that may never come."""
        vector, self._vector = self._vector, None
        if vector:
            vector.closed = True
            for process in vector.processes:
                process.kill()
                process.join()

    def _started(self, shares: int, request: tuple[int, int]) -> AsyncVectorEnv:
        make = functools.partial(_Share, pickled(self._host), request, self._row)
        # JAX cannot be forked, and a spawned process would run the user's script again.
        main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            return AsyncVectorEnv([make] * shares, copy=False, context="spawn")
        finally:
            sys.modules["__main__"] = main
