import jax
import jax.numpy as jnp
import numpy as np
from support import KEY, Corridor, clock, scores, states, steps, train

from outrider import Agent
from outrider.learners import DynaQ


def planned(transitions, count, updates, **settings):
    """Dyna-Q's state after it has seen the steps, and then planned with its model frozen."""
    agent = Agent(DynaQ(**settings))

    def observe(state, step):
        return agent.observe(state, jax.tree.map(lambda x: x[None], step), clock(), KEY)

    state, _ = jax.lax.scan(observe, agent.init(states(count), KEY), transitions)
    state = jax.lax.fori_loop(0, updates, lambda t, s: agent.learn(s, clock(t), KEY)[0], state)
    values = agent.exploiter.scores(state.learner.table, jnp.arange(float(count))[:, None])
    return agent.exploiter, state.learner, np.asarray(values)


def test_the_model_holds_frequencies_and_mean_rewards():
    learner, state, _ = planned(steps(0, [1, 1, 2], reward=[0, 3, 6]), 3, updates=0)

    batch = learner.sample(state, clock(), KEY)

    np.testing.assert_allclose(batch.weight[0, :2], [2 / 3, 1 / 3], rtol=1e-6)
    np.testing.assert_allclose(batch.weight.sum(1), 1, rtol=1e-6)
    assert batch.steps.next_obs[0, :2, 0].tolist() == [1, 2]
    assert (batch.steps.reward == 3).all()


def test_planning_converges_to_value_iteration_and_leaves_untried_pairs_alone():
    random = np.random.default_rng(0)
    obs, next_obs = random.integers(6, size=(2, 200))
    action = random.integers(2, size=200) * (obs != 3)
    reward, terminated = random.normal(size=200), random.random(200) < 0.2
    transitions = steps(obs, next_obs, action, reward, terminated, truncated=~terminated)
    expected = np.zeros((6, 2))
    for _ in range(200):
        targets = reward + 0.9 * ~terminated * expected.max(1)[next_obs]
        for pair in set(zip(obs, action, strict=True)):
            expected[pair] = targets[(obs == pair[0]) & (action == pair[1])].mean()

    _, _, values = planned(transitions, 6, updates=400, gamma=0.9)

    np.testing.assert_allclose(values, expected, atol=1e-5)
    assert values[3, 1] == 0


def test_a_chain_converges_to_the_discounted_distance():
    run = train(Corridor, "dyna-q", steps=1000, seeds=2, evaluations=0)

    distance = np.array([4, 3, 2, 1])
    values = scores(run, np.arange(4)[:, None]).max(1)
    np.testing.assert_allclose(values, -(1 - 0.99**distance) / (1 - 0.99), rtol=1e-5)


def test_mountain_car_values_stay_within_the_possible_range_and_are_snapshotted():
    run = train("MountainCar-v0", "dyna-q", episodes=60, seeds=2, evaluations=0, snapshots=[4, 59])

    values, paths = run.table("values"), run.table("paths")
    assert values["value"].between(-100, 0).all() and values["value"].min() < -10
    np.testing.assert_allclose(values[["width", "height"]], [[0.025, 0.005]] * len(values))
    cells = values.groupby(["seed", "episode"]).size()
    assert cells[0, 4] < cells[0, 59]
    lengths = run.episodes.set_index(["seed", "episode"])["length"]
    assert all(len(path) == lengths[key] for key, path in paths.groupby(["seed", "episode"]))
    assert paths.groupby(["seed", "episode"])["x"].first().between(-0.61, -0.39).all()
