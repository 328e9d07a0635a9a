"""Steps that many parts take on their state."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import optax
from jaxtyping import Array, Bool

T = TypeVar("T")


def optimiser_state(optimiser: optax.GradientTransformation, parameters: Any) -> optax.OptState:
    """`optimiser.init`, for modules, which Optax's annotations do not know as pytrees."""
    return optimiser.init(parameters)


def adam(
    rate: Array | float,
    max_norm: float | None = None,
    epsilon: float = 1e-8,
    weight_decay: float | None = None,
) -> optax.GradientTransformation:
    """Adam, or with a weight decay AdamW, after clipping the gradient's norm if asked."""
    step = (
        optax.adam(rate, eps=epsilon)
        if weight_decay is None
        else optax.adamw(rate, eps=epsilon, weight_decay=weight_decay)
    )
    return step if max_norm is None else optax.chain(optax.clip_by_global_norm(max_norm), step)


def annealed(rate: float, final: float | None, progress: Array) -> Array | float:
    """A learning rate that moves linearly to `final` over the budget, or else stays."""
    return rate if final is None else rate + progress * (final - rate)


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


def when(due: Bool[Array, ""], change: Callable[[T], T], state: T) -> T:
    """Apply `change` if `due`. Unless `due` depends on the shared tick alone, it always runs."""
    return jax.lax.cond(due, change, lambda state: state, state)
