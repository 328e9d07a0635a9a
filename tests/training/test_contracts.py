"""What must hold for every method."""

import re

import jax
import numpy as np
import pytest
from support import KEY, OneState, assert_same_arrays, finished, job, observed, scores, steps, train

from outrider.agents.methods import ADDITIONS, LEARNERS, PARTS, build
from outrider.core.bonus import AbstractBonus
from outrider.core.shaper import AbstractShaper
from outrider.envs.task import open_task
from outrider.graph import Graph
from outrider.training import loop
from outrider.training.compiler import bind
from outrider.training.runner import Runner

CAR = "MountainCar-v0"
SHAPERS = [name for name in ADDITIONS if issubclass(PARTS[name], AbstractShaper)]
BONUSES = [x for x in ADDITIONS if issubclass(PARTS[x], AbstractBonus) and x not in SHAPERS]
CONTINUOUS = [name for name in LEARNERS if not PARTS[name].discrete]
DECOUPLED = ["dea2c", "deppo", "dedqn"]
# Scales are arguments of the compiled program, so one program tries every bonus in turn.
EVERY_BONUS = "+".join(BONUSES)
EVERY_SHAPER = "+".join(SHAPERS)
SHAPING = {
    "potential.function": lambda obs: obs[0],
    **{
        f"{name}.{field}": value
        for name in ("subgoals", "naive-subgoals", "static-subgoals")
        for field, value in {"points": [[-0.55], [-0.5]], "dimensions": [0], "radius": 0.04}.items()
    },
    "random-subgoals.radius": 0.8,
    "sarsa-rs.bins": 20,
    "learner.exploiter.total_updates": 900,  # or scout makes 16 updates in each step
}
# Unoptimised code is slow, and no contract depends on the size of an update.
LIGHT = SHAPING | {
    **{f"{part}.batch_size": 8 for part in ("learner", "exploiter", "learner.exploiter.dqn")},
    **{f"{part}.epochs": 2 for part in ("learner", "exploiter")},
    "re3.capacity": 64,
}
METHODS = [
    *(name for name in LEARNERS if name not in CONTINUOUS),  # those are tried on a goal task
    *(f"dqn+{x}" for x in ADDITIONS if x not in (*BONUSES, *SHAPERS, "epsilon", "product")),
    f"dyna-q+{EVERY_SHAPER}",
    f"dqn+{EVERY_BONUS}",
    "dedqn+count+derl",
    "deppo+product",
    "dyna-q+ucb+count+rnd",
]
# Long enough for updates, a target copy, a graph refresh, a BiPaRS step and two resets.
SHORT = {"steps": 450, "evaluations": 0}


def graphs(state):
    parts = jax.tree.leaves(state, is_leaf=lambda part: isinstance(part, Graph))
    return [part for part in parts if isinstance(part, Graph)]


@pytest.mark.parametrize("method", METHODS, ids=lambda name: name[:20])
class TestEveryMethod:
    def test_resuming_anywhere_changes_nothing(self, method):
        planned = job(
            CAR, method, settings=LIGHT, steps=450 * build(method).exploiter.copies, evaluations=0
        )
        runner = Runner(planned)
        for ticks in (1, 198, 37):
            runner.advance(ticks)

        resumed = finished(planned, runner.save(), ticks=53)

        assert_same_arrays(resumed, finished(planned))

    def test_seeds_do_not_affect_each_other(self, method):
        one, other = (
            finished(job(CAR, method, seeds, LIGHT, **SHORT)) for seeds in ((0, 1), (2, 1))
        )

        states = [name for name in one if name.startswith("state/")]
        assert all(np.array_equal(one[name][1], other[name][1]) for name in states)
        assert not np.array_equal(one["state/obs"][0], other["state/obs"][0])

    @pytest.mark.fused  # what is copied depends on the code generator
    def test_the_compiled_loop_copies_no_table(self, method):
        planned = job(CAR, method, settings=SHAPING, **SHORT)
        program = planned.program(planned.task.environments())
        state, advance, bounds = started(program)

        text = advance.func.lower(*advance.args, state, bounds).compile().as_text()

        # Periodic work, such as rebuilding a graph, is the second branch of a conditional.
        periodic = re.findall(r"branch_computations=\{\S+, (\S+)\}", text)
        computations = text[: text.index("\nENTRY")].split("\n\n")
        loop_body = "".join(x for x in computations if x.split(" ")[0] not in periodic)
        copied = set(re.findall(r"= \w+\[([\d,]+)\]\S* copy\(", loop_body))
        tables = [leaf for graph in graphs(state) for leaf in jax.tree.leaves(graph)]
        tables += [leaf for leaf in jax.tree.leaves(state) if max((0, *leaf.shape)) >= 25_000]
        shapes = {",".join(map(str, table.shape)) for table in tables if table.ndim > 1}
        assert shapes and not copied & shapes
        assert not any(leaf.weak_type for leaf in jax.tree.leaves(state)), "it would compile twice"


def started(program, ticks=0):
    seeds, marks = np.arange(2, dtype=np.int32), np.full(2, 10**9, np.int32)
    bounds = loop.Bounds(seeds, np.ones(2, bool), np.int32(0), np.int32(ticks), marks)
    state = bind(loop.start, program, hot=False)(bounds)
    return state, bind(loop.advance, program, donate=True), bounds


