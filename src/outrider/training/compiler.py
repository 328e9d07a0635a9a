"""Compiling functions of parts, so that other values of a number reuse the program."""

import functools
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax

from outrider.core.fingerprint import fingerprint
from outrider.core.part import Part, split_numbers

_CPU_OPTIONS = {
    # Without it, XLA copies whole tables where a read and a write merely might overlap.
    "xla_cpu_copy_insertion_use_region_analysis": True,
    "xla_cpu_prefer_vector_width": 512,
}
# Code that runs once is not worth optimising.
_RUN_ONCE = {"xla_backend_optimization_level": 0}


@functools.lru_cache(maxsize=32)
def _jitted(
    function: Callable, structure: Any, leaves: tuple, code: str, hot: bool, donate: bool
) -> Any:
    rest = structure.unflatten(leaves)

    def with_parts(numbers: Any, *arguments: Any) -> Any:
        return function(eqx.combine(numbers, rest), *arguments)

    options = (_CPU_OPTIONS if hot else _RUN_ONCE) if jax.default_backend() == "cpu" else None
    return jax.jit(with_parts, donate_argnums=1 if donate else (), compiler_options=options)


def signature(parts: Any) -> tuple[Any, tuple]:
    """What decides whether two trees of parts can share compiled code."""
    leaves, structure = jax.tree.flatten(split_numbers(parts)[1])
    return structure, tuple(leaves)


def bind(
    function: Callable, parts: Any, hot: bool = True, donate: bool = False
) -> functools.partial:
    """Compile `function(parts, ...)`. With `donate`, it consumes its next argument."""
    numbers = jax.device_put(split_numbers(parts)[0])
    # A notebook may change a global that a part reads, which compiled code would not notice.
    members = jax.tree.leaves(parts, is_leaf=lambda member: isinstance(member, Part))
    code = fingerprint(*((type(x), x.functions()) for x in members if isinstance(x, Part)))
    return functools.partial(_jitted(function, *signature(parts), code, hot, donate), numbers)
