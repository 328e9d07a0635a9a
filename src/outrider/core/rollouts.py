"""Returns along rollouts."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float


def lambda_returns(
    rewards: Float[Array, " time"],
    next_values: Float[Array, " time"],
    terminated: Bool[Array, " time"],
    ended: Bool[Array, " time"],
    gamma: float,
    mixing: float,
) -> Float[Array, " time"]:
    """`G_t = r_t + gamma * ((1 - mixing) V(s') + mixing * G_t+1)` along one environment's steps.

    Where an episode or the rollout ends, `V(s')` stands for the rest; at termination, nothing.
    """

    def earlier(later: Array, step: tuple[Array, ...]) -> tuple[Array, Array]:
        reward, value, terminated, ended = step
        rest = jnp.where(ended, value, value + mixing * (later - value))
        total = reward + jnp.where(terminated, 0, gamma * rest)
        return total, total

    steps = rewards, next_values, terminated, ended
    return jax.lax.scan(earlier, next_values[-1], steps, reverse=True)[1]
