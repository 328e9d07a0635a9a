"""From a JAX function to ONNX nodes. What does not depend on the inputs is computed here, once."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import JaxprEqn, Literal

from outrider.core.errors import InputError
from outrider.integrations.onnx import arithmetic, movement
from outrider.integrations.onnx.graph import Call, Graph, Tensor, Value

RULES = arithmetic.RULES | movement.RULES

_UNCHANGED = ("copy", "device_put", "optimization_barrier", "stop_gradient")
# Primitives that only call another function, and the parameter that holds it.
_CALLS = {"jit": "jaxpr", "custom_jvp_call": "call_jaxpr", "custom_vjp_call": "call_jaxpr"}


def translate(graph: Graph, function: Callable[..., Any], inputs: list[Tensor]) -> list[Value]:
    """Add the nodes that map `function` over the batch, and return its results' leaves."""
    examples = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in inputs]
    return _walk(graph, jax.make_jaxpr(function)(*examples), list(inputs))


def _walk(graph: Graph, closed: Any, inputs: list[Value]) -> list[Value]:
    jaxpr = closed.jaxpr
    known: dict[Any, Value] = dict(zip(jaxpr.invars, inputs, strict=True))
    for variable, constant in zip(jaxpr.constvars, closed.consts, strict=True):
        known[variable] = _array(constant, variable.aval)

    def read(atom: Any) -> Value:
        return _array(atom.val, atom.aval) if isinstance(atom, Literal) else known[atom]

    for equation in jaxpr.eqns:
        results = _apply(graph, equation, [read(atom) for atom in equation.invars])
        known.update(zip(equation.outvars, results, strict=True))
    return [read(atom) for atom in jaxpr.outvars]


def _apply(graph: Graph, equation: JaxprEqn, values: list[Value]) -> list[Value]:
    primitive, params = equation.primitive, equation.params
    kinds: list[Any] = [variable.aval for variable in equation.outvars]
    if primitive.name in _UNCHANGED:
        return values
    if primitive.name in _CALLS:
        return _walk(graph, params[_CALLS[primitive.name]], values)
    if not any(math.prod(kind.shape) for kind in kinds):
        return [np.zeros(kind.shape, kind.dtype) for kind in kinds]
    if not any(isinstance(x, Tensor) for x in values):
        return list(map(_array, jax.tree.leaves(primitive.bind(*values, **params)), kinds))
    if (settled := _settled(primitive.name, values, kinds[0])) is not None:
        return [settled]
    if primitive.name not in RULES:
        raise _refusal(primitive.name)
    try:
        results = RULES[primitive.name](Call(graph, values, params, kinds[0].shape, kinds[0].dtype))
    except NotImplementedError as use:
        raise _refusal(f"{primitive.name} ({use})") from None
    names = results if isinstance(results, list) else [results]
    return [
        Tensor(str(name), kind.shape, kind.dtype)
        if math.prod(kind.shape)
        else np.zeros(kind.shape, kind.dtype)
        for name, kind in zip(names, kinds, strict=True)
    ]


def _array(constant: Any, kind: Any) -> np.ndarray:
    if jnp.issubdtype(kind.dtype, jax.dtypes.prng_key):
        raise _refusal("random numbers")
    return np.asarray(constant, kind.dtype)


def _settled(primitive: str, values: list[Value], kind: Any) -> Value | None:
    """The result where a constant decides it, so that the other side's tables drop out."""
    if primitive == "select_n" and not isinstance(which := values[0], Tensor):
        return values[1 + int(which.flat[0])] if (which == which.flat[0]).all() else None
    if primitive == "and" and any(not isinstance(x, Tensor) and not x.any() for x in values):
        return np.zeros(kind.shape, kind.dtype)
    return None


def _refusal(operation: str) -> InputError:
    return InputError(
        f"This policy uses JAX's {operation}, which Outrider cannot write in ONNX. "
        "run.policy() plays it in Python."
    )
