"""Users' functions of one observation."""

import pkgutil
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

from outrider.core.errors import InputError
from outrider.core.transition import Observations

Function = Callable[[Array], Any]


def resolved(function: Any, setting: str) -> Function:
    """The function itself, or the one that "module:name" names."""
    if isinstance(function, str):
        try:
            function = pkgutil.resolve_name(function)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"{setting} cannot be found as module:name. {error}") from None
    if not callable(function):
        raise InputError(f"{setting} must be a function of an observation, not {function!r}.")
    return function


def applied(function: Function, obs: Observations, setting: str) -> Array:
    """One number for each observation."""
    try:
        values = jax.vmap(lambda one: jnp.asarray(function(one)))(obs)
    except Exception as error:
        raise InputError(
            f"{setting} failed on an observation, a JAX vector of {obs.shape[-1]} numbers. It is "
            "compiled, so write it with jax.numpy, and with &, | and jnp.where in place of and, or "
            f"and if. {type(error).__name__}: {str(error).partition(chr(10))[0]}"
        ) from error
    if values.size != len(obs):
        raise InputError(f"{setting} must return one value, not the shape {values.shape[1:]}.")
    return values.reshape(len(obs))
