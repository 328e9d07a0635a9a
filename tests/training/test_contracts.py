"""What must hold for every method."""

import re

import jax
import numpy as np
import pytest
from support import KEY, OneState, assert_same_arrays, finished, job, observed, scores, steps, train

from outrider.agents.methods import ADDITIONS, LEARNERS, build
from outrider.envs.task import open_task
from outrider.graph import Graph
from outrider.training import loop
from outrider.training.compiler import bind
from outrider.training.runner import Runner

CAR = "MountainCar-v0"
BONUSES = [name for name in ADDITIONS if build(f"dqn+{name}").bonuses and name != "bipars"]
METHODS = [
    *LEARNERS,
    *(f"dqn+{name}" for name in ADDITIONS if name != "epsilon"),
    "dyna-q+ucb+count+rnd",
]
# Long enough for updates, a target copy, a graph refresh, a BiPaRS step and two resets.
SHORT = {"steps": 450, "evaluations": 0}


def graphs(state):
    parts = jax.tree.leaves(state, is_leaf=lambda part: isinstance(part, Graph))
    return [part for part in parts if isinstance(part, Graph)]


@pytest.mark.parametrize("method", METHODS)
class TestEveryMethod:
    def test_resuming_anywhere_changes_nothing(self, method):
        planned = job(CAR, method, **SHORT)
        runner = Runner(planned)
        for ticks in (1, 198, 37):
            runner.advance(ticks)

        resumed = finished(planned, runner.save(), ticks=53)

        assert_same_arrays(resumed, finished(planned))

    def test_seeds_do_not_affect_each_other(self, method):
        one, other = (finished(job(CAR, method, seeds, **SHORT)) for seeds in ((0, 1), (2, 1)))

        states = [name for name in one if name.startswith("state/")]
        assert all(np.array_equal(one[name][1], other[name][1]) for name in states)
        assert not np.array_equal(one["state/obs"][0], other["state/obs"][0])

    def test_the_compiled_loop_copies_no_table(self, method):
        planned = job(CAR, method, **SHORT)
        program = planned.program(planned.task.environments())
        state, advance, bounds = started(program)

        text = advance.func.lower(*advance.args, state, bounds).compile().as_text()

        loop_body = text[: text.index("\nENTRY")]
        copied = set(re.findall(r"= \w+\[([\d,]+)\]\S* copy\(", loop_body))
        tables = [leaf for graph in graphs(state) for leaf in jax.tree.leaves(graph)]
        tables += [leaf for leaf in jax.tree.leaves(state) if 100_000 in leaf.shape]
        shapes = {",".join(map(str, table.shape)) for table in tables if table.ndim > 1}
        assert shapes and not copied & shapes


def started(program, ticks=0):
    seeds, marks = np.arange(2, dtype=np.int32), np.full(2, 10**9, np.int32)
    bounds = loop.Bounds(seeds, np.ones(2, bool), np.int32(0), np.int32(ticks), marks)
    state = bind(loop.start, program, hot=False)(bounds)
    return state, bind(loop.advance, program, donate=True), bounds


@pytest.mark.parametrize("name", BONUSES)
def test_a_bonus_at_scale_zero_is_plain_dqn_and_otherwise_is_not(name):
    def weights(method, scale=0.0):
        settings = {f"{name}.scale": scale, f"{name}.task_weight": 1}
        arrays = finished(job(CAR, method, settings=settings, **SHORT))
        return arrays["state/agent.learner.online.layers.0.weight"]

    np.testing.assert_array_equal(weights(f"dqn+{name}"), weights("dqn"))
    assert not np.array_equal(weights(f"dqn+{name}", 1.0), weights("dqn"))


@pytest.mark.parametrize("method", ["gnn-irl", "gnn-irl-paper", "dyna-q+transition-entropy"])
def test_no_graph_links_across_a_reset(method):
    # In three steps the walker cannot get from the far cells back to the start in one move.
    task = open_task("FrozenLake-v1", {"is_slippery": False, "max_episode_steps": 3})
    planned = job("FrozenLake-v1", method, **SHORT)._replace(task=task)
    state, advance, bounds = started(planned.program(task.environments()), ticks=450)

    state = jax.tree.map(lambda leaf: np.asarray(leaf)[0], advance(state, bounds)[0])

    assert len(graphs(state)) >= 2
    for graph in graphs(state):
        edges = np.nonzero(graph.counts)
        moves = np.abs(graph.cells[edges[0]] - graph.cells[graph.successors[edges]]).sum(1)
        assert moves.max() == 1
        assert graph.visits.sum() == 450 + state.episodes + (state.sums[0, 1] > 0)


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("dqn", {}),
        ("dqn", {"learner.n_step": 3, "learner.double": True, "learner.environments": 2}),
        ("dqn+entropy", {}),
        ("dqn+thompson", {}),
        ("dqn+bipars", {"count.scale": 0}),
        ("dyna-q", {}),
    ],
)
def test_a_time_limit_is_not_a_termination(method, settings):
    settings = settings | {"learner.gamma": 0.9}
    if method != "dyna-q":
        settings["learner.target_interval"] = 10

    def value(terminates):
        run = train(
            lambda: OneState(terminates), method, steps=3000, settings=settings, evaluations=0
        )
        return scores(run, [0]).item()

    assert value(terminates=False) == pytest.approx(1 / (1 - 0.9), abs=0.05)
    # The control: with one step in five terminal, the one-step fixed point is 1 / (1 - 0.72).
    assert value(terminates=True) < 4


@pytest.mark.parametrize("method", ["gnn-irl", "dqn+rnd", "dyna-q"])
def test_evaluation_changes_no_training_state(method):
    plain = finished(job(CAR, method, **SHORT))

    evaluated = finished(job(CAR, method, steps=450, evaluations=7, test_episodes=3))

    assert len(evaluated["tables/evaluations/000/seed"]) == 2 * 7
    assert_same_arrays({name: evaluated[name] for name in plain}, plain)


@pytest.mark.parametrize("name", BONUSES)
def test_a_bonus_is_finite_on_one_sample_and_a_constant_batch(name):
    (bonus,) = build(f"dqn+{name}").configured({"rnd.warmup": 0}).bonuses
    for count in (1, 5):
        still = steps([[-0.5, 0]] * count, [[-0.5, 0]])
        state = observed(bonus, bonus.init(open_task(CAR).record.spaces, 1, KEY), still)

        rewards = bonus.reward(state, still)

        assert rewards.shape == (count,) and np.isfinite(rewards).all()
