import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import KEY, as_batch, clock, states, steps

from outrider import Agent
from outrider.bonuses import Count
from outrider.core.transition import Batch
from outrider.learners import DQN
from outrider.learners.dqn import n_step_targets
from outrider.selectors import Thompson


def test_truncation_bootstraps_and_termination_does_not():
    batch = as_batch(steps([0, 0], 1, reward=-1, terminated=[False, True], truncated=[True, False]))

    targets = n_step_targets(batch, batch.steps.reward, 0.99, lambda obs: jnp.full((2, 1), -10))

    np.testing.assert_allclose(targets[:, 0], [-10.9, -1])


def test_n_step_targets_use_only_each_rows_own_steps():
    run = steps([0, 1, 2], [1, 2, 3], reward=[1, 2, 4])
    rows = jax.tree.map(lambda x: jnp.stack([x] * 3), run)
    rows = rows._replace(terminated=rows.terminated.at[2, 1].set(True))
    batch = Batch(rows, jnp.array([[1.0, 1, 1], [1, 1, 0], [1, 1, 0]]))

    targets = n_step_targets(batch, rows.reward, 0.5, lambda obs: 8 * obs)

    assert targets[:, 0].tolist() == [1 + 1 + 1 + 24 / 8, 1 + 1 + 16 / 4, 1 + 1]


@pytest.mark.parametrize(("double", "worth"), [(False, 5), (True, 3)])
def test_double_targets_choose_with_one_network_and_value_with_the_other(double, worth):
    agent = Agent(DQN(hidden=(), gamma=1, double=double))
    state = agent.init(states(1), KEY).learner

    def table(*values):
        return jax.tree.map(lambda x: jnp.array(values) * (x.ndim == 1) + 0 * x.sum(), state.online)

    online, target = (
        jax.tree.map(lambda x, like: x.reshape(like.shape), table(*values), state.online)
        for values in ((0.0, -1.0), (3.0, 5.0))
    )
    state, batch = state._replace(online=online, target=target), as_batch(steps(0, 0))

    assert agent.exploiter.losses(online, state, batch, batch.steps.reward) == worth**2


def test_update_schedule():
    learner = DQN(warmup=100, update_interval=16, updates=8)

    assert learner.updates_by(jnp.array([0, 115, 116, 131, 132])).tolist() == [0, 0, 8, 8, 16]


def test_heads_train_only_on_their_own_steps_and_differ_by_their_priors():
    agent = Agent(DQN(), Thompson(heads=2))
    learner, state = agent.exploiter, agent.init(states(2), KEY).learner
    batch = as_batch(steps(0, 1, reward=1)._replace(record={"learner": jnp.array([[True, False]])}))

    new, _ = learner.update(state, batch, batch.steps.reward, 0, clock())

    moved = new.online.layers[-1].bias != state.online.layers[-1].bias
    assert moved.tolist() == [True, False, False, False]
    obs = jnp.zeros((1, 1))
    values = learner.values(learner.weights(state), obs)
    np.testing.assert_allclose(values.ravel(), (state.online(obs) + 3 * state.prior(obs))[0], 1e-6)
    np.testing.assert_allclose(learner.scores(learner.weights(state), obs), values.mean(1))


def test_replay_holds_the_tasks_reward_and_the_bonus_is_fresh_when_sampled():
    agent = Agent(DQN(buffer_size=8), Count(task_weight=2))
    state = agent.init(states(2), KEY)
    for tick in range(4):
        state, _ = agent.observe(state, steps(0, 1, reward=-1), clock(tick), KEY)

    batch = agent.exploiter.sample(state.learner, clock(3), KEY)

    assert (batch.steps.reward == -1).all()
    np.testing.assert_allclose(agent.rewards(state, batch, clock(3)), -2 + 1 / np.sqrt(4))


def test_a_soft_target_moves_its_share_of_the_way_after_each_update():
    agent, batch = Agent(DQN(tau=0.25)), as_batch(steps(0, 1, reward=1))
    before = agent.init(states(2), KEY).learner

    after, _ = agent.exploiter.update(before, batch, batch.steps.reward, 0, clock())

    old, new, target = (x.layers[-1].bias for x in (before.target, after.online, after.target))
    assert not np.array_equal(old, new)
    np.testing.assert_allclose(target, 0.75 * old + 0.25 * new, rtol=1e-6)


@pytest.mark.parametrize("frozen", [False, True])
def test_only_frozen_targets_keep_the_value_from_when_a_step_was_stored(frozen):
    agent = Agent(DQN(frozen_targets=frozen, batch_size=1))
    state = agent.observe(agent.init(states(2), KEY), steps(0, 1), clock(), KEY)[0].learner
    batch = agent.exploiter.sample(state, clock(), KEY)
    later = state._replace(target=jax.tree.map(jnp.zeros_like, state.target))

    then, now = (agent.exploiter.targets(x, batch, batch.steps.reward) for x in (state, later))

    assert then != 0 and now == (then if frozen else 0)
