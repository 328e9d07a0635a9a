"""A2C, PPO and the decoupled agents, against their formulas."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import KEY, assert_same_arrays, clock, finished, job, states, steps

from outrider import Agent, Decoupled, InputError
from outrider.agents import Decoupling
from outrider.agents.methods import build, name_of
from outrider.bonuses import Count
from outrider.core.learner import PAID
from outrider.core.policies import Categorical
from outrider.core.random import permutations
from outrider.core.rollouts import lambda_returns
from outrider.core.transition import Batch
from outrider.learners import A2C, DQN, PPO, DynaQ
from outrider.learners.actor_critic import Examples
from outrider.learners.ppo import Start

SEA = "outrider/DeepSea-v0"
EVEN, LOPSIDED = np.log([0.5, 0.5]), np.log([0.9, 0.1])


def returns(rewards, values, terminated, truncated, mixing=1.0):
    terminated, truncated = np.array(terminated, bool), np.array(truncated, bool)
    arrays = jnp.array(rewards, float), jnp.array(values, float), terminated, terminated | truncated
    return lambda_returns(*arrays, 0.99, mixing)


def test_returns_stop_at_termination_whatever_follows():
    found = returns([0, 0, 1, 7, 7], [5] * 5, [0, 0, 1, 0, 0], [0] * 5)

    np.testing.assert_allclose(found, [0.9801, 0.99, 1, 7 + 0.99 * 11.95, 11.95], rtol=1e-6)


def test_returns_bootstrap_from_the_true_successor_at_a_time_limit():
    np.testing.assert_allclose(returns([1, 9], [2, 0], [0, 0], [1, 0]), [2.98, 9], rtol=1e-6)


def test_lambda_zero_gives_one_step_targets():
    np.testing.assert_allclose(returns([1, 2], [3, 4], [0, 0], [0, 0], 0), [3.97, 5.96], rtol=1e-6)


def examples(action, behaviour, target, weight=1.0):
    arrays = action, behaviour, np.array(target)[:, None], np.full(len(action), weight)
    return Examples(None, *map(jnp.asarray, arrays), None)


def test_a2c_loss():
    steps = examples([1], [0], [3.0], weight=5)

    loss = A2C().losses(Categorical(LOPSIDED[None]), jnp.ones((1, 1)), steps)

    assert loss.item() == pytest.approx(5 * (-2 * np.log(0.1) + 0.5 * 2**2))


def test_ppo_clips_the_ratio_only_against_gain_and_the_value_only_against_error():
    # Ratios are 1.8, 1.8, 0.2 and 0.2. Values moved from 0 to 1, so they are clipped to 0.1.
    steps = examples([0, 0, 1, 1], [EVEN[0]] * 4, [1.0, -1, 1, -1])
    start = Start(jnp.zeros((4, 1)), jnp.array([1.0, -1, 1, -1]))

    losses = PPO().losses(Categorical(jnp.tile(LOPSIDED, (4, 1))), jnp.ones((4, 1)), steps, start)

    policy, value = np.array([-1.1, 1.8, -0.2, 0.9]), 0.25 * np.array([0.81, 4, 0.81, 4])
    np.testing.assert_allclose(losses, policy + value, rtol=1e-5)


def test_each_epoch_is_a_new_order_of_all_the_steps():
    orders = np.asarray(permutations(KEY, 2000, 5))

    assert (np.sort(orders) == np.arange(5)).all() and len(np.unique(orders, axis=0)) == 120


def with_policy(state, log_policy):
    """An actor-critic's state, with that policy in every state."""
    actor = jax.tree.map(lambda x: x * 0 if x.shape[-1] == 2 else x, state.networks.actor)
    actor = jax.tree.map(lambda x: jnp.float32(log_policy) if x.shape == (2,) else x, actor)
    return state._replace(networks=state.networks._replace(actor=actor))


def tied(actions=(0,) * 9 + (1,), **ties):
    """An agent, its explorer's and exploiter's states, and a rollout of the explorer's."""
    learner = A2C(environments=1, rollout=len(actions))
    agent = Decoupled(learner, learner, Count(), Decoupling(**ties))
    state = agent.init(states(3), KEY)
    flat = steps(np.arange(len(actions)) % 3, 1, actions, reward=1.0)
    record = {"learner": jnp.float32(LOPSIDED[list(actions)]), PAID: flat.reward * 0}
    rows = jax.tree.map(lambda x: x[None], flat._replace(record=record))
    batch = Batch(rows, jnp.ones_like(rows.reward))
    explorer = with_policy(state.explorer.learner, LOPSIDED)
    return agent, explorer, with_policy(state.exploiter.learner, EVEN), batch


def exploit(agent, explorer, exploiter, batch):
    return agent.update_exploiter(explorer, exploiter, batch, batch.steps.reward, 0, clock())


@pytest.mark.parametrize(
    ("case", "weight"),
    [({"actions": (0,)}, 0.5556), ({"actions": (1,)}, 5), ({}, 1), ({"truncate": True}, 0.6)],
)
def test_importance_weights(case, weight):
    _, logged = exploit(*tied(**case))

    assert logged["importance_weight"] == pytest.approx(weight, abs=1e-4)
    assert logged["divergence"] == pytest.approx(0.5108, abs=1e-4)


