"""Exported policies act as the originals do, with onnxruntime alone."""

import dataclasses
import functools
import itertools
import sys

import gymnasium
import jax
import msgspec
import numpy as np
import onnx
import pytest
from gymnasium import spaces
from support import KEY, train

import outrider
from outrider.agents.methods import LEARNERS, build
from outrider.agents.scout.arbiter import BEST, EXPECTED, NETWORK
from outrider.cli import main
from outrider.envs.one_hot import OneHot
from outrider.envs.task import open_task
from outrider.graph.frame import Frame
from outrider.integrations.onnx import agreement, translation
from outrider.integrations.onnx.agreement import open_session
from outrider.learners import DQN, Uniform
from outrider.runs.arrays import named
from outrider.runs.comparison import Comparison, Entry, Experiment, Manifest
from outrider.runs.record import Block, Protocol, RunRecord
from outrider.runs.run import Run

MAZE = "outrider/PointMaze-v0"
PLANNERS = ["beag", "dhrl", "higl", "hiro", "pig"]


class Spaced(gymnasium.Env):
    def __init__(self, observations, actions):
        self.observation_space, self.action_space = observations, actions


MIXED = spaces.Dict(
    arm=spaces.Tuple(
        [spaces.Box(-np.inf, np.inf, (2, 2), np.float64), spaces.Discrete(3, start=-1)]
    ),
    door=OneHot((2, 2), blank=True),
    keys=spaces.MultiBinary(2),
    levels=spaces.MultiDiscrete([3, 4], start=[5, -2]),
)
SPACES = {
    "Mixed": (MIXED, spaces.MultiDiscrete([2, 3], np.int32, start=[-1, 4])),
    "Image": (spaces.Box(0, 255, (13, 12, 2), np.uint8), spaces.Discrete(3, start=7)),
    "Valves": (spaces.Box(-1, 3, (2,)), spaces.Box(-0.1, 0.3, (2, 1), np.float64)),
    "Whole": (spaces.Box(-2, 2, (2,)), spaces.Discrete(3)),
}


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    for name, pair in SPACES.items():
        spec = gymnasium.envs.registration.EnvSpec(name, functools.partial(Spaced, *pair))
        monkeypatch.setitem(gymnasium.registry, name, spec)


def untrained(env, method, settings=None, edit=lambda weights: weights):
    """A run whose floats are drawn at random, and whose other weights are zero."""
    task, random = open_task(env).record, np.random.default_rng(0)
    agent = build(method).configured(settings or {})

    def filled(path, like):
        if like.dtype.kind != "f":
            return np.zeros(like.shape, like.dtype)
        draws = random.normal(0, 0.3, like.shape).astype(like.dtype)
        return 0.1 + abs(draws) if jax.tree_util.keystr(path).endswith("variance") else draws

    like = jax.eval_shape(lambda: agent.weights(agent.init(task.spaces, KEY)))
    record = RunRecord(
        method="+".join(agent.words),
        parts=(),
        custom={},
        bonuses=(),
        settings={},
        protocol=Protocol(steps=1),
        task=task,
        cells=None,
        blocks=(Block(seeds=(0,), budget=1),),
    )
    weights = named("0", edit(jax.tree.map_with_path(filled, like)))
    return Run(record, weights=weights, agent=agent)


def played(path, observations):
    """The file's actions and scores, from inputs that are named and typed as the manual says."""
    feed = {}
    for keys, batch in jax.tree.leaves_with_path(
        jax.tree.map(lambda *x: np.stack(x), *observations)
    ):
        feed[f"obs.{jax.tree_util.keystr(keys, simple=True, separator='.')}".rstrip(".")] = batch
    return open_session(path.read_bytes()).run(["action", "scores"], feed)


def samples(space, count=20):
    space.seed(0)
    return [space.sample() for _ in range(count)]


def metadata(path):
    return {entry.key: entry.value for entry in onnx.load(path).metadata_props}


