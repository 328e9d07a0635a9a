"""Shapers against closed forms, and what must hold for all of them."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import KEY, clock, states, steps

from outrider import Agent, InputError
from outrider.agents.methods import build
from outrider.core.part import filled
from outrider.core.spaces import Real, Spaces
from outrider.envs.task import open_task
from outrider.learners import DQN
from outrider.shaping import (
    NaiveSubgoals,
    Potential,
    RandomSubgoals,
    SarsaRS,
    StaticSubgoals,
    Subgoals,
)

GAMMA = 0.9
LINE = states(10)
AT_3_AND_5 = {"points": [[3], [5]]}


def height(obs):
    return obs[0] ** 2 / 10


SHAPERS = {
    "potential": Potential(height),
    "sarsa-rs": SarsaRS(),
    "subgoals": Subgoals(**AT_3_AND_5),
    "predicates": Subgoals(predicates=[lambda obs: obs[0] == 3, lambda obs: obs[0] > 4]),
    "random": RandomSubgoals(),
    "naive": NaiveSubgoals(**AT_3_AND_5),
    "static": StaticSubgoals(**AT_3_AND_5),
}


def episode(cells, reward=1.0, terminates=True):
    """A walk through the cells, with the reward on its last step."""
    last = np.arange(1, len(cells)) == len(cells) - 1
    ends = {"terminated" if terminates else "truncated": last}
    return steps(cells[:-1], cells[1:], reward=reward * last, first=last[::-1], **ends)


def joined(*episodes):
    return jax.tree.map(lambda *columns: np.concatenate(columns), *episodes)


@eqx.filter_jit
def shaped(shaper, *environments):
    """For each tick: what each environment was paid, the step as stored, and the state after."""
    shaper = filled(shaper, "gamma", GAMMA)

    def one(state, step):
        step = step._replace(record=shaper.record(state, step))
        state = shaper.observe(state, step, clock(), KEY)
        return state, (shaper.paid(state, step), step, state)

    ticks = jax.tree.map(lambda *columns: jnp.stack(columns, 1), *environments)
    return jax.lax.scan(one, shaper.init(LINE, len(environments), KEY), ticks)[1]


def random_episodes(seed, count=12, length=25):
    random = np.random.default_rng(seed)
    walks = np.column_stack([np.zeros(count), random.integers(10, size=(count, length))])
    return joined(*(episode(walk, random.random() + 1) for walk in walks))


def discounted_sums(paid, length=25):
    return np.reshape(paid, (-1, length)) @ GAMMA ** np.arange(length)


def first_potentials(shaper, stored, after):
    """The potential at the start of each episode but the first, as the one before left it."""
    starts = np.flatnonzero(stored.first[:, 0])[1:]
    before = jax.tree.map(lambda leaf: leaf[starts - 1], after)
    return jax.vmap(shaper.potentials)(before, jax.tree.map(lambda x: x[starts], stored))[0]


@pytest.mark.parametrize("name", SHAPERS)
def test_shaping_telescopes_to_minus_the_first_potential_while_values_learn(name):
    paid, stored, after = shaped(SHAPERS[name], random_episodes(0), random_episodes(1))

    first = first_potentials(SHAPERS[name], stored, after)
    assert np.abs(paid).max() > 0.1
    for environment in range(2):
        sums = discounted_sums(paid[:, environment])[1:]
        np.testing.assert_allclose(sums, -first[:, environment], atol=1e-5)


@pytest.mark.parametrize("version", ["2020", "2022"])
def test_the_published_versions_do_not_telescope_so(version):
    shaper = Subgoals(**AT_3_AND_5, version=version)

    paid, stored, after = shaped(shaper, random_episodes(0))

    assert (
        np.abs(discounted_sums(paid)[1:] + first_potentials(shaper, stored, after)[:, 0]).max()
        > 0.01
    )


def test_a_time_limit_keeps_the_potential():
    paid, *_ = shaped(Potential(height), episode([0, 2, 4], terminates=False))

    np.testing.assert_allclose(paid[:, 0], [GAMMA * 0.4, GAMMA * 1.6 - 0.4], rtol=1e-6)


def test_aggregation_backs_values_up_one_subgoal_an_episode():
    walk = episode(range(10))

    *_, after = shaped(Subgoals(**AT_3_AND_5, step_size=1), joined(walk, walk, walk))

    expected = [[0, 0, 0.9**3], [0, 0.9**5, 0.9**3], [0.9**8, 0.9**5, 0.9**3]]
    np.testing.assert_allclose(after.values[8::9], expected, rtol=1e-6)


def test_a_stay_that_a_time_limit_cuts_teaches_nothing_unless_the_2022_code_is_asked_for():
    def last_value(version):
        shaper = Subgoals(**AT_3_AND_5, step_size=1, version=version)
        return shaped(shaper, episode(range(10), terminates=False))[2].values[-1, 2]

    assert last_value("invariant") == 0 and last_value("2022") == pytest.approx(0.9**3)


def test_the_2020_code_learns_from_a_goal_only_after_every_subgoal():
    shaper = Subgoals(**AT_3_AND_5, step_size=1, version="2020")

    *_, after = shaped(shaper, joined(episode([0, 3, 9]), episode([0, 3, 5, 9])))

    np.testing.assert_array_equal(after.values[np.array([1, 4])], [[0, 0, 0], [0, 0, 1]])


@pytest.mark.parametrize("name", ["subgoals", "predicates"])
def test_early_and_repeated_visits_do_not_count_and_nothing_is_paid_before_a_reward(name):
    paid, stored, _ = shaped(SHAPERS[name], episode([0, 5, 3, 3, 2, 3, 5, 3, 5, 9]))

    assert stored.record.after[:, 0].tolist() == [0, 1, 1, 1, 1, 2, 2, 2, 2]
    assert not paid.any()


def test_the_naive_reward_is_paid_and_then_taken_back():
    paid, *_ = shaped(SHAPERS["naive"], episode([0, 1, 3, 4, 3, 9]))

    np.testing.assert_allclose(paid[:, 0], [0, GAMMA, -1, 0, 0])


@pytest.mark.parametrize(("version", "invariant"), [("invariant", True), ("2022", False)])
def test_optimal_values_shift_by_the_potential_only_if_it_ends_at_zero(version, invariant):
    shaper = filled(Subgoals(**AT_3_AND_5, version=version), "gamma", GAMMA)
    potential = np.array([0.3, -0.7, 2.0])
    state = shaper.init(LINE, 54, KEY)._replace(values=jnp.asarray(potential))
    # Every cell but the last, with every count of subgoals and a move left or right.
    cells, counts, moves = np.indices((9, 3, 2)).reshape(3, -1)
    arrivals = np.maximum(cells + 2 * moves - 1, 0)
    every = steps(cells, arrivals, reward=arrivals == 9, terminated=arrivals == 9)
    tracker = eqx.tree_at(lambda x: x.achieved, state.abstraction, jnp.asarray(counts))
    move = eqx.filter_jit(tracker.move)(every)
    shaping = np.asarray(eqx.filter_jit(shaper.reward)(state, every._replace(record=move)))

    def solved(rewards):
        values = np.zeros(54)
        for _ in range(300):
            worth = np.vstack([values.reshape(9, 3, 2).max(-1), np.zeros(3)])
            values = rewards + GAMMA * worth[arrivals, np.asarray(move.after)]
        return values

    shift = solved(np.asarray(every.reward) + shaping) - solved(np.asarray(every.reward))
    assert np.allclose(shift, -potential[counts], atol=1e-5) == invariant


def test_replayed_steps_are_shaped_by_todays_values_and_the_learners_discount():
    agent = Agent(DQN(gamma=0.5, hidden=(), buffer_size=4, batch_size=1), SHAPERS["subgoals"])

    @eqx.filter_jit
    def replayed(values):
        state, _ = agent.observe(agent.init(LINE, KEY), steps(2, 3, first=True), clock(), KEY)
        state.bonuses["subgoals"] = state.bonuses["subgoals"]._replace(values=values)
        return agent.rewards(state, agent.exploiter.sample(state.learner, clock(), KEY), clock())

    assert replayed(jnp.array([1.0, 6, 0])).item() == 0.5 * 6 - 1


@pytest.mark.parametrize("name", ["subgoals", "static"])
def test_circling_a_subgoal_pays_nothing_in_replay(name):
    def round_trip(replayed):
        shaper = filled(filled(SHAPERS[name], "replayed", replayed), "gamma", 1.0)
        _, stored, after = shaped(shaper, joined(*[episode([2, 3, 2, 3, 5, 9])] * 2))
        there_and_back = jax.tree.map(lambda x: x[5:7, 0], stored)
        return eqx.filter_jit(shaper.reward)(
            jax.tree.map(lambda x: x[-1], after), there_and_back
        ).sum()

    assert round_trip(replayed=True) == pytest.approx(0, abs=1e-6) and round_trip(False) > 0.1


def test_the_2020_values_on_pinball_are_linear_in_the_features_of_the_centres():
    spaces = open_task("outrider/Pinball-v0").record.spaces
    shaper = Subgoals(points=[[0.2, 0.5]], version="2020")
    multiples = np.indices([4] * 4).reshape(4, -1)
    start, centre = np.cos(
        np.pi * np.array([[0.12, 0.12, 0.5, 0.5], [0.2, 0.5, 0.5, 0.5]]) @ multiples
    )

    change = jax.jit(lambda x: shaper.spread(shaper.init(spaces, 1, KEY), x))(np.array([0.0, 1]))

    weights = centre / np.linalg.norm(centre)
    np.testing.assert_allclose(change, [weights @ start, weights @ centre], atol=1e-4)


def test_sarsa_rs_has_a_region_for_each_of_the_four_rooms():
    groups = build("sarsa+sarsa-rs", "outrider/FourRooms-v0").settings()["sarsa-rs.groups"]

    # Rooms of 25, 30, 25 and 20 cells, and the four doorways.
    assert np.bincount(groups).tolist() == [26, 32, 25, 21]


@pytest.mark.parametrize("env", ["outrider/Pinball-v0", "outrider/FourRooms-v0"])
def test_random_subgoals_cover_free_space_alone(env):
    spaces = open_task(env).record.spaces

    centres = RandomSubgoals().regions(spaces).centres.reshape(-1, 2)

    assert not spaces.scenery.in_wall(centres).any()
    shares = (centres - spaces.scenery.low) / np.subtract(spaces.scenery.high, spaces.scenery.low)
    assert (np.histogram2d(*shares.T, 2, [[0, 1], [0, 1]])[0] > 25).all()


def test_a_default_radius_is_a_share_of_each_dimensions_own_range():
    spaces = open_task("MountainCar-v0").record.spaces

    regions = Subgoals(points=[[0.02, -0.9]], dimensions=["Velocity", 0]).regions(spaces)

    assert regions.dimensions == (1, 0)
    np.testing.assert_allclose(regions.radii[0, 0], [0.04 * 0.14, 0.04 * 1.8])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (Subgoals, "needs subgoals.*outrider subgoals"),
        (Potential, "needs a function"),
        (lambda: Potential("no_such_module:f"), "cannot be found"),
        (lambda: Potential(lambda obs: np.abs(obs[0])), "jax.numpy"),
        (lambda: Potential(lambda obs: obs), "one value"),
        (lambda: Subgoals(predicates=[lambda obs: obs[0] > 0 and obs[1] > 0]), "& *,"),
        (lambda: Subgoals(points=[[0.5, 1]]), "needs a radius"),
        (lambda: Subgoals(points=[[2, 1]], radius=1), "off the map: a runs from 0 to 1"),
        (lambda: Subgoals(points=[[0.5, 1], [0.5]], radius=1), "Subgoal 2.*needs 2 coordinates"),
        (lambda: Subgoals(points=[[0.5, 1]], radius=0), "radius of 0"),
        (lambda: Subgoals(points=[[0.5]], dimensions=["c"]), "Unknown dimension 'c'.*has a, b"),
        (lambda: Subgoals(points=[[0.5]], predicates=[height]), "one of them"),
        (RandomSubgoals, "b has no bounds"),
        (lambda: SarsaRS(groups=[0, 1]), "each discrete observation"),
    ],
)
def test_what_cannot_work_is_refused_with_the_cause(make, cause):
    spaces = Spaces(2, (Real("a", 0, 1), Real("b")))

    def begin():
        shaper = make()
        shaper.record(shaper.init(spaces, 1, KEY), steps([[0, 0]], [[0, 0]]))

    with pytest.raises(InputError, match=cause):
        jax.eval_shape(begin)
