"""A user's own environment in JAX, which trains compiled."""

import abc
import functools
from typing import Any, final

import equinox as eqx
import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit
from jaxtyping import Array, PRNGKeyArray

from outrider.core.errors import InputError, OutriderError
from outrider.core.random import seed_key
from outrider.core.spaces import Spaces
from outrider.envs.codec import Codec
from outrider.envs.compiled import AbstractDynamics
from outrider.envs.layout import check_matrices, matrices


class JaxEnv(gymnasium.Env, abc.ABC):
    """Give `observation_space`, `action_space` and pure functions of one environment's state.

    It is a Gymnasium environment too, whose `reset` and `step` call those functions.
    """

    time_limit: int | None = None

    @abc.abstractmethod
    def start(self, key: PRNGKeyArray) -> Any:
        """Draw an episode's first state, which is any pytree of arrays."""

    @abc.abstractmethod
    def advance(self, state: Any, action: Any, key: PRNGKeyArray) -> tuple[Any, Any, Any]:
        """Return the next state, the reward and whether the task has terminated."""

    def observe(self, state: Any) -> Any:
        """The state's observation, as `observation_space` describes it."""
        return state

    @final
    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.state, self._steps = self.start(jax.random.key(self._draw())), 0
        return jax.tree.map(_plain, self.observe(self.state)), {}

    @final
    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.state, obs, reward, terminated = self._jitted(self.state, action, self._draw())
        self._steps += 1
        truncated = self._steps == self.time_limit
        return jax.tree.map(_plain, obs), float(reward), bool(terminated), truncated, {}

    def _draw(self) -> int:
        return int(self.np_random.integers(2**31))

    @functools.cached_property
    def _jitted(self) -> Any:
        def step(state: Any, action: Any, seed: int) -> tuple[Any, ...]:
            state, reward, terminated = self.advance(state, action, jax.random.key(seed))
            return state, self.observe(state), reward, terminated

        return jax.jit(step)


def _plain(leaf: Any) -> Any:
    return np.asarray(leaf)[()]


@final
class OwnDynamics(AbstractDynamics):
    """A `JaxEnv` in the agent's vectors and indices."""

    env: JaxEnv = eqx.field(static=True)
    codec: Codec = eqx.field(static=True)
    sizes: tuple[int, ...] = eqx.field(static=True)

    def start(self, key: PRNGKeyArray) -> Any:
        return jax.tree.map(_array, self.env.start(_standard(key)))

    def advance(self, state: Any, action: Array, key: PRNGKeyArray) -> tuple[Any, Array, Array]:
        own = self.codec.decode(action, jnp)
        after, reward, terminated = self.env.advance(state, own, _standard(key))
        after = jax.tree.map(_array, after)
        # Compiled code cannot raise, but the loop stops at a return that is not finite.
        reward = jnp.where(self._valid(state) & self._valid(after), reward, jnp.nan)
        return after, reward.astype(jnp.float32), jnp.asarray(terminated, bool)

    def observe(self, state: Any) -> Array:
        return self.codec.encode(self.env.observe(state), jnp)

    def _valid(self, state: Any) -> Array:
        obs = self.observe(state)
        choices = obs[len(obs) - len(self.sizes) :]
        return jnp.isfinite(obs).all() & ((choices >= 0) & (choices < np.array(self.sizes))).all()


def _array(leaf: Any) -> Array:
    return jnp.asarray(leaf, jnp.asarray(leaf).dtype)


def _standard(key: PRNGKeyArray) -> PRNGKeyArray:
    """A key of JAX's own generator, which some of its samplers insist on."""
    return jax.random.wrap_key_data(jax.random.key_data(key), impl="threefry2x32")


def own_dynamics(env: gymnasium.Env, spaces: Spaces, codec: Codec) -> OwnDynamics | None:
    """The compiled form of a `JaxEnv`, unless a wrapper would be lost in it."""
    while type(env) in (TimeLimit, OrderEnforcing, PassiveEnvChecker):
        env = vars(env)["env"]
    if not isinstance(env, JaxEnv):
        return None
    dynamics = OwnDynamics(env, codec, tuple(category.size for category in spaces.categories))
    action = np.zeros(spaces.controls, np.float32) if spaces.controls else np.int32(0)
    name, observe, wanted = type(env).__name__, env.observe, matrices(env.observation_space)
    try:
        state = jax.eval_shape(lambda: dynamics.start(seed_key(0)))
        jax.eval_shape(lambda state: check_matrices(observe(state), wanted, jnp), state)
        after, *scalars = jax.eval_shape(
            lambda state, action: dynamics.advance(state, action, seed_key(0)), state, action
        )
    except Exception as error:
        cause = error if isinstance(error, OutriderError) else f"{type(error).__name__}: {error}"
        raise InputError(f"{name} cannot be compiled. {cause}") from error
    shown = [jax.tree.map(lambda x: f"{x.dtype}{list(x.shape)}", x) for x in (state, after)]
    if shown[0] != shown[1]:
        raise InputError(f"{name}.start gives the state {shown[0]}, but advance {shown[1]}.")
    if any(scalar.shape for scalar in scalars):
        raise InputError(f"{name}.advance must give one reward and one flag, not arrays of them.")
    return dynamics
