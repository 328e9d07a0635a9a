import jax
import jax.numpy as jnp
import numpy as np
from support import KEY

from outrider.core.networks import Network
from outrider.core.spaces import Category, Real, Spaces


def test_network_and_its_gradient_equal_the_plain_one_hot_form():
    reals = (Real("bounded", 0, 10), Real("unbounded"))
    network = Network(Spaces(2, reals, (Category("a", 3), Category("b", 2))), (5,), 2, KEY)
    obs = jnp.array([[10.0, 0.0, 2, 0], [2.5, 7.0, 0, 1]])
    inputs = jnp.array([[2, 0, 0, 0, 1, 1, 0], [-1, np.arcsinh(7), 1, 0, 0, 0, 1]])

    def plain(network):
        first, last = network.layers
        return jax.nn.relu(inputs @ first.weight + first.bias[None]) @ last.weight + last.bias[None]

    np.testing.assert_allclose(network(obs), plain(network), atol=1e-6)
    ours = jax.grad(lambda network: (network(obs) ** 2).sum())(network)
    theirs = jax.grad(lambda network: (plain(network) ** 2).sum())(network)
    for one, other in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        np.testing.assert_allclose(one, other, atol=1e-5)
