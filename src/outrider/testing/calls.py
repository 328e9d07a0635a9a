"""A bonus's methods as functions of arrays alone, and those arrays."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from msgspec.structs import replace

from outrider.core.bonus import AbstractBonus
from outrider.core.spaces import Spaces
from outrider.core.transition import Batch, Clock, Transition
from outrider.testing.experience import TICKS


@functools.cache
def calling(method: str, spaces: Spaces, environments: int) -> Callable[..., Any]:
    """A function of the bonus and the method's traced arguments."""
    fixed = (replace(spaces, controls=0), environments) if method == "init" else ()

    def call(bonus: AbstractBonus, *arguments: Any) -> Any:
        return getattr(bonus, method)(*fixed, *arguments)

    return call


def clock_at(tick: int) -> Clock:
    fields = np.int32(tick), np.int32(0), np.float32(tick / TICKS), np.float32(TICKS)
    return Clock(*jax.device_put(fields))


def batch_of(steps: Transition) -> Batch:
    """`steps` are [rows, columns]."""
    return Batch(steps, jax.device_put(np.ones(steps.reward.shape, np.float32)))
