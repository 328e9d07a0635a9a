"""Compiling functions of parts, so that other values of a number reuse the program."""

import functools
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax

from outrider.core.fingerprint import fingerprint
from outrider.core.part import Part, split_numbers

CPU_OPTIONS = {
    # Without it, XLA copies whole tables where a read and a write merely might overlap.
    "xla_cpu_copy_insertion_use_region_analysis": True,
    "xla_cpu_prefer_vector_width": 512,
}
# Code that runs once is not worth optimising.
RUN_ONCE = {"xla_backend_optimization_level": 0, "xla_cpu_parallel_codegen_split_count": 1}
if jax.__version_info__ < (0, 11):  # later ones have the slower generator alone
    RUN_ONCE["xla_cpu_use_fusion_emitters"] = False


@functools.lru_cache(maxsize=32)
def _jitted(
    function: Callable, structure: Any, leaves: tuple, code: str, options: tuple, donate: bool
) -> Any:
    rest = structure.unflatten(leaves)

    def with_parts(numbers: Any, *arguments: Any) -> Any:
        return function(eqx.combine(numbers, rest), *arguments)

    return jax.jit(with_parts, donate_argnums=1 if donate else (), compiler_options=dict(options))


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
    options = (CPU_OPTIONS if hot else RUN_ONCE) if jax.default_backend() == "cpu" else {}
    jitted = _jitted(function, *signature(parts), code, tuple(options.items()), donate)
    return functools.partial(jitted, numbers)
