"""The mazes, their text maps, and the three robots."""

import importlib
import sys

import equinox as eqx
import gymnasium
import jax
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from outrider import InputError
from outrider.envs.goals.maze import load_maze
from outrider.envs.goals.point import RADIUS, PointMazeEnv

U = "o..\n##.\ng..\n"


def make(robot, **settings):
    if robot == "point":
        return PointMazeEnv(**settings)
    pytest.importorskip("mujoco")
    module = importlib.import_module(f"outrider.envs.goals.{robot}")
    return (module.AntMazeEnv if robot == "ant" else module.ReacherWallEnv)(**settings)


def head_for(env, obs, *waypoints):
    for waypoint in waypoints:
        for _ in range(60):
            offset = waypoint - obs["achieved_goal"]
            obs, reward, _, _, info = env.step(offset / max(1, np.abs(offset).max()))
    return obs, reward, info


@pytest.mark.parametrize(
    ("name", "free", "moves", "low", "high", "radius", "time_limit"),
    [
        ("u-easy", 7, {(0, 8): 6}, (-2, -2), (10, 10), 2.5, 600),
        ("u-moderate", 7, {(0, 12): 6}, (-3, -3), (15, 15), 3.75, 600),
        ("u", 7, {(0, 16): 6}, (-4, -4), (20, 20), 5, 600),
        ("bottleneck", 7, {(0, 16): 6}, (-4, -4), (20, 20), 5, 600),
        ("s", 17, {(32, 32): 16}, (-4, -4), (36, 36), 5, 1000),
        ("pi", 17, {(16, 0): 14}, (-12, -4), (28, 36), 5, 1000),
        (
            "complex",
            31,
            {(40, 8): 18, (16, 48): 12, (40, 48): 15, (16, 32): 12},
            (-4, -4),
            (52, 52),
            5,
            2000,
        ),
    ],
)
def test_mazes_have_their_published_measures(name, free, moves, low, high, radius, time_limit):
    env = PointMazeEnv(name)
    text_map, space = env.maze.text_map, env.observation_space["desired_goal"]
    routes = [text_map.moves[goal] for goal in text_map.goals]
    cells = np.argwhere(np.ones_like(text_map.moves))
    centres = (cells - text_map.start)[:, ::-1] * env.maze.cell

    assert (text_map.moves >= 0).sum() == free
    assert dict(zip(map(tuple, env.maze.goals), routes, strict=True)) == moves
    assert (tuple(space.low), tuple(space.high)) == (low, high)
    assert (env.success_radius, env.time_limit) == (radius, time_limit)
    np.testing.assert_array_equal(env.scenery.in_wall(centres), text_map.moves.ravel() < 0)


def test_the_u_maze_takes_five_boxes_and_leaves_112_grid_nodes_free():
    env, axis = PointMazeEnv("u"), np.arange(-5, 22, 2)

    assert len(env.maze.walls) == 5
    assert (~env.scenery.in_wall(np.stack(np.meshgrid(axis, axis), -1))).sum() == 112


@pytest.mark.parametrize(
    "text",
    [
        U,
        U.replace("\n", "\r\n"),
        "\ufeff" + U,
        U.replace("\n", "  \n\t"),
        f"\n \n{U}\n\n",
        U.upper(),
    ],
)
def test_a_map_is_the_same_however_it_is_typed(text, tmp_path):
    path = tmp_path / "maze.txt"
    path.write_bytes(text.encode())

    for source in text, path, str(path):
        assert load_maze(source).scenery(1) == load_maze("u").scenery(1)
        assert load_maze(source).time_limit == 600