SMALL_SCOUT = {"learner.pairs": 300, "learner.exploiter.dqn.hidden": (8,)}
CASES = [
    ("Mixed", "dqn+thompson", {"learner.dueling": True}),
    ("Image", "dqn", {}),
    ("Mixed", "dqn+bipars", {"bipars.gradient": "em"}),
    ("Valves", "a2c", {}),
    ("Mixed", "ppo", {"learner.standardise": True}),
    ("Whole", "dedqn", {}),
    ("Whole", "fourier-ac", {}),
    ("Valves", "scout", SMALL_SCOUT),
    (MAZE, "td3", {}),
]


@pytest.mark.parametrize(
    ("env", "method", "settings"), CASES, ids=[f"{x[1]}-{x[0]}" for x in CASES]
)
def test_the_file_takes_the_environments_observations_and_gives_the_policys_actions(
    env, method, settings, tmp_path
):
    run, instance = untrained(env, method, settings), gymnasium.make(env, disable_env_checker=True)
    observations, policy = samples(instance.observation_space), run.policy()

    actions, _ = played(outrider.export(run, tmp_path / "policy.onnx"), observations)

    np.testing.assert_allclose(actions, [policy(obs) for obs in observations], atol=1e-4)
    assert actions.dtype == instance.action_space.dtype
    assert all(action in instance.action_space for action in actions)


def test_every_learner_is_exported_or_refused_somewhere_in_this_file():
    covered = {method.split("+")[0] for _, method, _ in CASES} | {"dyna-q", "sarsa"}

    assert set(LEARNERS) <= covered | {"random", *PLANNERS}


def mapped_scout(leader):
    """It bins the first entry, hashes the second, and knows the 25 points of whole numbers."""

    def edit(weights):
        exact, split = np.array([False, True]), np.arange(len(weights.frame.split)) % 251
        low, span = np.float32([[0.13, 0], [0.7, 1]])
        frame = Frame(exact, ~exact, low, span, np.eye(2, dtype="f4"), split.astype(np.uint8))
        graph, points = weights.graph, np.indices((5, 5), np.float32).reshape(2, -1).T - 2
        keys, buckets = jax.jit(
            lambda frame: graph._locate(graph.grid.coordinates(frame.cell(points)))
        )(frame)
        graph.index[:] = -1
        for node, (key, bucket) in enumerate(zip(keys.tolist(), buckets.tolist(), strict=True)):
            graph.index[bucket, graph.index[bucket, :, 1].argmin()] = key, node
        return weights._replace(frame=frame, leader=np.int32(leader))

    return untrained("Whole", "scout", SMALL_SCOUT, edit)


@pytest.mark.parametrize(
    ("leader", "table"), [(EXPECTED, "expected"), (BEST, "best"), (NETWORK, "")]
)
def test_scout_finds_hashed_cells_and_stores_only_the_table_that_leads(leader, table, tmp_path):
    run = mapped_scout(leader)

    path = outrider.export(run, tmp_path / "policy.onnx")

    stored = [
        x for x in ("expected", "best") if run.weights[f"0/{x}"].tobytes() in path.read_bytes()
    ]
    assert stored == [table] * bool(table)
    # The middle point is node 12, under either zero, and the float after 1 has no cell.
    _, scores = played(path, np.float32([[0, 0], [0, -0.0], [2, 1], [2, 1 + 2**-23]]))
    tabled = (scores == run.weights[f"0/{table or 'best'}"][[12, 12, 23, 23]]).all(-1)
    assert tabled.tolist() == [bool(table)] * 3 + [False]


def test_a_wrong_hash_is_not_mistaken_for_an_edge(tmp_path, monkeypatch):
    monkeypatch.setitem(translation.RULES, "xor", translation.RULES["or"])

    with pytest.raises(outrider.OutriderError, match="disagrees with the policy"):
        outrider.export(mapped_scout(BEST), tmp_path / "policy.onnx")

    assert not list(tmp_path.iterdir())