@pytest.mark.parametrize("learner", ["dqn", "a2c", "ppo", *DECOUPLED])
def test_every_bonus_moves_every_learner_unless_its_scale_is_zero(learner):
    def weights(method, active=None):
        settings = LIGHT | {f"{name}.scale": float(name == active) for name in BONUSES}
        settings["centrality.task_weight"] = 1
        arrays = finished(job(CAR, method, settings=settings, **SHORT))
        acting = r"state/agent\.(explorer\.)?learner\.(online|networks\.actor)\.layers\.0\.weight"
        (found,) = (x for name, x in arrays.items() if re.fullmatch(acting, name))
        return found

    plain = weights(f"{learner}+{EVERY_BONUS}")

    if learner not in DECOUPLED:  # whose explorer is shown elsewhere to be A2C's
        np.testing.assert_array_equal(weights(learner), plain)
    for name in BONUSES:
        moved = weights(f"{learner}+{EVERY_BONUS}", name)
        assert np.isfinite(moved).all() and not np.array_equal(moved, plain), name


@pytest.mark.parametrize(
    "learner", ["dqn", "dqn+bipars", "ppo", "dea2c", "dyna-q", "sarsa", "fourier-ac", "scout"]
)
def test_every_shaper_moves_every_learner_and_leaves_the_return_alone(learner):
    def trained(active):
        settings = LIGHT | {f"{name}.scale": float(name == active) for name in SHAPERS}
        planned = job(CAR, f"{learner}+{EVERY_SHAPER}", (0,), settings, steps=900, evaluations=0)
        arrays = finished(planned)
        (returns,) = (x for name, x in arrays.items() if re.fullmatch("tables/.*/return", name))
        assert (returns == -200).all()
        learned = (
            r"state/agent\.(explorer\.)?learner\.(.*\.layers\.0\.weight|\w+\.values|weights\.rows)"
        )
        return np.concatenate([x for k, x in arrays.items() if re.fullmatch(learned, k)], None)

    plain = trained(None)

    for name in SHAPERS:
        assert np.isfinite(moved := trained(name)).all() and (moved != plain).any(), name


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
        ("dqn", {"learner.tau": 0.2, "learner.frozen_targets": True, "learner.buffer_size": 50}),
        ("dqn+entropy", {}),
        ("dqn+thompson", {}),
        ("dqn+bipars", {"count.scale": 0}),
        ("dyna-q", {}),
        ("sarsa", {"learner.learning_rate": 0.05}),
    ],
)
def test_a_time_limit_is_not_a_termination(method, settings):
    settings = settings | {"learner.gamma": 0.9}
    if method.startswith("dqn"):
        settings["learner.target_interval"] = 10

    def value(terminates):
        run = train(
            lambda: OneState(terminates), method, steps=3000, settings=settings, evaluations=0
        )
        return scores(run, [0]).item()

    assert value(terminates=False) == pytest.approx(1 / (1 - 0.9), abs=0.05)
    # The control: with one step in five terminal, the one-step fixed point is 1 / (1 - 0.72).
    assert value(terminates=True) < 4


@pytest.mark.parametrize("learner", ["a2c", "ppo"])
def test_a_critic_bootstraps_through_a_time_limit(learner):
    def value(terminates):
        settings = {"learner.gamma": 0.9, "learner.learning_rate": 0.01}
        planned = job(
            lambda: OneState(terminates), learner, (0,), settings, steps=8000, evaluations=0
        )
        arrays = finished(planned)
        x = np.ones(1)
        for layer in range(3):
            path = f"state/agent.learner.networks.critic.layers.{layer}"
            x = (np.tanh(x) if layer else x) @ arrays[f"{path}.weight"][0] + arrays[f"{path}.bias"][
                0
            ]
        return x.item()

    assert value(terminates=False) == pytest.approx(10, abs=0.3)
    assert value(terminates=True) < 4


@pytest.mark.parametrize("method", ["dyna-q", "deppo+product"])
def test_evaluation_changes_no_training_state(method):
    plain = finished(job(CAR, method, **SHORT))

    evaluated = finished(job(CAR, method, steps=450, evaluations=7, test_episodes=3, sampled=True))

    assert all(len(evaluated[f"tables/{x}/000/seed"]) == 2 * 7 for x in ("evaluations", "sampled"))
    assert_same_arrays({name: evaluated[name] for name in plain}, plain)


@pytest.mark.parametrize("name", BONUSES)
def test_a_bonus_is_finite_on_one_sample_and_a_constant_batch(name):
    (bonus,) = build(f"dqn+{name}").configured({f"{name}.warmup": 0}).bonuses
    for count in (1, 5):
        still = steps([[-0.5, 0]] * count, [[-0.5, 0]])
        state = observed(bonus, bonus.init(open_task(CAR).record.spaces, 1, KEY), still)

        record = bonus.record(state, jax.tree.map(lambda x: x[:1], still))
        record = None if record is None else record.repeat(count)
        rewards = bonus.reward(state, still._replace(record=record))

        assert rewards.shape == (count,) and np.isfinite(rewards).all()
