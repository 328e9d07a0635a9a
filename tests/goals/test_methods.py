"""What must hold for every goal method, what is particular to each, and that they learn."""

import functools

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import KEY, assert_same_arrays, clock, finished, job, train

import outrider
from outrider import InputError
from outrider.agents.goals.higl import shifted
from outrider.agents.goals.pig import Note, imitation_loss
from outrider.agents.goals.published import published
from outrider.agents.methods import build
from outrider.core.goal import distance
from outrider.envs.task import open_task
from outrider.learners.hindsight import Places
from outrider.training.pages import unpaged
from outrider.training.runner import Runner

POINT = "outrider/PointMaze-v0"
METHODS = ["beag", "hiro", "higl", "dhrl", "pig"]
TICKS = 150
# Small, and soon enough for every periodic step to happen.
SMALL = {"hidden": (8,), "batch_size": 16, "warmup": 80, "buffer_size": 800, "interval": 7}
SHORT = {
    f"learner.{part}{name}": value
    for part, settings in {
        **dict.fromkeys(("", "low.", "high."), SMALL),
        "grid.": {"timeout": 2, "patience": 0},
        "adjacency.": {"interval": 400, "updates": 2, "hidden": (8,)},
    }.items()
    for name, value in settings.items()
} | {
    f"learner.{name}": value
    for name, value in {
        **{"trust_after": 0, "review_interval": 200, "graph_after": 80, "graph_interval": 400},
        **{"landmarks": 10, "samples": 40, "shift_after": 0, "frontier_goals": True},
    }.items()
}


def short(method, seeds=(0, 1), **protocol):
    task = open_task(POINT, {"maze": "u-easy", "time_limit": 40})
    planned = job(POINT, method, seeds, SHORT, **{"steps": 8 * TICKS, "evaluations": 0} | protocol)
    return planned._replace(task=task)


@functools.cache
def trained(method):
    runner = Runner(short(method))
    while not runner.finished:
        runner.advance()
    return runner


def learner_and_state(method):
    return short(method).agent.exploiter, jax.device_put(trained(method)._lanes[0].agent.learner)


@pytest.mark.parametrize("method", ["td3+count+icm", *METHODS])
def test_resuming_other_seeds_and_evaluation_change_nothing(method):
    whole, runner = unpaged(trained(method).save()), Runner(short(method))
    for ticks in (1, 47, 33):
        runner.advance(ticks)

    resumed = finished(short(method), runner.save(), ticks=29)
    evaluated = finished(short(method, (2, 1), evaluations=3, test_episodes=2, maps=True))

    assert_same_arrays(resumed, whole)
    states = [name for name in whole if name.startswith("state/")]
    assert all(np.array_equal(whole[name][1], evaluated[name][1]) for name in states)
    assert not np.array_equal(whole["state/obs"][0], evaluated["state/obs"][0])
    assert all(not np.isnan(whole[name]).any() for name in states)


@pytest.mark.parametrize("method", METHODS)
def test_the_published_settings_are_settings_of_larger_networks(method):
    for env in ("outrider/AntMaze-v0", "outrider/ReacherWall-v0"):
        settings, own = published((method,), env), build(f"{method}+published", env).settings()
        assert {path: own[path] for path in settings} == settings
        assert own["learner.low.hidden"] != build(method, env).settings()["learner.low.hidden"]


def test_hiros_subgoal_stays_put_within_a_leg_and_legs_stay_within_an_episode():
    learner, state = learner_and_state("hiro")
    memory, now = state.low.memory, clock(TICKS - 1)

    aims = memory.read(Places(jnp.arange(80, 120), jnp.zeros(40, int))).record["learner"]
    legs = jax.jit(lambda: learner.high.legs(memory, now, KEY))()

    assert np.flatnonzero(np.diff(aims.waypoint[:, 0])).tolist() == [6, 13, 20, 27, 34]
    start, end = legs.start.ticks[legs.whole], legs.end.ticks[legs.whole]
    assert len(start) > 8 and (start % 40 % 7 == 0).all()
    np.testing.assert_array_equal(end - start + 1, np.minimum(7, 40 - start % 40))


