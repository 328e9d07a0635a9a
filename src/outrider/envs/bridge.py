"""Any Gymnasium environment, stepped from the compiled loop through one callback a tick."""

import itertools
from collections.abc import Callable
from typing import Any, final

import equinox as eqx
import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import io_callback
from jax.experimental.buffer_callback import buffer_callback
from jaxtyping import Array, PRNGKeyArray

from outrider.core.errors import TrainingError
from outrider.envs.base import AbstractEnvironments, Flags, Observations, Outcome, Place
from outrider.envs.host import IDLE, SCALARS, Fault, Host
from outrider.envs.parallel import ParallelHost
from outrider.envs.record import TaskRecord

_STEP, _RESET = 0, 1


class _Line:
    """A host as compiled code sees it: a fault cannot cross XLA, so it waits here for `check`."""

    def __init__(self, host: Host | ParallelHost, record: TaskRecord) -> None:
        self.host, self.ticks = host, 0
        self.fault: Fault | None = None
        self._columns, self._row = 1 + record.spaces.controls, SCALARS + 2 * record.codec.width

    def serve(self, kind: int, request: np.ndarray) -> np.ndarray:
        request = request.reshape(-1, self._columns)
        if self.fault is None:
            self.ticks += kind == _STEP
            if not isinstance(reply := self.host.serve(kind == _RESET, request), Fault):
                return reply
            self.fault = reply
        rows = np.zeros((len(request), self._row), np.float32)
        rows[:, 2] = 1  # ends any evaluation at once
        return rows


# Compiled code names its line by number, so that one program serves every job of its shape.
_LINES: dict[int, _Line] = {}
_HANDLES = itertools.count()


def _serve(request: Any) -> np.ndarray:
    request = np.asarray(request)
    return _LINES[int(request[0])].serve(int(request[1]), request[2:])


def _serve_in_place(context: Any, reply: Any, request: Any) -> None:
    np.asarray(reply)[:] = _serve(request)


def _exchange(request: Array, reply: jax.ShapeDtypeStruct) -> Any:
    if jax.default_backend() == "cpu":
        # Lends XLA's own buffers, and so takes a fraction of io_callback's time.
        return buffer_callback(_serve_in_place, reply, has_side_effect=True)(request)
    return io_callback(_serve, reply, request)


@final
class Bridge(AbstractEnvironments):
    """The environments live on the host, so a checkpoint cannot hold them.

    The loop's state is a zero from the last reply. Each request adds it, which orders the calls.
    """

    handle: int
    width: int = eqx.field(static=True)
    controls: int = eqx.field(static=True)

    def __init__(
        self, make: Callable[[], gymnasium.Env], record: TaskRecord, processes: int = 0
    ) -> None:
        self.handle, self.width = next(_HANDLES), record.codec.width
        self.controls = record.spaces.controls
        host = ParallelHost(make, record, processes) if processes else Host(make, record)
        _LINES[self.handle] = _Line(host, record)

    def reset(self, keys: PRNGKeyArray, active: Flags) -> tuple[Array, Observations]:
        seeds = jax.vmap(jax.vmap(jax.random.bits))(keys) >> 1
        state, outcome = self._call(_RESET, seeds.astype(jnp.int32), active)
        return state, outcome.obs

    def step(
        self, state: Array, actions: Array, keys: PRNGKeyArray, active: Flags
    ) -> tuple[Array, Outcome]:
        if self.controls:
            return self._call(_STEP, state, active, actions)
        return self._call(_STEP, actions + state, active)

    def check(self, place: Place) -> None:
        line = _LINES[self.handle]
        ticks, line.ticks = line.ticks, 0
        if fault := line.fault:
            error = TrainingError(f"{place(fault.lane, ticks)}: {fault.message}")
            if fault.traceback:
                error.add_note(fault.traceback)
            raise error

    def close(self) -> None:
        _LINES.pop(self.handle).host.close()

    def _call(
        self, kind: int, commands: Array, active: Flags, controls: Array | None = None
    ) -> tuple[Array, Outcome]:
        # One array each way: a callback's cost is mostly per array.
        header = jnp.array([self.handle, kind], jnp.int32)
        controls = jnp.zeros((*commands.shape, self.controls)) if controls is None else controls
        lanes = [jnp.where(active, commands, IDLE)[..., None], controls.view(jnp.int32)]
        request = jnp.concatenate([header, jnp.concatenate(lanes, -1).ravel()])
        reply = jax.ShapeDtypeStruct((commands.size, SCALARS + 2 * self.width), jnp.float32)
        rows = _exchange(request, reply).reshape(*commands.shape, -1)
        next_obs, obs = jnp.split(rows[..., SCALARS:], 2, -1)
        reward, terminated, truncated, success, zero = jnp.unstack(rows[..., :SCALARS], axis=-1)
        outcome = Outcome(next_obs, reward, terminated > 0, truncated > 0, success > 0, obs)
        return zero.astype(jnp.int32), outcome
