import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import KEY

from outrider.envs.classic import MountainCar
from outrider.envs.known import compiled_ids
from outrider.envs.task import open_task

CLASSIC = {"CartPole-v1": 1e-6, "MountainCar-v0": 1e-6, "Acrobot-v1": 1e-4}
TABULAR = [
    ("Taxi-v4", {}),
    ("Taxi-v4", {"is_rainy": True}),
    ("FrozenLake-v1", {}),
    ("FrozenLake-v1", {"desc": ["SFH", "FFG"], "is_slippery": False}),
    ("CliffWalking-v1", {}),
    ("CliffWalkingSlippery-v1", {}),
]


@pytest.mark.parametrize("env_id", CLASSIC)
def test_classic_twins_match_gymnasium_step_for_step(env_id):
    env, dynamics = gymnasium.make(env_id), open_task(env_id).dynamics
    random, rows = np.random.default_rng(0), []
    env.reset(seed=0)
    for _ in range(5000):
        state = np.array(env.unwrapped.state)
        # Mostly pumping energy in, so that walls, speed limits and goals are all met.
        action = (env.action_space.n - 1) * int(state[-1] > 0)
        action = action if random.random() < 0.8 else int(random.integers(env.action_space.n))
        obs, reward, terminated, truncated, _ = env.step(action)
        rows.append((state, action, obs, reward, terminated))
        if terminated or truncated:
            env.reset()
    state, action, obs, reward, terminated = map(np.array, zip(*rows, strict=True))

    ours = jax.jit(jax.vmap(dynamics.advance, (0, 0, None)))(state, action, KEY)

    assert terminated.sum() > 5
    np.testing.assert_allclose(jax.vmap(dynamics.observe)(ours[0]), obs, atol=CLASSIC[env_id])
    np.testing.assert_array_equal(ours[1], reward)
    np.testing.assert_array_equal(ours[2], terminated)


@pytest.mark.parametrize("env_id", [*CLASSIC, "Taxi-v4"])
def test_twins_start_as_gymnasium_does(env_id):
    env, dynamics = gymnasium.make(env_id), open_task(env_id).dynamics
    theirs = np.array([env.reset(seed=seed)[0] for seed in range(4000)], float).reshape(4000, -1)

    start = jax.jit(jax.vmap(lambda key: dynamics.observe(dynamics.start(key))))
    ours = start(jax.random.split(KEY, 4000))

    quantiles = [np.quantile(x, [0, 0.25, 0.5, 0.75, 1], 0) for x in (np.asarray(ours), theirs)]
    assert (np.abs(quantiles[0] - quantiles[1]) <= 0.05 * np.ptp(theirs, axis=0)).all()


@pytest.mark.parametrize(("env_id", "kwargs"), TABULAR)
def test_tabular_twins_draw_from_gymnasiums_tables(env_id, kwargs):
    table, dynamics = (
        gymnasium.make(env_id, **kwargs).unwrapped.P,
        open_task(env_id, kwargs).dynamics,
    )
    pairs = np.array([(state, action) for state in table for action in table[state]])
    draw = jax.jit(jax.vmap(jax.vmap(dynamics.advance, (None, None, 0)), (0, 0, None)))

    drawn = np.stack(draw(*pairs.T, jax.random.split(KEY, 1000)), -1)

    for (state, action), outcomes in zip(pairs, drawn, strict=True):
        expected = {}
        for probability, *outcome in table[state][action]:
            expected[tuple(outcome)] = expected.get(tuple(outcome), 0) + probability
        shares = [(outcomes == outcome).all(1).mean() for outcome in expected]
        assert sum(shares) == pytest.approx(1)
        assert shares == pytest.approx(list(expected.values()), abs=0.05)


def test_mountain_car_worked_step():
    state, reward, _ = MountainCar().advance(jnp.array([-0.5, 0]), jnp.int32(2), KEY)

    # v' = 0.001 - 0.0025 cos(-1.5)
    np.testing.assert_allclose([*state, reward], [-0.49917684, 0.00082316, -1], atol=1e-7)


def test_pushing_with_the_velocity_takes_113_to_125_steps():
    def duration(start):
        def step(carry):
            state, time, _ = carry
            state, _, done = MountainCar().advance(state, 2 * (state[1] >= 0), KEY)
            return state, time + 1, done

        return jax.lax.while_loop(lambda c: ~c[2], step, (jnp.array([start, 0]), 0, False))[1]

    durations = jax.vmap(duration)(jnp.linspace(-0.6, -0.4, 201))

    assert (durations.min(), durations[100], durations.max()) == (113, 124, 125)


@pytest.mark.parametrize("compiled", [True, False])
def test_an_episodes_last_observation_is_the_true_one(compiled):
    environments = open_task("CliffWalking-v1", {"max_episode_steps": 2}, compiled).environments()
    keys, active, up = KEY[None, None], jnp.ones((1, 1), bool), jnp.zeros((1, 1), int)

    state, start = environments.reset(keys, active)
    state, first = environments.step(state, up, keys, active)
    _, last = environments.step(state, up, keys, active)

    assert [x.item() for x in (start, first.obs, last.next_obs, last.obs)] == [36, 24, 12, 36]
    assert [x.item() for x in (first.truncated, last.truncated, last.terminated)] == [0, 1, 0]


def test_ids_compile_unless_an_argument_changes_the_task():
    assert all(open_task(env_id).record.compiled for env_id in compiled_ids() if "v0" not in env_id)
    bridged = [
        ("MountainCar-v0", {"goal_velocity": 0.01}),
        ("CartPole-v1", {"sutton_barto_reward": True}),
        ("Taxi-v4", {"fickle_passenger": True}),
        ("FrozenLake-v1", {"map_name": None}),
        ("LunarLander-v3", {}),
        (lambda: gymnasium.make("MountainCar-v0"), {}),
    ]
    assert not any(open_task(env, kwargs).record.compiled for env, kwargs in bridged)


def test_taxi_v3_runs_as_v4_and_says_so(caplog):
    assert open_task("Taxi-v3").record.name == "Taxi-v4"
    assert "Taxi-v4" in caplog.text