def test_rounding_may_move_an_observation_across_an_edge_between_cells(tmp_path, monkeypatch):
    def numbered(weights):
        weights.graph.index[:] = np.arange(20 * 20)[:, None, None]
        return weights

    def rounding_down(call, exact=translation.RULES["add"]):
        shy = call.dtype.kind == "f"
        return call.graph("Mul", exact(call), np.float32(1 - 2**-23)) if shy else exact(call)

    run, path = untrained("Whole", "sarsa", edit=numbered), tmp_path / "policy.onnx"
    monkeypatch.setitem(translation.RULES, "add", rounding_down)

    _, scores = played(outrider.export(run, path), np.float32([[0, 0], [0.1, 0.1]]))

    # Twenty bins from -2 to 2 have an edge at zero, between bins 9 and 10.
    np.testing.assert_array_equal(scores, run.weights["0/values"][[9 * 20 + 9, 10 * 20 + 10]])
    monkeypatch.setattr(agreement, "NUDGE", 0)
    with pytest.raises(outrider.OutriderError, match="gives the scores"):
        outrider.export(run, path)


def test_a_wrong_action_is_an_error_that_leaves_the_old_file(tmp_path, monkeypatch):
    run = untrained("Whole", "fourier-ac")
    path = outrider.export(run, tmp_path / "policy.onnx")
    before = path.read_bytes()
    monkeypatch.setitem(translation.RULES, "argmax", translation.RULES["argmin"])

    with pytest.raises(outrider.OutriderError, match="gives the action"):
        outrider.export(run, path)

    assert path.read_bytes() == before


def test_inputs_are_flat_only_if_their_forms_are_lost(tmp_path, caplog):
    observations = spaces.Dict(arm=MIXED["arm"], armour=MIXED["levels"])
    run = untrained(lambda: Spaced(observations, spaces.Discrete(3)), "dqn")
    obs = samples(observations, 1)[0]
    flat = obs | {"arm": (obs["arm"][0].ravel().astype(np.float32), obs["arm"][1])}

    natural, _ = played(outrider.export(run, tmp_path / "policy.onnx"), [obs])
    task = msgspec.structs.replace(run.record.task, forms=())
    run.record = msgspec.structs.replace(run.record, task=task)
    actions, _ = played(outrider.export(run, tmp_path / "policy.onnx"), [flat])

    assert natural.tolist() == actions.tolist() == [run.policy()(obs)]
    assert "obs.arm.0: float32[4], obs.arm.1: int64[], obs.armour: int64[2]" in caplog.text


@pytest.mark.parametrize("method", PLANNERS)
def test_a_planner_is_refused_with_the_reason(method, tmp_path):
    run = untrained("Whole", "fourier-ac")
    run.agent = build(method)

    with pytest.raises(outrider.InputError, match="plans waypoints and remembers them"):
        outrider.export(run, tmp_path / "policy.onnx")


def test_random_is_refused(tmp_path):
    with pytest.raises(outrider.InputError, match="learns nothing"):
        outrider.export(untrained("Whole", outrider.Agent(Uniform())), tmp_path / "policy.onnx")


@pytest.mark.parametrize(
    ("name", "method", "reason"),
    [
        ("blank_memory", lambda self, environments: np.zeros(environments), "remembers within"),
        (
            "exploit",
            lambda self, w, m, obs, key: (m, self.scores(w, obs).argmin(-1)),
            "its exploit",
        ),
    ],
)
def test_a_learner_that_acts_by_more_than_its_scores_is_refused(
    name, method, reason, tmp_path, monkeypatch
):
    monkeypatch.setattr(DQN, name, method)
    # No other test has a network this wide, so no compiled code is reused.
    run = untrained("Whole", "dqn", {"learner.hidden": (3,)})

    with pytest.raises(outrider.InputError, match=reason):
        outrider.export(run, tmp_path / "policy.onnx")


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    """Slippery, and with no safe way, so that evaluations go up and down."""
    options = {"steps": 3000, "seeds": [3, 4], "evaluations": 30, "test_episodes": 10}
    lake, out = {"desc": ["SFH", "HFF", "FHG"]}, tmp_path_factory.mktemp("lake")
    return train("FrozenLake-v1", "dyna-q", env_kwargs=lake, out=out, **options)


