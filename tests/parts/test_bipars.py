import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree
from support import CAR, KEY, clock, final_returns, steps, train

from outrider import Agent
from outrider.core.bonus import AbstractBonus
from outrider.learners import DQN, BiPaRS

NOW = clock(19)


def experienced(gradient):
    # A large step, so that its effect stands clear of rounding.
    agent = Agent(
        DQN(hidden=(8,), buffer_size=20, learning_rate=0.5), BiPaRS(gradient, interval=20)
    )
    random = np.random.default_rng(0)
    obs = random.uniform([-1.2, -0.07], [0.6, 0.07], (21, 2))
    transitions = steps(obs[:-1], obs[1:], random.integers(3, size=20), reward=-1)

    def observe(state, pair):
        return agent.observe(state, jax.tree.map(lambda x: x[None], pair[1]), clock(pair[0]), KEY)

    state, _ = jax.lax.scan(observe, agent.init(CAR, KEY), (jnp.arange(20), transitions))
    batch = agent.exploiter.sample(state.learner, NOW, KEY)
    return agent.exploiter, state.learner, batch, agent.rewards(state, batch, NOW)


def meta_gradient(learner, state, batch, rewards):
    return ravel_pytree(jax.jit(lambda: learner.meta_gradient(state, batch, rewards, NOW)[0])())[0]


@pytest.mark.parametrize("gradient", ["mgl", "em"])
def test_the_meta_gradient_matches_finite_differences(gradient):
    learner, state, batch, rewards = experienced(gradient)
    flat, unflatten = ravel_pytree(state.meta.weighting)

    def objective(z):
        parameters = learner.learner.parameters(state.shaped)
        if gradient == "mgl":
            parameters = learner.virtual_step(state, unflatten(z), batch, rewards, NOW)
        return learner.true_objective(state, parameters, unflatten(z), NOW)

    nudges = 0.02 * jnp.eye(len(flat))
    slopes = jax.jit(jax.vmap(lambda d: (objective(flat + d) - objective(flat - d)) / 0.04))(nudges)

    assert np.abs(slopes).max() > 1e-4
    ours = meta_gradient(learner, state, batch, rewards)
    np.testing.assert_allclose(ours, slopes, atol=0.03 * np.abs(slopes).max())


def test_no_shaping_reward_gives_no_gradient():
    learner, state, batch, _ = experienced("mgl")

    assert not meta_gradient(learner, state, batch, batch.steps.reward).any()


def test_imgl_starts_as_mgl_and_then_accumulates():
    mgl = meta_gradient(*experienced("mgl"))
    learner, state, batch, rewards = experienced("imgl")

    _, influence = jax.jit(lambda: learner.meta_gradient(state, batch, rewards, NOW))()
    second = state._replace(meta=state.meta._replace(influence=influence))

    np.testing.assert_allclose(meta_gradient(learner, state, batch, rewards), mgl, atol=1e-7)
    np.testing.assert_allclose(meta_gradient(learner, second, batch, rewards), 2 * mgl, atol=1e-7)


class Topple(AbstractBonus[None]):
    """Harmful on CartPole: makes every step a loss, so that dropping the pole pays."""

    def init(self, spaces, environments, key):
        return None

    def reward(self, state, steps):
        return jnp.full_like(steps.reward, -2)


@pytest.mark.long
def test_bipars_turns_a_harmful_shaping_reward_down():
    def run(rate):
        agent = Agent(DQN(), BiPaRS(learning_rate=rate), Topple(fade=0))
        return train("CartPole-v1", agent, steps=30_000, seeds=4, evaluations=1, test_episodes=10)

    learning, fixed = run(1e-2), run(0.0)

    assert learning.episodes.groupby("seed")["bonus_weight"].last().median() < 0.5
    assert (fixed.episodes["bonus_weight"].dropna() == 1).all()
    assert final_returns(fixed).max() < 30 < 100 < np.median(final_returns(learning))
