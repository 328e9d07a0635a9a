"""The ranges that settings may take, and the one check against them."""

import copyreg
import functools
import json
from pathlib import PurePath
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec
from msgspec import Meta

from outrider.core.errors import InputError

# Compiled code counts in 32 bits and computes in single precision.
MAX_INTEGER = 2_000_000_000
MAX_REAL = 1e30

Natural = Annotated[int, Meta(ge=0, le=MAX_INTEGER)]
PositiveInt = Annotated[int, Meta(ge=1, le=MAX_INTEGER)]
Finite = Annotated[float, Meta(ge=-MAX_REAL, le=MAX_REAL)]
NonNegative = Annotated[float, Meta(ge=0, le=MAX_REAL)]
Positive = Annotated[float, Meta(gt=0, le=MAX_REAL)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
PositiveFraction = Annotated[float, Meta(gt=0, le=1)]
Copies = Annotated[int, Meta(ge=1, le=4096)]
Processes = Annotated[int, Meta(ge=0, le=256)]
Widths = Annotated[tuple[Annotated[int, Meta(ge=1, le=65_536)], ...], Meta(max_length=32)]


def _reduce_meta(meta: Meta) -> tuple[Any, tuple[()]]:
    limits = {name: getattr(meta, name) for name in dir(meta) if not name.startswith("_")}
    return functools.partial(Meta, **{k: v for k, v in limits.items() if v is not None}), ()


# A part defined in a script goes to the workers whole, with its annotations.
copyreg.pickle(Meta, _reduce_meta)


def plain(value: Any) -> Any:
    """Turn NumPy values, ranges and tuples into the numbers and lists that JSON holds."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    return value


def storable(value: Any) -> Any:
    """`value` as JSON gives it back. An object that JSON cannot hold is stored by its class."""

    def by_class(thing: Any) -> str:
        return f"<{type(thing).__name__}>"

    return json.loads(json.dumps(plain(value), default=by_class), parse_constant=lambda x: f"<{x}>")


def checked(name: str, value: Any, kind: Any) -> Any:
    """Return `value` as the annotated type `kind`, or say why `name` cannot take it."""
    value = str(value) if isinstance(value, PurePath) else plain(value)
    if isinstance(value, float) and value.is_integer() and abs(value) <= MAX_INTEGER:
        value = int(value)  # 1e5 is a fair way to write a count
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        reason = str(error).replace("`", "")
        if get_origin(kind) is Literal:
            reason = f"Expected one of {', '.join(map(repr, get_args(kind)))}"
        if isinstance(value, str) and "array" in reason:
            reason = "Expected a list, with quotes round any word in it, as in ['x']"
        raise InputError(f"{name} cannot be {value!r}. {reason}.") from None
