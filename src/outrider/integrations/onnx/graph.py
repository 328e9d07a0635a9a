"""An ONNX graph under construction, for a function that was traced on one observation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

OPSET = 18  # the first with bitwise operators
IR_VERSION = 8
BATCH = "batch"


@dataclass(frozen=True)
class Tensor:
    """A value that depends on the observation, with the shape and type that JAX gives it.

    In the graph it has a batch axis before that shape, and the type `carrier(dtype)`.
    """

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)


Value = Tensor | np.ndarray
Operand = str | np.ndarray | np.generic
"""What a node reads: a name, or a constant."""


class Call(NamedTuple):
    """One use of a primitive, with the shape and type of its result."""

    graph: "Graph"
    values: list[Value]
    params: dict[str, Any]
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def operands(self) -> list[Operand]:
        return [operand(value) for value in self.values]


Rule = Callable[[Call], Operand | list[Operand]]
"""Adds the nodes for one primitive. It raises `NotImplementedError` for a use that it lacks."""


def carrier(dtype: DTypeLike) -> np.dtype:
    """Integers all travel as int64, the one integer type that runtimes have every operator for."""
    return np.dtype(np.int64 if np.dtype(dtype).kind in "iu" else dtype)


def ints(*values: int) -> np.ndarray:
    return np.array(values, np.int64)


def operand(value: Value) -> Operand:
    """The value as a node's input. A constant gets a batch axis of one."""
    if isinstance(value, Tensor):
        return value.name
    return value.astype(carrier(value.dtype), copy=False)[None]


class Graph:
    """Collects nodes. Only those that an output needs, and their constants, reach the file."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[str, np.ndarray] = {}
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def __call__(self, operator: str, *operands: Operand, **attributes: Any) -> str:
        """Add a node, and return the name of its result."""
        result = f"{operator}:{len(self._nodes)}"
        names = [self._name(x) for x in operands]
        self._nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def input(self, name: str, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self._inputs.append(_declared(name, shape, dtype))

    def output(self, name: str, source: Operand, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self._nodes.append(helper.make_node("Identity", [self._name(source)], [name]))
        self._outputs.append(_declared(name, shape, dtype))

    def cast(self, x: Operand, dtype: DTypeLike) -> str:
        return self("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def reshape(self, x: Operand, shape: tuple[int, ...]) -> Operand:
        """The batch axis stays as it is."""
        return self("Reshape", x, ints(0, *shape)) if isinstance(x, str) else x.reshape(1, *shape)

    def transpose(self, x: Operand, order: tuple[int, ...]) -> Operand:
        """The batch axis stays first."""
        axes = [0, *(axis + 1 for axis in order)]
        if axes == sorted(axes):
            return x
        return self("Transpose", x, perm=axes) if isinstance(x, str) else np.transpose(x, axes)

    def batched(self, value: Value) -> Operand:
        """The value with the whole batch axis, for operators that do not broadcast."""
        if isinstance(value, Tensor):
            return value.name
        size = self("Shape", self._inputs[0].name, end=1)
        return self("Expand", operand(value), self("Concat", size, ints(*value.shape), axis=0))

    def model(self, name: str) -> onnx.ModelProto:
        needed, nodes = {output.name for output in self._outputs}, []
        for node in reversed(self._nodes):
            if node.output[0] in needed:
                needed.update(node.input)
                nodes.append(node)
        constants = [
            numpy_helper.from_array(x, k) for k, x in self._constants.items() if k in needed
        ]
        graph = helper.make_graph(nodes[::-1], name, self._inputs, self._outputs, constants)
        opsets = [helper.make_opsetid("", OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)

    def _name(self, x: Operand) -> str:
        if isinstance(x, str):
            return x
        name = f"constant:{len(self._constants)}"
        self._constants[name] = np.asarray(x)
        return name


def _declared(name: str, shape: tuple[int, ...], dtype: np.dtype) -> onnx.ValueInfoProto:
    kind = helper.np_dtype_to_tensor_dtype(dtype)
    return helper.make_tensor_value_info(name, kind, [BATCH, *shape])