def test_each_loss_gains_its_own_direction_of_the_divergence():
    def losses(weight):
        agent, explorer, exploiter, batch = tied(explorer_kl=weight, exploiter_kl=weight)
        _, led = agent.update_explorer(exploiter, explorer, batch, batch.steps.reward, 0, clock())
        return np.array([led["loss"], exploit(agent, explorer, exploiter, batch)[1]["loss"]])

    np.testing.assert_allclose(losses(2.0) - losses(0.0), [2 * 0.3681, 2 * 0.5108], atol=2e-4)
    assert Categorical(LOPSIDED).divergence(Categorical(EVEN)) == pytest.approx(0.3681, abs=1e-4)


def test_with_identical_policies_dea2c_is_a2c():
    agent, explorer, _, batch = tied()

    stepped, logged = exploit(agent, explorer, explorer, batch)

    plain, _ = agent.exploiter.update(explorer, batch, batch.steps.reward, 0, clock())
    assert logged["importance_weight"] == pytest.approx(1) and logged["divergence"] == 0
    for ours, theirs in zip(*map(jax.tree.leaves, (stepped, plain)), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


def under(prefix, arrays):
    return {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)}


@pytest.mark.parametrize(
    ("method", "settings"),
    [("dea2c", {}), ("deppo", {}), ("dedqn", {}), ("dea2c", {"decoupled.exploiter_kl": 0.1})],
)
def test_the_explorer_is_a2c_whichever_exploiter_follows(method, settings):
    short = {"steps": 2000, "evaluations": 0}

    both = finished(job(SEA, f"{method}+count", settings=settings, **short))

    alone = under("state/agent.", finished(job(SEA, "a2c+count", **short)))
    assert_same_arrays(under("state/agent.explorer.", both), alone)


def after_a_rollout(method, settings, reward):
    """The learners' weights after ten given steps of each environment."""
    settings = {"exploiter.warmup": 0, "exploiter.batch_size": 8} | settings
    agent = build(f"{method}+count").configured(settings)

    def tick(state, tick):
        step = steps([0, 1, 2, 0], [1, 2, 0, 2], [0, 1, 1, 0], reward)
        step = step._replace(record=jnp.full(4, EVEN[0]))
        state, _ = agent.observe(state, step, clock(tick), KEY)
        return agent.learn(state, clock(tick), KEY)[0], None

    state = jax.jit(lambda: jax.lax.scan(tick, agent.init(states(3), KEY), jnp.arange(10))[0])()
    weights = agent.leader.weights(state.explorer), agent.weights(state)
    return [np.asarray(policy.network.layers[0].weight) for policy in weights]


@pytest.mark.parametrize("method", ["dea2c", "deppo", "dedqn"])
def test_the_bonus_reaches_the_explorer_alone(method):
    one, other = (after_a_rollout(method, {"count.scale": x}, 1.0) for x in (1.0, -9.0))

    assert not np.array_equal(one[0], other[0]) and np.array_equal(one[1], other[1])


def test_the_reward_never_reaches_an_intrinsic_only_explorer():
    one, other = (after_a_rollout("dea2c", {"decoupled.intrinsic_only": True}, r) for r in (1, -9))

    assert np.array_equal(one[0], other[0]) and not np.array_equal(one[1], other[1])


def test_a_bonus_head_runs_on_through_termination():
    learner = A2C(environments=1, rollout=2, separate_values=True, gamma=0.5)
    state = Agent(learner).init(states(3), KEY).learner
    state = state._replace(networks=jax.tree.map(jnp.zeros_like, state.networks))
    flat = steps([0, 0], 1, reward=1.0, terminated=True)._replace(record={PAID: jnp.full(2, 4.0)})

    found = learner.returns(state, jax.tree.map(lambda x: x[None], flat), jnp.full((1, 2), 5.0))

    np.testing.assert_allclose(found[0], [[1, 4 + 0.5 * 4], [1, 4]])


def test_parts_from_python_take_the_presets_of_their_name():
    mine = Decoupled(A2C(environments=2), DQN(batch_size=32), Count())

    expected = build("dedqn+count", SEA).configured(
        {"explorer.environments": 2, "exploiter.batch_size": 32}
    )
    assert name_of(mine) == "dedqn+count" and build(mine, SEA).settings() == expected.settings()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: build("a2c+ucb"), "action values"),
        (lambda: build("ppo+bipars"), "action values"),
        (lambda: build("a2c+derl"), "add one"),
        (lambda: build("ppo+count+product"), "two bonuses"),
        (lambda: build("dedqn").configured({"decoupled.explorer_kl": 0.1}), "two policies"),
        (lambda: build("deppo").configured({"decoupled.truncate": True}), "no importance"),
        (lambda: build("dea2c").configured({"decoupled.intrinsic_only": True}), "needs a bonus"),
        (lambda: build("dea2c").configured({"exploiter.environments": 2}), "explorer.environ"),
        (lambda: build("ppo").configured({"learner.minibatches": 7}), "must divide"),
        (lambda: Decoupled(DQN(), A2C()), "probabilities"),
        (lambda: Decoupled(A2C(), DynaQ()), "environments"),
    ],
)
def test_what_makes_no_sense_is_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
