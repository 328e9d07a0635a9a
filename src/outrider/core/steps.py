"""Steps that many parts take on their state."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool

T = TypeVar("T")


def optimiser_state(optimiser: optax.GradientTransformation, parameters: Any) -> optax.OptState:
    """`optimiser.init`, for modules, which Optax's annotations do not know as pytrees."""
    return optimiser.init(parameters)


def gradient_step(
    optimiser: optax.GradientTransformation,
    loss: Callable[[T], Array],
    parameters: T,
    state: optax.OptState,
) -> tuple[T, optax.OptState, Array]:
    """Return the new parameters, the optimiser's new state and the loss before the step."""
    value, gradient = jax.value_and_grad(loss)(parameters)
    start: Any = parameters
    updates, state = optimiser.update(gradient, state, start)
    stepped: Any = optax.apply_updates(start, updates)
    return stepped, state, value


def either(condition: Bool[Array, "..."], one: T, other: T) -> T:
    """`one` where `condition` holds and else `other`, leaf by leaf. Not for large tables."""
    return jax.tree.map(lambda *both: jnp.where(condition, *both), one, other)


def for_each(pending: Bool[Array, " items"], change: Callable[[Array, T], T], state: T) -> T:
    """Apply `change` for the number of each pending item in turn. With none, it costs nothing."""

    def one(carry: tuple[Array, T]) -> tuple[Array, T]:
        item = carry[0].argmax()
        return carry[0].at[item].set(False), change(item, carry[1])

    return jax.lax.while_loop(lambda carry: carry[0].any(), one, (pending, state))[1]


def seed_by_seed(function: Callable[..., T]) -> Callable[..., T]:
    """On the CPU, take seeds in turn: vmapped loops all run for as long as the longest of them."""
    on_cpu = jax.default_backend() == "cpu"
    # JAX hashes the function, and a part's method would hash the part's traced settings.
    return jax.custom_batching.sequential_vmap(lambda *x: function(*x)) if on_cpu else function


def when(due: Bool[Array, ""], change: Callable[[T], T], state: T) -> T:
    """Apply `change` if `due`. Unless `due` depends on the shared tick alone, it always runs."""
    return jax.lax.cond(due, change, lambda state: state, state)
