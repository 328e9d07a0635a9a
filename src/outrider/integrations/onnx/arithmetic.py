"""Rules for primitives that compute: entry by entry, along axes, or as products."""

import functools
import math

import jax
import numpy as np

from outrider.integrations.onnx import bits
from outrider.integrations.onnx.graph import Call, Graph, Operand, Rule, carrier, ints, operand

_ALIKE = {
    **{
        name: name.capitalize()
        for name in ("abs", "asinh", "ceil", "cos", "erf", "exp", "floor", "log", "neg", "pow")
    },
    **{name: name.capitalize() for name in ("add", "div", "sign", "sin", "sqrt", "sub", "tanh")},
    "logistic": "Sigmoid",
    "eq": "Equal",
    "ge": "GreaterOrEqual",
    "gt": "Greater",
    "le": "LessOrEqual",
    "lt": "Less",
}
_OVERFLOWING = ("Abs", "Add", "Neg", "Sub")


def _aligned(call: Call) -> list[Operand]:
    """A scalar gains axes, or else its batch axis would meet the other operand's last."""
    ones = (1,) * len(call.shape)
    return [
        call.graph.reshape(operand(x), ones) if x.ndim < len(ones) else operand(x)
        for x in call.values
    ]


def _alike(operator: str, call: Call) -> Operand:
    result = call.graph(operator, *_aligned(call))
    return bits.wrapped(call.graph, result, call.dtype) if operator in _OVERFLOWING else result


def _logical(operator: str, call: Call) -> Operand:
    if call.dtype != bool:
        result = call.graph(f"Bitwise{operator}", *_aligned(call))
        return bits.wrapped(call.graph, result, call.dtype) if operator == "Not" else result
    return call.graph(operator, *_aligned(call))


def _extreme(operator: str, comparison: str, call: Call) -> Operand:
    graph, (x, y) = call.graph, _aligned(call)
    if call.dtype.kind == "f":
        return graph(operator, x, y)
    # On int64 beyond 32 bits, onnxruntime's own Min and Max can choose the wrong one.
    return graph("Where", graph(comparison, x, y), x, y)


def _remainder(call: Call) -> Operand:
    graph, (x, y) = call.graph, _aligned(call)
    if call.dtype.kind == "f":
        return graph("Mod", x, y, fmod=1)
    return graph("Sub", x, graph("Mul", graph("Div", x, y), y))


def _integer_power(call: Call) -> Operand:
    graph, (x,), power = call.graph, call.operands, call.params["y"]
    if power < 1:
        return graph("Pow", x, np.array(power, call.dtype))
    return functools.reduce(lambda a, b: bits.product(graph, a, b, call.dtype), [x] * power)


def _round(call: Call) -> Operand:
    if call.params["rounding_method"] != jax.lax.RoundingMethod.TO_NEAREST_EVEN:
        raise NotImplementedError("away from zero")
    return call.graph("Round", *call.operands)


def _select(call: Call) -> Operand:
    if call.values[0].dtype != bool:
        raise NotImplementedError("by an integer")
    graph, (chosen, no, yes) = call.graph, _aligned(call)
    if call.dtype == bool:  # onnxruntime's Where takes no booleans
        return graph("Or", graph("And", chosen, yes), graph("And", graph("Not", chosen), no))
    return graph("Where", chosen, yes, no)


def _convert(call: Call) -> Operand:
    graph, (x,), source, target = call.graph, call.operands, call.values[0].dtype, call.dtype
    if source.kind == "f" and target.kind in "iu":
        # XLA saturates and reads NaN as zero, where ONNX leaves both undefined.
        x = graph.cast(graph("Where", graph("IsNaN", x), source.type(0), x), np.float64)
        ends = np.iinfo(target)
        x = graph("Min", graph("Max", x, np.float64(ends.min)), np.float64(ends.max))
        return graph.cast(x, np.int64)
    if carrier(source) != carrier(target):
        return graph.cast(x, carrier(target))
    return x if np.can_cast(source, target) else bits.wrapped(graph, x, target)


