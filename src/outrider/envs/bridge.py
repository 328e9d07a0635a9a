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

from outrider.core.errors import InputError
from outrider.core.spaces import Spaces
from outrider.envs.base import AbstractEnvironments, Flags, Observations, Outcome
from outrider.envs.codec import Codec
from outrider.envs.success import Rule, succeeded

IDLE = -1
_STEP, _RESET = 0, 1
_SCALARS = 5  # reward, terminated, truncated, success and a zero


class _Host:
    """The Python side: environments by lane, each made when it is first needed."""

    def __init__(
        self, make: Callable[[], gymnasium.Env], spaces: Spaces, codec: Codec, success: Rule
    ) -> None:
        self.make, self.codec = make, codec
        self.success: Rule = success
        self.sizes = np.array([category.size for category in spaces.categories])
        self.envs: dict[int, gymnasium.Env] = {}
        self.error: BaseException | None = None

    def serve(self, kind: int, request: np.ndarray) -> np.ndarray:
        """Each lane sends a command, and then the bits of its continuous action if it has one."""
        request = request.reshape(-1, 1 + len(self.codec.action_bounds))
        commands = actions = request[:, 0].tolist()
        if self.codec.action_bounds and kind == _STEP:
            actions = request[:, 1:].view(np.float32)
        rows = np.zeros((len(commands), _SCALARS + 2 * self.codec.width), np.float32)
        if self.error is None:
            try:
                for lane, command in enumerate(commands):
                    if command != IDLE:
                        (self._reset if kind == _RESET else self._step)(
                            lane, actions[lane], rows[lane]
                        )
                self._validate(rows)
                return rows
            # An exception loses its type on the way through XLA, so it waits here for `check`.
            except BaseException as error:
                self.error = error
        rows[:] = 0
        rows[:, 2] = 1  # ends any evaluation at once
        return rows

    def _reset(self, lane: int, seed: int | None, row: np.ndarray) -> None:
        if lane not in self.envs:
            env = self.make()
            if any(env.unwrapped is other.unwrapped for other in self.envs.values()):
                raise InputError("The environment function must make a new one at every call.")
            self.envs[lane] = env
        row[-self.codec.width :] = self.codec.encode(self.envs[lane].reset(seed=seed)[0])

    def _step(self, lane: int, action: Any, row: np.ndarray) -> None:
        obs, reward, terminated, truncated, info = self.envs[lane].step(self.codec.decode(action))
        width = self.codec.width
        row[0] = reward
        row[_SCALARS:-width] = row[-width:] = self.codec.encode(obs)
        if terminated or truncated:
            ending = bool(terminated), bool(truncated)
            judged = succeeded(self.success, reward, *ending)
            row[1:4] = *ending, bool(info.get("success", info.get("is_success", judged)))
            self._reset(lane, None, row)

    def _validate(self, rows: np.ndarray) -> None:
        if not np.isfinite(rows).all():
            what = "an observation" if np.isfinite(rows[:, 0]).all() else "a reward"
            raise InputError(f"The environment returned {what} that is not finite.")
        if len(self.sizes):
            both = rows[:, _SCALARS:].reshape(-1, self.codec.width)[:, -len(self.sizes) :]
            if ((both < 0) | (both >= self.sizes)).any():
                raise InputError("The environment returned an observation outside its space.")


# Compiled code names its host by number, so that one program serves every job of its shape.
_HOSTS: dict[int, _Host] = {}
_HANDLES = itertools.count()


def _serve(request: Any) -> np.ndarray:
    request = np.asarray(request)
    return _HOSTS[int(request[0])].serve(int(request[1]), request[2:])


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
        self, make: Callable[[], gymnasium.Env], spaces: Spaces, codec: Codec, success: Rule
    ) -> None:
        self.handle, self.width, self.controls = next(_HANDLES), codec.width, spaces.controls
        _HOSTS[self.handle] = _Host(make, spaces, codec, success)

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

    def check(self) -> None:
        if error := _HOSTS[self.handle].error:
            raise error

    def close(self) -> None:
        for env in _HOSTS.pop(self.handle).envs.values():
            env.close()

    def _call(
        self, kind: int, commands: Array, active: Flags, controls: Array | None = None
    ) -> tuple[Array, Outcome]:
        # One array each way: a callback's cost is mostly per array.
        header = jnp.array([self.handle, kind], jnp.int32)
        controls = jnp.zeros((*commands.shape, self.controls)) if controls is None else controls
        lanes = [jnp.where(active, commands, IDLE)[..., None], controls.view(jnp.int32)]
        request = jnp.concatenate([header, jnp.concatenate(lanes, -1).ravel()])
        reply = jax.ShapeDtypeStruct((commands.size, _SCALARS + 2 * self.width), jnp.float32)
        rows = _exchange(request, reply).reshape(*commands.shape, -1)
        next_obs, obs = jnp.split(rows[..., _SCALARS:], 2, -1)
        reward, terminated, truncated, success, zero = jnp.unstack(rows[..., :_SCALARS], axis=-1)
        outcome = Outcome(next_obs, reward, terminated > 0, truncated > 0, success > 0, obs)
        return zero.astype(jnp.int32), outcome
