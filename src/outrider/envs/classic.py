"""Compiled twins of Gymnasium's classic control tasks, in single precision."""

import math
from typing import final

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from outrider.envs.compiled import AbstractDynamics

Step = tuple[Array, Array, Array]


@final
class MountainCar(AbstractDynamics):
    """Moore (1990). The state is position and velocity."""

    def start(self, key: PRNGKeyArray) -> Array:
        return jnp.stack([jax.random.uniform(key, minval=-0.6, maxval=-0.4), 0])

    def advance(self, state: Array, action: Array, key: PRNGKeyArray) -> Step:
        position, velocity = state
        velocity += 0.001 * (action - 1) - 0.0025 * jnp.cos(3 * position)
        velocity = jnp.clip(velocity, -0.07, 0.07)
        position = jnp.clip(position + velocity, -1.2, 0.6)
        velocity = jnp.where((position <= -1.2) & (velocity < 0), 0, velocity)
        return jnp.stack([position, velocity]), jnp.float32(-1), (position >= 0.5) & (velocity >= 0)


@final
class CartPole(AbstractDynamics):
    """Barto, Sutton and Anderson (1983). The state is position, angle and their velocities."""

    def start(self, key: PRNGKeyArray) -> Array:
        return jax.random.uniform(key, (4,), minval=-0.05, maxval=0.05)

    def advance(self, state: Array, action: Array, key: PRNGKeyArray) -> Step:
        gravity, pole_mass, total_mass, half_length, seconds = 9.8, 0.1, 1.1, 0.5, 0.02
        _, velocity, angle, spin = state
        sin, cos = jnp.sin(angle), jnp.cos(angle)
        force = 20.0 * action - 10
        push = (force + pole_mass * half_length * spin**2 * sin) / total_mass
        inertia = half_length * (4 / 3 - pole_mass * cos**2 / total_mass)
        turning = (gravity * sin - cos * push) / inertia
        acceleration = push - pole_mass * half_length * turning * cos / total_mass
        state += seconds * jnp.stack([velocity, acceleration, spin, turning])
        fallen = (jnp.abs(state[0]) > 2.4) | (jnp.abs(state[2]) > math.radians(12))
        return state, jnp.float32(1), fallen


@final
class Pendulum(AbstractDynamics):
    """The state is the angle from upright and its velocity. A control of one is a torque of two."""

    def start(self, key: PRNGKeyArray) -> Array:
        return jax.random.uniform(key, (2,), minval=-1) * jnp.array([jnp.pi, 1])

    def advance(self, state: Array, action: Array, key: PRNGKeyArray) -> Step:
        (angle, spin), torque, seconds = state, 2 * action[0], 0.05
        wrapped = (angle + jnp.pi) % (2 * jnp.pi) - jnp.pi
        cost = wrapped**2 + 0.1 * spin**2 + 0.001 * torque**2
        spin = jnp.clip(spin + seconds * (15 * jnp.sin(angle) + 3 * torque), -8, 8)
        return jnp.stack([angle + seconds * spin, spin]), -cost, jnp.array(False)

    def observe(self, state: Array) -> Array:
        return jnp.stack([jnp.cos(state[0]), jnp.sin(state[0]), state[1]])


@final
class Acrobot(AbstractDynamics):
    """Sutton (1996), with the book's equations. The state is two angles and their velocities."""

    def start(self, key: PRNGKeyArray) -> Array:
        return jax.random.uniform(key, (4,), minval=-0.1, maxval=0.1)

    def advance(self, state: Array, action: Array, key: PRNGKeyArray) -> Step:
        seconds = 0.2

        def stage(slope: Array, share: Array) -> tuple[Array, Array]:
            slope = _acrobot_slope(state + share * seconds * slope, action - 1.0)
            return slope, slope

        # One Runge-Kutta step, as a loop: unrolled, XLA recomputes each stage inside the next.
        _, slopes = jax.lax.scan(stage, jnp.zeros(4), jnp.array([0, 0.5, 0.5, 1]))
        moved = state + seconds / 6 * (jnp.array([[1], [2], [2], [1]]) * slopes).sum(0)
        angles = moved[:2] - 2 * jnp.pi * jnp.round(moved[:2] / (2 * jnp.pi))
        limits = jnp.pi * jnp.array([4, 9])
        risen = -jnp.cos(angles[0]) - jnp.cos(angles.sum()) > 1
        return jnp.concatenate([angles, jnp.clip(moved[2:], -limits, limits)]), risen - 1.0, risen

    def observe(self, state: Array) -> Array:
        circles = jnp.stack([jnp.cos(state[:2]), jnp.sin(state[:2])], 1)
        return jnp.concatenate([circles.ravel(), state[2:]])


def _acrobot_slope(state: Array, torque: Array) -> Array:
    """The equations of motion for links of unit mass, length and inertia."""
    gravity = 9.8
    upper, lower, upper_spin, lower_spin = state
    sin, cos = jnp.sin(lower), jnp.cos(lower)
    upper_inertia, coupling = 3.5 + cos, 1.25 + cos / 2
    lower_load = gravity / 2 * jnp.sin(upper + lower)
    upper_load = (
        1.5 * gravity * jnp.sin(upper)
        + lower_load
        - sin * lower_spin * (lower_spin / 2 + upper_spin)
    )
    lower_turning = (
        torque + coupling / upper_inertia * upper_load - upper_spin**2 * sin / 2 - lower_load
    ) / (1.25 - coupling**2 / upper_inertia)
    upper_turning = -(coupling * lower_turning + upper_load) / upper_inertia
    return jnp.stack([upper_spin, lower_spin, upper_turning, lower_turning])
