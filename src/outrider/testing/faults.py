"""How a fault in a bonus is worded."""

import dataclasses
import traceback
from typing import Any

import jax
from jax import errors

from outrider.core.bonus import AbstractBonus
from outrider.core.errors import InputError

# The most specific come first.
_KNOWN: list[tuple[type[Exception], str, str]] = [
    (
        errors.TracerBoolConversionError,
        "uses a traced array in Python's `if`, `while`, `and`, `or`, `min` or `max`",
        "Use jnp.where, &, |, jnp.minimum or jax.lax.cond.",
    ),
    (
        errors.TracerArrayConversionError,
        "passes a traced array to NumPy, or indexes a NumPy array with one",
        "Use jax.numpy in place of numpy.",
    ),
    (
        errors.NonConcreteBooleanIndexError,
        "indexes with a mask, so that a shape would depend on the data",
        "Keep the shape, and use jnp.where(mask, x, 0).",
    ),
    (
        errors.TracerIntegerConversionError,
        "uses a traced array as a Python index or count",
        "Index an array, and loop with jax.vmap or jax.lax.scan.",
    ),
    (
        errors.ConcretizationTypeError,
        "needs the value of a traced array, as float(), int() and .item() do",
        "Keep it an array, and use jax.numpy on it.",
    ),
    (
        dataclasses.FrozenInstanceError,
        "assigns to `self`, which holds settings and cannot change",
        "Keep what changes in the state that init and observe return.",
    ),
]


def fault(bonus: AbstractBonus, method: str, cause: str, fix: str) -> InputError:
    return InputError(f"{type(bonus).__name__}.{method} {cause}. {fix}")


def raised(bonus: AbstractBonus, method: str, error: Exception, when: str, fix: str) -> InputError:
    """`when` and `fix` serve for an error that does not explain itself."""
    place = _place(bonus, method, error)
    for kind, cause, remedy in _KNOWN:
        if isinstance(error, kind):
            return fault(bonus, method, cause + place, remedy)
    summary = str(error).strip().partition("\n")[0].rstrip(".")
    return fault(bonus, method, f"fails {when}{place}: {type(error).__name__}: {summary}", fix)


def _place(bonus: AbstractBonus, method: str, error: Exception) -> str:
    """The innermost line in the file that defines the method."""
    code = getattr(getattr(type(bonus), method), "__code__", None)
    frames = traceback.extract_tb(error.__traceback__)
    own = [x for x in frames if code and x.filename == code.co_filename]
    return f", at line {own[-1].lineno} (`{own[-1].line}`)".replace(" (``)", "") if own else ""


def named_leaves(root: str, tree: Any) -> dict[str, Any]:
    """Each leaf by its path, as in `state.counts` or `record[0]`."""
    return {root + jax.tree_util.keystr(path): x for path, x in jax.tree.leaves_with_path(tree)}