def _comparable(graph: Graph, x: Operand, dtype: np.dtype) -> Operand:
    """Floats hold every 32-bit integer exactly, and have the reductions that others lack."""
    return x if dtype.kind == "f" else graph.cast(x, np.float64)


def _along(operator: str, call: Call, x: Operand) -> Operand:
    axes = [axis + 1 for axis in call.params["axes"]]
    return call.graph(operator, x, ints(*axes), keepdims=0, noop_with_empty_axes=1)


def _sum(call: Call) -> Operand:
    return bits.wrapped(call.graph, _along("ReduceSum", call, *call.operands), call.dtype)


def _reduce_extreme(operator: str, call: Call) -> Operand:
    result = _along(operator, call, _comparable(call.graph, call.operands[0], call.dtype))
    return result if call.dtype.kind == "f" else call.graph.cast(result, carrier(call.dtype))


def _reduce_logical(operator: str, call: Call) -> Operand:
    if call.dtype != bool:
        raise NotImplementedError(call.dtype)
    return _reduce_extreme(operator, call)


def _position(operator: str, call: Call) -> Operand:
    """Of equals, the first, as in JAX."""
    x = _comparable(call.graph, call.operands[0], call.values[0].dtype)
    return call.graph(operator, x, axis=call.params["axes"][0] + 1, keepdims=0)


def _dot(call: Call) -> Operand:
    if any(x.dtype != call.dtype for x in call.values) or call.dtype.kind != "f":
        raise NotImplementedError(" and ".join(str(x.dtype) for x in call.values))
    graph, matrices = call.graph, []
    for side, x in enumerate(call.values):
        summed, paired = (tuple(axes[side]) for axes in call.params["dimension_numbers"])
        free = tuple(axis for axis in range(x.ndim) if axis not in summed + paired)
        groups = [paired] * bool(paired) + ([summed, free] if side else [free, summed])
        shape = tuple(math.prod(x.shape[axis] for axis in group) for group in groups)
        matrices.append(graph.reshape(graph.transpose(operand(x), sum(groups, ())), shape))
    return graph.reshape(graph("MatMul", *matrices), call.shape)


RULES: dict[str, Rule] = {
    **{name: functools.partial(_alike, operator) for name, operator in _ALIKE.items()},
    **{
        name: functools.partial(_logical, name.capitalize()) for name in ("and", "not", "or", "xor")
    },
    "argmax": functools.partial(_position, "ArgMax"),
    "argmin": functools.partial(_position, "ArgMin"),
    "bitcast_convert_type": bits.bitcast,
    "convert_element_type": _convert,
    "dot_general": _dot,
    "integer_pow": _integer_power,
    "max": functools.partial(_extreme, "Max", "Greater"),
    "min": functools.partial(_extreme, "Min", "Less"),
    "mul": lambda call: bits.product(call.graph, *_aligned(call), dtype=call.dtype),
    "ne": lambda call: call.graph("Not", _alike("Equal", call)),
    "reduce_and": functools.partial(_reduce_logical, "ReduceMin"),
    "reduce_max": functools.partial(_reduce_extreme, "ReduceMax"),
    "reduce_min": functools.partial(_reduce_extreme, "ReduceMin"),
    "reduce_or": functools.partial(_reduce_logical, "ReduceMax"),
    "reduce_sum": _sum,
    "rem": _remainder,
    "round": _round,
    "rsqrt": lambda call: call.graph("Reciprocal", call.graph("Sqrt", *call.operands)),
    "select_n": _select,
    "shift_right_logical": lambda call: bits.shift_right(
        call.graph, *_aligned(call), dtype=call.dtype
    ),
    "square": lambda call: _integer_power(call._replace(params={"y": 2})),
}
