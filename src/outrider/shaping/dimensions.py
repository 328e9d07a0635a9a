"""The dimensions over which subgoals and aggregations are laid."""

from collections.abc import Sequence

import jax.numpy as jnp
from jaxtyping import Array, Float

from outrider.core.errors import InputError, unknown
from outrider.core.spaces import Category, Real, Spaces
from outrider.core.transition import Observations
from outrider.graph import Grid

Dimensions = tuple[int | str, ...]
"""Each by its number or its label. "x" and "y" are the two that a map shows."""


def every_dimension(spaces: Spaces) -> tuple[Real | Category, ...]:
    """The task's axes, and then the position on the map if that is not among them."""
    scenery = spaces.scenery
    if not scenery or not scenery.places:
        return spaces.axes
    return *spaces.axes, *map(Real, "xy", scenery.low, scenery.high)


def map_dimensions(spaces: Spaces) -> tuple[int, ...]:
    count = len(every_dimension(spaces))
    if count > len(spaces.axes):
        return count - 2, count - 1
    return spaces.map_axes[:count]


def numbered(spaces: Spaces, dimensions: Sequence[int | str]) -> tuple[int, ...]:
    """Each dimension's place in `every_dimension`."""
    labels = [axis.label.casefold() for axis in every_dimension(spaces)]
    known = dict(zip("xy", map_dimensions(spaces), strict=False))
    known |= {name: n for n, label in enumerate(labels) for name in (str(n), label)}
    for name in dimensions:
        if str(name).casefold() not in known:
            listed = ", ".join(labels[:12]) + (", ..." if len(labels) > 12 else "")
            raise InputError(f"{unknown('dimension', str(name), known)} This task has {listed}.")
    numbers = tuple(known[str(name).casefold()] for name in dimensions)
    if len(set(numbers)) < len(numbers):
        raise InputError(f"The dimensions {list(dimensions)} name one of the task's twice.")
    return numbers


def along(spaces: Spaces, numbers: Sequence[int], obs: Observations) -> Float[Array, "*batch n"]:
    """Where each observation lies along the numbered dimensions."""
    reals = len(spaces.reals)
    values = [obs[..., :reals], Grid(spaces).coordinates(obs)[..., reals:]]
    if spaces.scenery and spaces.scenery.places:
        values.append(jnp.array(spaces.scenery.places)[obs[..., -1].astype(int)])
    every = jnp.concatenate(values, -1)
    return jnp.stack([every[..., number] for number in numbers], -1)
