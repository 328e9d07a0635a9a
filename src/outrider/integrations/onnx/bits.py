"""Exact integer arithmetic and the bits of floats, on which hashed tables depend."""

import math

import numpy as np

from outrider.integrations.onnx.graph import Call, Graph, Operand

_HALF = np.int64(2**16)
_INFINITY, _QUIET_NAN = 0x7F800000, 0x7FC00000
_WORDS = np.uint32, np.int32


def wrapped(graph: Graph, x: Operand, dtype: np.dtype) -> Operand:
    """An int64 result, overflowed as it would have in `dtype`."""
    if dtype.kind not in "iu" or dtype.itemsize == 8:
        return x
    span, low = np.int64(2 ** (8 * dtype.itemsize)), np.int64(np.iinfo(dtype).min)
    if not low:
        return graph("Mod", x, span)
    return graph("Add", graph("Mod", graph("Sub", x, low), span), low)


def product(graph: Graph, x: Operand, y: Operand, dtype: np.dtype) -> Operand:
    """Two uint32 can overflow int64, which ONNX leaves undefined, so `y` goes in by halves."""
    if dtype != np.uint32:
        return wrapped(graph, graph("Mul", x, y), dtype)
    low = graph("Mul", x, graph("Mod", y, _HALF))
    high = graph("Mod", graph("Mul", x, graph("Div", y, _HALF)), _HALF)
    return wrapped(graph, graph("Add", low, graph("Mul", high, _HALF)), dtype)


def shift_right(graph: Graph, x: Operand, places: Operand, dtype: np.dtype) -> Operand:
    if dtype.kind != "u" or dtype.itemsize == 8:
        raise NotImplementedError(dtype)
    places = graph("Where", graph("Less", places, np.int64(32)), places, np.int64(32))
    return graph("Div", x, graph("Gather", 2 ** np.arange(33, dtype=np.int64), places))


def bitcast(call: Call) -> Operand:
    """By arithmetic that is exact in float64, since few runtimes have an operator for it."""
    graph, (x,), source = call.graph, call.operands, call.values[0].dtype
    if source == np.float32 and call.dtype in _WORDS:
        return wrapped(graph, _bits(graph, x), call.dtype)
    if source in _WORDS and call.dtype == np.float32:
        return _float(graph, wrapped(graph, x, np.dtype(np.uint32)))
    raise NotImplementedError(f"{source} to {call.dtype}")


def _bits(graph: Graph, x: Operand) -> Operand:
    """All NaNs read as one."""
    missing = graph("IsNaN", x)
    x = graph.cast(graph("Where", missing, np.float32(1), x), np.float64)
    size = graph("Min", graph("Abs", x), np.float64(2.0**128))  # as which infinity is laid out
    # The logarithms of a power of two and the float32 below it are 9e-8 apart, so 1e-9 is safe.
    log = graph("Log", graph("Max", size, np.float64(2.0**-126)))
    log = graph("Add", graph("Div", log, np.float64(math.log(2))), np.float64(126 + 1e-9))
    power = graph.cast(log, np.int64)
    # The significand's leading one carries into the exponent, unless the float is subnormal.
    significand = graph("Mul", size, graph("Gather", 2.0 ** (149 - np.arange(255)), power))
    bits = graph("Add", graph("Mul", power, np.int64(2**23)), graph.cast(significand, np.int64))
    # The reciprocal tells the two zeros apart.
    signed = graph("Less", graph("Add", x, graph("Div", np.float64(1), x)), np.float64(0))
    bits = graph("Where", signed, graph("Add", bits, np.int64(2**31)), bits)
    return graph("Where", missing, np.int64(_QUIET_NAN), bits)


def _float(graph: Graph, bits: Operand) -> Operand:
    """The sign and exponent look up a line, along which the fraction then moves."""
    signs, exponents = np.repeat([1, -1], 256), np.tile(np.arange(256), 2)
    steps = signs * 2.0 ** (np.maximum(exponents, 1) - 150)
    starts = steps * np.where(exponents == 255, np.inf, 2**23 * (exponents > 0))
    top, fraction = graph("Div", bits, np.int64(2**23)), graph("Mod", bits, np.int64(2**23))
    rise = graph("Mul", graph.cast(fraction, np.float64), graph("Gather", steps, top))
    x = graph.cast(graph("Add", graph("Gather", starts, top), rise), np.float32)
    missing = graph("Greater", graph("Mod", bits, np.int64(2**31)), np.int64(_INFINITY))
    return graph("Where", missing, np.float32(np.nan), x)
