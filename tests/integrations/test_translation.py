"""Single operations, translated from JAX to ONNX."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import KEY

import outrider
from outrider.core.random import mix
from outrider.integrations.onnx import translation
from outrider.integrations.onnx.agreement import open_session
from outrider.integrations.onnx.graph import Graph, Tensor, carrier


def translated(function, batch):
    graph = Graph()
    graph.input("x", batch.shape[1:], batch.dtype)
    x = Tensor(graph.cast("x", carrier(batch.dtype)), batch.shape[1:], batch.dtype)
    for number, y in enumerate(translation.translate(graph, function, [x])):
        graph.output(f"y{number}", graph.batched(y), y.shape, carrier(y.dtype))
    return open_session(graph.model("test").SerializeToString()).run(None, {"x": batch})


def test_a_floats_bits_are_exact():
    powers = np.arange(256, dtype=np.uint32) << 23
    drawn = np.random.default_rng(0).integers(0, powers[-1], 5000, np.uint32)
    # Zero, infinity, the subnormals' ends, each power of two with its neighbours, and NaN.
    bits = np.concatenate([powers, powers[1:] - 1, powers[:-1] + 1, drawn])
    bits = np.concatenate([bits, bits | 2**31, np.uint32([0x7FC00000])])

    (found,) = translated(lambda x: jax.lax.bitcast_convert_type(x, jnp.uint32), bits.view("f4"))
    (floats,) = translated(lambda x: jax.lax.bitcast_convert_type(x, jnp.float32), bits)

    np.testing.assert_array_equal(found, bits)
    np.testing.assert_array_equal(floats, bits.view("f4"))


def test_integers_overflow_and_indices_leave_their_range_as_in_jax():
    def function(x):
        signed, table = x.astype(jnp.int32), jnp.arange(24).reshape(4, 3, 2)
        index, large = signed % 11 - 5, signed * 2.5
        return [
            *(mix(x).sum(), x * x, x - x[0], ~x, x >> (x % 40), x // 7, x.astype(jnp.uint8)),
            *(x.max(), x.argmin(), jnp.maximum(x, x[1]), signed // 7, signed * 3, -signed),
            *(large.astype(jnp.int32), (x > 5).all(), jnp.where(x % 2 == 0, x > 2**30, x % 3 == 0)),
            *(table[index, :, index], table[:, index], x[index[0]], jnp.take(x, index)),
            jnp.take_along_axis(table[0].T, jnp.stack([index, -index]), 1, mode="clip"),
        ]

    batch = np.random.default_rng(0).integers(0, 2**32, (200, 3), np.uint32)
    batch[:2] = [0, 2**31, 2**32 - 1], [2**31 - 1, 1, 2**31 + 1]

    pairs = zip(translated(function, batch), jax.jit(jax.vmap(function))(batch), strict=True)

    for number, (found, expected) in enumerate(pairs):
        np.testing.assert_array_equal(found, expected, f"result {number}")


@pytest.mark.parametrize(
    ("function", "name"),
    [(jnp.sort, "sort"), (lambda x: x + jax.random.normal(KEY, x.shape), "random numbers")],
)
def test_an_operation_without_a_rule_is_refused_by_name(function, name):
    with pytest.raises(outrider.InputError, match=name):
        translated(function, np.zeros((1, 3), np.float32))
