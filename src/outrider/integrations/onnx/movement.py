"""Rules for primitives that move entries without changing them."""

import itertools
import math

import jax
import numpy as np

from outrider.integrations.onnx.graph import (
    Call,
    Graph,
    Operand,
    Rule,
    Tensor,
    Value,
    carrier,
    ints,
    operand,
)


def _reshape(call: Call) -> Operand:
    x = call.graph.transpose(call.operands[0], call.params.get("dimensions") or ())
    return call.graph.reshape(x, call.shape)


def _squeeze(call: Call) -> Operand:
    return call.graph.reshape(call.operands[0], call.shape)


def _broadcast(call: Call) -> Operand:
    sizes = dict(zip(call.params["broadcast_dimensions"], call.values[0].shape, strict=True))
    shape = tuple(sizes.get(axis, 1) for axis in range(len(call.shape)))
    x = call.graph.reshape(call.operands[0], shape)
    return x if shape == call.shape else call.graph("Expand", x, ints(1, *call.shape))


def _slice(call: Call) -> Operand:
    starts, stops, axes = (
        call.params["start_indices"],
        call.params["limit_indices"],
        len(call.shape),
    )
    strides = call.params["strides"] or (1,) * axes
    bounds = ints(*starts), ints(*stops), ints(*range(1, axes + 1)), ints(*strides)
    return call.graph("Slice", call.operands[0], *bounds)


def _split(call: Call) -> list[Operand]:
    ends = itertools.pairwise([0, *itertools.accumulate(call.params["sizes"])])
    x, axis = call.operands[0], ints(call.params["axis"] + 1)
    return [call.graph("Slice", x, ints(start), ints(stop), axis) for start, stop in ends]


def _unstack(call: Call) -> list[Operand]:
    x, axis = call.values[0], call.params["axis"]
    return [
        call.graph("Gather", operand(x), np.int64(index), axis=axis + 1)
        for index in range(x.shape[axis])
    ]


def _concatenate(call: Call) -> Operand:
    pieces = [call.graph.batched(x) for x in call.values if math.prod(x.shape)]
    return call.graph("Concat", *pieces, axis=call.params["dimension"] + 1)


def _stack(call: Call) -> Operand:
    graph, axis = call.graph, call.params["axis"] + 1
    pieces = [graph("Unsqueeze", graph.batched(x), ints(axis)) for x in call.values]
    return graph("Concat", *pieces, axis=axis)


def _pad(call: Call) -> Operand:
    (x, filling), (before, after, between) = (
        call.values,
        np.transpose(call.params["padding_config"]),
    )
    if isinstance(filling, Tensor) or between.any():
        raise NotImplementedError("between entries, or with a value that varies")
    return call.graph("Pad", operand(x), ints(0, *before, 0, *after), call.operands[1])


def _gather(call: Call) -> Operand:
    """Any gather reads the flat table at fixed offsets from where each of its slices starts."""
    graph, (table, starts), params = call.graph, call.values, call.params
    numbers, sizes = params["dimension_numbers"], params["slice_sizes"]
    axes = list(numbers.start_index_map)
    last = ints(*(table.shape[axis] - sizes[axis] for axis in axes))
    given = operand(starts)
    inside = graph("Where", graph("Less", given, np.int64(0)), np.int64(0), given)
    inside = graph("Where", graph("Greater", inside, last), last, inside)
    strides = ints(*(math.prod(table.shape[axis + 1 :]) for axis in axes))
    spread = tuple(1 if axis in numbers.offset_dims else n for axis, n in enumerate(call.shape))

    def total(x: Operand) -> Operand:
        return graph.reshape(graph("ReduceSum", x, ints(starts.ndim), keepdims=0), spread)

    places = graph("Add", total(graph("Mul", inside, strides)), _offsets(call))
    found = _read(graph, table, places, call.shape)
    if params["mode"] != jax.lax.GatherScatterMode.FILL_OR_DROP:
        return found
    outside = graph.cast(total(graph("Abs", graph("Sub", given, inside))), bool)
    return graph("Where", outside, np.array(params["fill_value"], carrier(call.dtype)), found)


def _offsets(call: Call) -> np.ndarray:
    """The flat places that a gather would read if every slice started at zero."""
    table, numbers = call.values[0], call.params["dimension_numbers"]
    dropped = *numbers.collapsed_slice_dims, *numbers.operand_batching_dims
    sliced = [axis for axis in range(table.ndim) if axis not in dropped]
    listed = [axis for axis in range(len(call.shape)) if axis not in numbers.offset_dims]
    paired = [listed[axis] for axis in numbers.start_indices_batching_dims]
    steps = np.indices(call.shape, np.int64, sparse=True)
    axes = zip(
        [*sliced, *numbers.operand_batching_dims], [*numbers.offset_dims, *paired], strict=True
    )
    zero = np.zeros((1,) * len(call.shape), np.int64)
    return sum((steps[to] * math.prod(table.shape[at + 1 :]) for at, to in axes), zero)[None]


def _read(graph: Graph, table: Value, places: Operand, shape: tuple[int, ...]) -> Operand:
    if not isinstance(table, Tensor):
        # A stored table keeps its own type, so that small integers take little room.
        return graph.cast(graph("Gather", table.ravel(), places), carrier(table.dtype))
    flat = graph.reshape(table.name, (math.prod(table.shape),))
    places = graph("Add", graph.reshape(places, (math.prod(shape),)), graph.batched(ints(0)))
    return graph.reshape(graph("GatherElements", flat, places, axis=1), shape)


def _dynamic_slice(call: Call) -> Operand:
    table, *corner = call.values
    graph, axes = call.graph, tuple(range(table.ndim))
    stacked = graph("Concat", *(graph.reshape(graph.batched(x), (1,)) for x in corner), axis=1)
    numbers = jax.lax.GatherDimensionNumbers(axes, (), axes)
    params = {"dimension_numbers": numbers, "slice_sizes": call.shape, "mode": None}
    starts = Tensor(stacked, (len(axes),), corner[0].dtype)
    return _gather(call._replace(values=[table, starts], params=params))


RULES: dict[str, Rule] = {
    "broadcast_in_dim": _broadcast,
    "concatenate": _concatenate,
    "dynamic_slice": _dynamic_slice,
    "gather": _gather,
    "pad": _pad,
    "reshape": _reshape,
    "slice": _slice,
    "split": _split,
    "squeeze": _squeeze,
    "stack": _stack,
    "transpose": lambda call: call.graph.transpose(call.operands[0], call.params["permutation"]),
    "unstack": _unstack,
}