def test_the_last_and_the_best_policy_are_the_runs_own(lake):
    steps, tables = [], []
    for seed, best in itertools.product(lake.seeds, [False, True]):
        path = outrider.export(lake.path, seed=seed, best=best)

        actions, scores = played(path, np.arange(9))

        assert path == lake.path / f"policy-seed{seed}{'-best' * best}.onnx"
        clear, policy = np.diff(np.sort(scores))[:, -1] > 0, lake.policy(seed, best)
        assert actions[clear].tolist() == [policy(obs) for obs in np.flatnonzero(clear)] != []
        assert actions[8] == 0  # no action is ever taken at the goal, so all of them tie
        rows = lake.evaluations.query("seed == @seed").set_index("step")["return"]
        steps.append(rows[::-1].idxmax() if best else 3000)
        tables.append(scores.tobytes())
        facts = {"task": "FrozenLake-v1", "method": "dyna-q", "seed": f"{seed}"}
        assert metadata(path).items() >= (facts | {"step": f"{steps[-1]}"}).items()
    # A best policy that came before the end has other scores than the last.
    assert len(set(tables)) == 2 + sum(step < 3000 for step in steps) > 2


def test_the_command_exports_the_first_seed_and_may_replace_its_own_file(lake, tmp_path, capsys):
    path = outrider.export(lake, tmp_path / "new" / "lake.onnx", seed=4)

    main(["export", str(lake.path), "--out", str(path)])

    assert str(path) in capsys.readouterr().out and metadata(path)["seed"] == "3"


def test_no_other_file_is_replaced(lake, tmp_path):
    (tmp_path / "notes.onnx").write_text("Notes")
    (tmp_path / "empty.onnx").touch()
    reasons = {
        lake.path / "run.json": "must end in .onnx",
        lake.path / "trace.parquet": "must end in .onnx",
        tmp_path: "is a folder",
        tmp_path / "notes.onnx": "not an ONNX file",
        tmp_path / "empty.onnx": "not an ONNX file",
        tmp_path / "notes.onnx" / "policy.onnx": "cannot be written",
    }

    for path, reason in reasons.items():
        with pytest.raises(outrider.InputError, match=reason):
            outrider.export(lake, path)

    assert (tmp_path / "notes.onnx").read_text() == "Notes"
    assert outrider.load(lake.path).seeds == [3, 4]


def test_what_is_missing_is_named(lake, monkeypatch):
    with pytest.raises(outrider.InputError, match="no results for seed 0"):
        outrider.export(lake, seed=0)
    with pytest.raises(outrider.InputError, match="no folder"):
        outrider.export(dataclasses.replace(lake, path=None))
    with pytest.raises(outrider.InputError, match="nothing to export"):
        outrider.export(Run(msgspec.structs.replace(lake.record, blocks=())))
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(outrider.InputError, match=r"needs onnxruntime.*pip install .*\[onnx\]"):
        outrider.export(lake)


def test_a_comparison_is_refused_with_its_runs_folders(lake, tmp_path):
    entries = tuple(Entry(env="lake", method=x, folder=f"lake/{x}") for x in ("one", "two"))
    manifest = Manifest(title="Two", experiments=(Experiment(name="Two", entries=entries),))

    with pytest.raises(outrider.InputError, match="hold 2") as refusal:
        outrider.export(Comparison(manifest, {x.folder: lake for x in entries}, tmp_path))

    assert all(str(tmp_path / entry.folder) in str(refusal.value) for entry in entries)
