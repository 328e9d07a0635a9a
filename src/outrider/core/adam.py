"""The optimiser of every network."""

import optax
from jaxtyping import Array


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
