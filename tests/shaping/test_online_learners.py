"""SARSA and the Fourier actor-critic, one update at a time and then at length."""

import equinox as eqx
import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import KEY, as_batch, clock, job, states, steps, train

from outrider import Agent, InputError
from outrider.core.fourier import fourier_features
from outrider.core.transition import Transition
from outrider.envs.four_rooms import FourRooms
from outrider.envs.task import open_task
from outrider.learners import DQN, FourierActorCritic, Sarsa
from outrider.shaping import Potential, Subgoals

PINBALL, ROOMS = "outrider/Pinball-v0", "outrider/FourRooms-v0"


def test_features_are_cosines_of_every_multiple():
    x = np.random.default_rng(0).uniform(-0.2, 1.2, (50, 4)).astype(np.float32)
    x[0] = 0.2, 0.9, 0.5, 0.5  # the public layout's start, at rest

    features = jax.jit(fourier_features, static_argnums=1)(x, 3)

    expected = np.cos(np.pi * x @ np.indices([4] * 4).reshape(4, -1))
    np.testing.assert_allclose(features, expected, atol=1e-5)
    assert features[0] @ features[0] == pytest.approx(128, abs=1e-3)


def test_the_actor_follows_q_times_the_gradient_of_log_pi_and_the_critic_its_error():
    spaces, learner = open_task(PINBALL).record.spaces, FourierActorCritic(learning_rate=0.1)
    rows = np.random.default_rng(0).normal(0, 0.05, (10, 256)).astype(np.float32)
    step = steps([[0.3, 0.4, 1, -1]], [[0.3, 0.5, 1, 0]], action=2, reward=3, terminated=True)

    @jax.jit
    def updated(rows):
        state = learner.init(spaces, Transition.blank(spaces, 1), KEY)
        state = eqx.tree_at(lambda x: x.weights.rows, state, rows)
        features = learner.features(state.weights, step.obs[0])
        gradient = jax.grad(lambda actor: jax.nn.log_softmax(actor @ features)[2])(rows[:5])
        new, _ = learner.update(state, as_batch(step), step.reward[None], 0, clock())
        return new.weights.rows - rows, features, gradient

    change, features, gradient = map(np.asarray, updated(rows))

    rate, value = 0.1 / np.linalg.norm(features), rows[5 + 2] @ features
    np.testing.assert_allclose(change[:5], rate * value * gradient, atol=1e-6)
    critic = rate * (3 - value) * np.outer(np.arange(5) == 2, features)
    np.testing.assert_allclose(change[5:], critic, atol=1e-6)


def test_shaped_sarsa_acts_as_plain_sarsa_that_starts_from_the_potential():
    rules, spaces = FourRooms(), states(104, actions=4)
    # Eighths and halves, so that both sums are exact for many steps.
    heights = jnp.asarray(np.random.default_rng(0).integers(8, size=104) / 8, float)
    learner = Sarsa(gamma=0.5, learning_rate=0.5, temperature=0.1)

    def actions(agent, start):
        state = agent.init(spaces, KEY)
        table = state.learner.weights
        graph = table.graph.record(steps(np.arange(104), np.arange(104)))[0]
        values = table.values.at[:104].set(start * heights[:, None])
        table = table._replace(graph=graph, values=values)
        state = state._replace(learner=state.learner._replace(weights=table))

        def one(carry, tick):
            (state, cell), now, key = carry, clock(tick), jax.random.fold_in(KEY, tick)
            obs, no = cell[None].astype(float), jnp.zeros(1, bool)
            state, action, _ = agent.act(state, obs, no, now, key)
            arrival, reward, ended = rules.move(cell, action[0])
            step = Transition(obs, action, reward[None], arrival[None] * 1.0, ended[None], no, no)
            state, _ = agent.learn(agent.observe(state, step, now, key)[0], now, key)
            return (state, arrival * ~ended), action[0]

        return jax.lax.scan(one, (state, jnp.zeros(1, int)), jnp.arange(2000))[1]

    shaper = Potential(lambda obs: heights[obs[0].astype(int)])
    plain = jax.jit(lambda start: actions(Agent(learner), start))

    shaped = jax.jit(lambda: actions(Agent(learner, shaper), 0))()

    assert (shaped == plain(1.0)).all() and (shaped != plain(0.0)).mean() > 0.1


@pytest.mark.parametrize(
    ("env", "method", "cause"),
    [
        (ROOMS, "fourier-ac", "try sarsa"),
        ("LunarLander-v3", "fourier-ac+ucb", "action values"),
        (ROOMS, "sarsa+thompson", "value heads"),
        (ROOMS, "scout+subgoals", "no effect"),
        (ROOMS, "dyna-q+e3b", "cannot replay e3b"),
        (ROOMS, "sarsa+2020+2022", "two versions"),
        (ROOMS, "dqn+2020", "sarsa, fourier-ac and the shapers"),
        (
            lambda: gymnasium.wrappers.FrameStackObservation(gymnasium.make(PINBALL), 4),
            "fourier-ac",
            "4\\*\\*16",
        ),
    ],
)
def test_what_does_not_combine_is_refused(env, method, cause):
    with pytest.raises(InputError, match=cause):
        job(env, method).seed_bytes()


def lengths(env, method, seeds, episodes, **options):
    """Each seed's mean steps in an episode."""
    run = train(
        env, method, episodes=episodes, seeds=seeds, evaluations=0, block_size=seeds, **options
    )
    return run.episodes.groupby("seed")["length"].mean().to_numpy()


@pytest.mark.long
def test_early_episodes_in_four_rooms_rank_as_published():
    arms = ["+subgoals", "+random-subgoals", "", "+naive-subgoals"]

    means = [lengths(ROOMS, f"sarsa{arm}+2020", 60, 60).mean() for arm in arms]

    assert means == sorted(means) and means[0] < 0.8 * means[2]


@pytest.mark.long
def test_subgoals_shorten_pinballs_episodes():
    shaped, plain = (lengths(PINBALL, f"fourier-ac{x}", 8, 24) for x in ("+subgoals", ""))

    assert np.median(shaped) < 0.8 * np.median(plain)


@pytest.mark.long
def test_subgoals_bring_dqn_to_the_goal_of_a_gymnasium_task_sooner():
    swings = {"points": [[-0.7], [-0.3], [-0.9], [0.0]], "dimensions": ["position"], "radius": 0.05}

    def steps_to_the_goal(*additions):
        agent, car = Agent(DQN(), *additions), lambda: gymnasium.make("MountainCar-v0")
        run = train(car, agent, steps=10_000, seeds=6, block_size=6, evaluations=0)
        first = run.episodes.query("success").groupby("seed")["step"].min()
        return first.reindex(run.seeds, fill_value=10_000).mean()

    assert steps_to_the_goal(Subgoals(**swings)) < 0.8 * steps_to_the_goal()