def test_hiros_correction_never_explains_a_leg_worse_than_the_stored_subgoal():
    learner, state = learner_and_state("hiro")

    @jax.jit
    def mismatches():
        places = Places(80 + jnp.arange(7)[None], jnp.arange(8)[:, None])
        steps, valid = state.low.memory.read(places), jnp.ones((8, 7), bool)
        subgoals = steps.record["learner"].waypoint[:, 0]
        stored = learner.high.action(state.goal, steps.obs[:, 0], subgoals)
        corrected = learner.corrected(state, steps, valid, stored, KEY)
        return learner.mismatch(state, steps, valid, jnp.stack([stored, corrected]))

    stored, corrected = mismatches()

    assert (corrected <= stored).all() and (corrected < stored).any()


def test_higl_shifts_by_a_fixed_length_toward_the_landmark():
    here, landmarks = np.array([[1.0, 1], [0, 0]]), np.array([[4.0, 5], [0, 0.1]])

    np.testing.assert_allclose(shifted(here, landmarks, 2), [[2.2, 2.6], [0, 2]], rtol=1e-6)


def test_pig_imitates_waypoints_and_has_nothing_to_imitate_on_a_direct_path():
    goal, actions, taught = np.ones((1, 2)), np.zeros((1, 1)), np.array([[[3.0], [0], [0]]])
    direct = np.ones((1, 3, 2))
    by_one = np.array([[[0, 0], [1, 1], [1, 1]]])

    assert imitation_loss(actions, taught, Note(goal, direct)) == 0
    assert imitation_loss(actions, taught, Note(goal, by_one)) == 9 / 2


def test_dhrls_high_level_learns_toward_places_that_were_really_reached():
    learner, state = learner_and_state("dhrl")

    lesson = jax.jit(lambda: learner.high_lesson(state, 0, clock(TICKS - 1), KEY)[:2])()

    steps, rewards = jax.tree.map(lambda leaf: leaf[:, 0], (lesson[0].steps, lesson[1]))
    arrivals, goal = state.goal.achieved(steps.next_obs), state.goal
    hindsight = distance(goal.from_unit(steps.action), arrivals) < 1e-4
    reached = distance(goal.desired(steps.obs), arrivals) <= 0.5
    assert 0.5 < hindsight.mean() < 1 and (goal.desired(steps.obs) != np.array([[0, 8]])).all()
    np.testing.assert_array_equal(rewards[hindsight], reached[hindsight] - 1.0)
    assert (rewards[~hindsight] <= -1.3).all()


def successes(run):
    return run.evaluations.groupby("seed")["success"].last()


@pytest.mark.long
def test_beag_passes_the_bottleneck_by_refining_and_its_walker_and_policy_carry_over(tmp_path):
    options = {"env_kwargs": {"maze": "bottleneck"}, "evaluations": 1, "test_episodes": 1}
    run = train(POINT, "beag", steps=50_000, seeds=3, block_size=1, out=tmp_path, **options)
    frozen = {"learner.walker": tmp_path, "learner.grid.refine": ()}
    # A frozen walker has no noise, so on a fixed grid one seed stands for all.
    coarse = train(POINT, "beag", steps=50_000, seeds=[2], settings=frozen, **options)

    assert successes(run).min() == 1 and successes(coarse).max() == 0
    # It does walk: it reaches nodes all along the wall before that cuts it off.
    assert coarse.episodes["beag.reached"].max() > 10 and not coarse.episodes["updates"].any()
    controllers = [name for name in run.weights if name.startswith("0/controller.")]
    assert all(np.array_equal(run.weights[x], coarse.weights[f"2{x[1:]}"]) for x in controllers)
    assert str(tmp_path) not in coarse.settings["learner.walker"]
    env, policy = gymnasium.make(POINT, maze="bottleneck"), outrider.load(tmp_path).policy()
    obs, info = env.reset(seed=0)
    for _ in range(300):
        obs, *_, info = env.step(policy(obs))
    assert info["success"]
    with pytest.raises(InputError, match="another robot"):
        job("outrider/AntMaze-v0", "beag", settings=frozen).seed_bytes()


@pytest.mark.long
@pytest.mark.parametrize(
    ("method", "steps"), [("hiro", 28_000), ("higl", 40_000), ("dhrl", 40_000), ("pig", 28_000)]
)
def test_each_baseline_learns_to_reach_goals_all_over_the_easy_maze(method, steps):
    kwargs = {"maze": "u-easy", "goals": "uniform", "test_goals": "uniform", "time_limit": 200}

    run = train(POINT, method, steps=steps, seeds=2, block_size=1, env_kwargs=kwargs, evaluations=1)

    # Each environment's first episode lies within the warm-up, and so is the control.
    assert run.episodes.query("episode < 8")["success"].mean() <= 0.3
    assert successes(run).mean() >= 0.6
