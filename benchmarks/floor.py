"""The least time that a run's matrix products could take on one core."""

import functools
import math
import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Literal, jaxprs_in_params
from jax.interpreters.partial_eval import dce_jaxpr
from threadpoolctl import threadpool_limits

from outrider.runs.record import Protocol
from outrider.studies.requests import Request
from outrider.training import loop
from outrider.training.compiler import CPU_OPTIONS, RUN_ONCE

Counted = tuple[list[Any], Any]
"""Outputs, and the operations spent on them."""


@functools.cache
def operations_a_second() -> float:
    """The best of several large products in NumPy's BLAS."""
    matrix, seconds = np.ones((1024, 1024), np.float32), []
    with threadpool_limits(1):
        for _ in range(20):
            began = time.perf_counter()
            matrix @ matrix
            seconds.append(time.perf_counter() - began)
    return 2 * 1024**3 / min(seconds)


def operations(env: str, method: str, steps: int, settings: dict, env_kwargs: dict) -> float:
    """Train one seed, and count the multiplications and additions in the products that run."""
    protocol = Protocol.of(steps=steps, evaluations=0)
    request = Request(protocol, (0,), settings, env_kwargs, True, block_size=None, parallel=0)
    (configuration,) = request.configurations([env], [method]).values()
    program = configuration.job().program(configuration.task.environments())

    def bounds(start: int, stop: int) -> loop.Bounds:
        seeds, marks = np.zeros(1, np.int32), np.full(1, steps + 1, np.int32)
        return loop.Bounds(seeds, np.ones(1, bool), np.int32(start), np.int32(stop), marks)

    state = jax.jit(lambda x: loop.start(program, x), compiler_options=RUN_ONCE)(bounds(0, 0))
    traced = jax.make_jaxpr(lambda *x: loop.advance(program, *x))(state, bounds(0, 0))
    advance = jax.jit(lambda *x: _closed(traced, x), compiler_options=CPU_OPTIONS)
    leaves, ticks, total = jax.tree.leaves(state), steps // program.copies, 0.0
    for start in range(0, ticks, chunk := loop.chunk_ticks(program.copies)):
        outputs, spent = advance(*leaves, *bounds(start, min(start + chunk, ticks)))
        leaves, total = outputs[: len(leaves)], total + float(spent)
    program.environments.close()
    return total


def _count(jaxpr: Any, constants: Any, inputs: Any) -> Counted:
    """Run a jaxpr, so that a product counts as often as its loops and branches reach it."""
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *inputs], strict=True))

    def read(variables: Any) -> list[Any]:
        return [x.val if isinstance(x, Literal) else values[x] for x in variables]

    total = jnp.float32(0)
    for equation in jaxpr.eqns:
        name, inputs = equation.primitive.name, read(equation.invars)
        if name != "dot_general" and _multiplies(equation):
            outputs, spent = _FLOW.get(name, _call)(inputs, **equation.params)
            total += spent
        else:
            primitive = equation.primitive
            outputs = primitive.bind(*inputs, **primitive.get_bind_params(equation.params))
            outputs = outputs if primitive.multiple_results else [outputs]
        if name == "dot_general":
            (summed, _), _ = equation.params["dimension_numbers"]
            total += 2.0 * outputs[0].size * math.prod(inputs[0].shape[axis] for axis in summed)
        values.update(zip(equation.outvars, outputs, strict=True))
    return read(jaxpr.outvars), total


def _multiplies(equation: Any) -> bool:
    inner = (each for jaxpr in jaxprs_in_params(equation.params) for each in jaxpr.eqns)
    return equation.primitive.name == "dot_general" or any(map(_multiplies, inner))


def _closed(closed: Any, inputs: Any) -> Counted:
    # XLA drops products whose results are unused, such as the gradient of a network's input.
    jaxpr, _ = dce_jaxpr(closed.jaxpr, [True] * len(closed.out_avals), instantiate=True)
    return _count(jaxpr, closed.consts, inputs)


def _call(inputs: list, jaxpr: Any = None, call_jaxpr: Any = None, **_: Any) -> Counted:
    return _closed(jaxpr or call_jaxpr, inputs)


def _cond(inputs: list, branches: Any, **_: Any) -> Counted:
    return jax.lax.switch(inputs[0], [functools.partial(_closed, x) for x in branches], inputs[1:])


def _while(
    inputs: list, cond_jaxpr: Any, body_jaxpr: Any, cond_nconsts: int, body_nconsts: int
) -> Counted:
    fixed = cond_nconsts + body_nconsts

    def going(carry: Counted) -> Any:
        return _closed(cond_jaxpr, inputs[:cond_nconsts] + carry[0])[0][0].any()

    def step(carry: Counted) -> Counted:
        outputs, spent = _closed(body_jaxpr, inputs[cond_nconsts:fixed] + carry[0])
        return outputs, carry[1] + spent

    return jax.lax.while_loop(going, step, (inputs[fixed:], jnp.float32(0)))


def _scan(inputs: list, jaxpr: Any, num_consts: int, num_carry: int, **params: Any) -> Counted:
    def step(carry: list, rows: list) -> tuple[list, Counted]:
        outputs, spent = _closed(jaxpr, inputs[:num_consts] + carry + rows)
        return outputs[:num_carry], (outputs[num_carry:], spent)

    first, rows = inputs[num_consts:][:num_carry], inputs[num_consts + num_carry :]
    last, (stacked, spent) = jax.lax.scan(step, first, rows, params["length"], params["reverse"])
    return last + stacked, spent.sum()


_FLOW = {"cond": _cond, "while": _while, "scan": _scan}