def test_the_cell_scales_a_map_and_its_time_limit():
    maze = load_maze(U, cell=16)

    assert (maze.goals.tolist(), maze.success_radius, maze.time_limit) == ([[0, 32]], 10, 1200)
    assert load_maze(U, cell=16, time_limit=50).time_limit == 50


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"maze": "\no..\n#.\ng.."}, "line 3: 2 cells, where line 2 has 3"),
        ({"maze": "o..\n\ng.."}, "line 2: 0 cells"),
        ({"maze": "o..\n#X.\ng.."}, "line 2: unknown character 'X'"),
        ({"maze": "...\n..g"}, "no start"),
        ({"maze": "o..\no.g"}, "line 2: a second start"),
        ({"maze": "o..\n..."}, "no goal"),
        ({"maze": "o.#\n.#g"}, "line 2: the goal in cell 3 cannot be reached"),
        ({"maze": " \n"}, "empty"),
        ({"maze": "og\n" + "..\n" * 100}, "100 cells a side"),
        ({"maze": "botleneck"}, "nearest is 'bottleneck'"),
        ({"maze": "missing.txt"}, "no maze file missing.txt"),
        ({"maze": 3}, "a name, a text map or a path"),
        ({"cell": 1}, "robot's width"),
        ({"time_limit": 0}, "time_limit cannot be 0"),
        ({"goals": "random"}, "goals cannot be 'random'"),
        ({"test_goals": "random"}, "test_goals cannot be 'random'"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(settings, message):
    with pytest.raises(InputError, match=message):
        PointMazeEnv(**settings)


def test_a_file_in_another_encoding_is_refused(tmp_path):
    (tmp_path / "maze.txt").write_text(U, "utf-16")

    with pytest.raises(InputError, match="UTF-8"):
        load_maze(tmp_path / "maze.txt")


def test_uniform_goals_fill_the_reachable_space_evenly():
    env = PointMazeEnv("o.g#.\n", goals="uniform")
    drawn = [env.reset(seed=seed)[0] for seed in range(600)]
    goals = np.array([obs["desired_goal"] for obs in drawn])

    assert not np.any([obs["achieved_goal"] for obs in drawn])
    # Three cells less the robot's radius; the fifth cell is walled off.
    counts = np.histogram2d(*goals.T, (3, 2), [(-3.5, 19.5), (-3.5, 3.5)])[0]
    assert counts.sum() == 600
    np.testing.assert_allclose(counts, 100, atol=30)


@pytest.mark.parametrize(("x", "y"), [(15, 7 - RADIUS), (16, 11), (17, 7 - RADIUS)])
def test_only_the_middle_of_the_bottleneck_lets_the_point_through(x, y):
    env = PointMazeEnv("bottleneck")

    obs, _, _ = head_for(env, env.reset(seed=0)[0], (x, 0), (x, 5), (x, 11))

    np.testing.assert_allclose(obs["achieved_goal"], (x, y), atol=1e-3)


def test_success_comes_sooner_than_reward():
    env = PointMazeEnv()

    obs, reward, info = head_for(env, env.reset(seed=0)[0], (16, 0), (16, 16), (4, 16))
    assert (reward, info["success"]) == (-1, True)
    _, reward, info = head_for(env, obs, (0, 16))
    assert (reward, info["success"]) == (0, True)


def test_the_twin_moves_as_the_environment_does_and_keeps_out_of_walls():
    env = PointMazeEnv("o.#\n.#g\n...", goals="uniform-start", cell=1.7)
    obs, _ = env.reset(seed=0)
    actions = np.random.default_rng(0).uniform(-1.5, 1.5, (400, 2)).repeat(5, 0).astype(np.float32)
    steps = [env.step(action) for action in actions]

    @eqx.filter_jit
    def roll(twin, state):
        def step(state, action):
            state, reward, _ = twin.advance(state, action, jax.random.key(0))
            return state, (twin.observe(state), reward, twin.achieved(state))

        return jax.lax.scan(step, state, actions)[1]

    seen, rewards, successes = roll(env.twin, np.append(obs["observation"], obs["desired_goal"]))

    keys = "achieved_goal", "desired_goal", "observation"
    expected = np.array([np.concatenate([step[0][key] for key in keys]) for step in steps])
    np.testing.assert_allclose(seen, expected, atol=1e-5)
    np.testing.assert_array_equal(rewards, [step[1] for step in steps])
    np.testing.assert_array_equal(successes, [step[4]["success"] for step in steps])
    assert set(rewards.tolist()) == {-1, 0}
    corners = 0.999 * RADIUS * np.array([[[-1, -1]], [[-1, 1]], [[1, -1]], [[1, 1]]])
    assert not env.scenery.in_wall(expected[None, :, :2] + corners).any()


def test_the_twin_draws_every_goal_of_the_maze():
    env = PointMazeEnv("complex")

    states = jax.jit(jax.vmap(env.twin.start))(jax.random.split(jax.random.key(0), 50))

    assert {tuple(row) for row in states.tolist()} == {(0, 0, 0, 0, *g) for g in env.maze.goals}


@pytest.mark.filterwarnings("ignore:.*(infinity|not having a spec)")
@pytest.mark.parametrize("goals", ["fixed", "uniform-start"])
@pytest.mark.parametrize("robot", ["point", "ant", "reacher"])
def test_robots_follow_the_goal_convention(robot, goals):
    env = make(robot, goals=goals, render_mode="rgb_array")
    check_env(env)
    env.reset(seed=0)
    env.action_space.seed(0)
    before = env.render()

    steps = [env.step(env.action_space.sample()) for _ in range(env.time_limit)]

    seen, rewards, terminated, truncated, _ = zip(*steps, strict=True)
    achieved, desired = (
        np.array([obs[f"{k}_goal"] for obs in seen]) for k in ("achieved", "desired")
    )
    assert all(obs in env.observation_space for obs in seen)
    assert not any(terminated)
    assert np.flatnonzero(truncated).tolist() == [env.time_limit - 1]
    np.testing.assert_array_equal(env.compute_reward(achieved, desired, {}), rewards)
    np.testing.assert_array_equal(env.compute_reward(achieved, achieved, {}), 0)
    assert env.compute_terminated(achieved, desired, {}).tolist() == list(terminated)
    assert before.shape[0] % 16 == before.shape[1] % 16 == 0
    assert (env.render() != before).any()
    with pytest.raises(InputError, match="action"):
        env.step(np.full(env.action_space.shape, np.nan))


def test_a_wall_stops_a_thrown_ant():
    env = make("ant")
    env.reset(seed=0)
    heights = []

    for _ in range(30):
        env.data.qvel[1] = 3
        heights.append(env.step(np.zeros(8))[0]["achieved_goal"][1])

    assert 2.5 < max(heights) < 4
    assert env.data.time == pytest.approx(30 * 0.1)


def test_the_reacher_starts_stretched_out():
    obs, _ = make("reacher").reset(seed=0)

    np.testing.assert_allclose(obs["achieved_goal"], (0.98928, -0.188, 0), atol=1e-6)
    np.testing.assert_allclose(obs["desired_goal"], (0, 0.4, 0))
    np.testing.assert_array_equal(obs["observation"], np.zeros(14))


def test_only_the_fingers_meet_the_reachers_wall():
    env, touched = make("reacher"), set()
    mujoco, random = pytest.importorskip("mujoco"), np.random.default_rng(0)

    for pose in random.uniform(-2, 2, (300, 7)):
        env.data.qpos = pose
        mujoco.mj_fwdPosition(env.model, env.data)
        touched |= {env.model.geom(geom).name for geom in env.data.contact.geom.ravel()}

    assert touched == {"wall", "left_finger", "right_finger"}


def test_without_mujoco_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    monkeypatch.delitem(sys.modules, "outrider.envs.goals.physics", raising=False)

    with pytest.raises(gymnasium.error.DependencyNotInstalled, match=r"outrider\[mujoco\]"):
        importlib.import_module("outrider.envs.goals.physics")
