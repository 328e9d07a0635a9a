import contextlib
import copy
import pickle
import subprocess
import sys

import cloudpickle
import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from support import Corridor, OneState

from outrider import AbstractBonus, InputError, TrainingError
from outrider.bonuses import RND, Count
from outrider.integrations import BonusVectorWrapper, BonusWrapper, Payer
from outrider.integrations.choice import NAMES
from outrider.integrations.reading import Reader
from outrider.shaping import Potential

CAR = "MountainCar-v0"
SMALL_RND = RND(hidden=(8,), outputs=2, normalise="none", scale=1.0, learning_rate=0.02)


class Age(AbstractBonus):
    """Pays 100 times the episode's steps so far, 10 times the cell left, and the cell reached."""

    def init(self, spaces, environments, key):
        return jnp.zeros(environments)

    def record(self, state, step):
        return jnp.where(step.first, 1, state + 1)

    def observe(self, state, step, clock, key):
        return step.record

    def reward(self, state, steps):
        return 100 * steps.record + 10 * steps.obs[:, 0] + steps.next_obs[:, 0]


def begun(env, *bonus, **options):
    wrapped = BonusWrapper(env, *bonus, **options)
    wrapped.reset(seed=0)
    return wrapped


def paid(env, actions):
    """The bonus for each action, resetting whenever an episode ends."""
    bonuses = []
    for action in actions:
        *_, terminated, truncated, info = env.step(action)
        bonuses.append(info["bonus"])
        if terminated or truncated:
            env.reset()
    return bonuses


def test_the_reward_is_the_weighted_task_reward_plus_the_bonus():
    env = begun(Corridor(), settings={"count.scale": 2, "count.task_weight": 0.5})

    # Cell 0 was counted once at the reset.
    _, reward, _, _, info = env.step(0)

    assert info == {"success": False, "task_reward": -1, "bonus": pytest.approx(2 / np.sqrt(2))}
    assert reward == pytest.approx(-0.5 + 2 / np.sqrt(2))


def test_nothing_links_across_an_ending_or_a_reset_in_mid_episode():
    env = begun(Corridor(3), Age())

    assert paid(env, [1, 1, 0, 0]) == [101, 212, 100, 200]
    env.reset()
    assert paid(env, [1]) == [101]


@pytest.mark.parametrize(("terminates", "last"), [(False, 0.9 - 1), (True, -1)])
def test_a_potential_is_zero_at_termination_but_not_at_a_time_limit(terminates, last):
    env = begun(OneState(terminates), Potential(jnp.ones_like), gamma=0.9)

    np.testing.assert_allclose(paid(env, [0] * 5), [0.9 - 1] * 4 + [last], rtol=1e-5)


@pytest.mark.parametrize(("steps", "shares"), [(4, [1, 1, 1, 0.5, 0, 0]), (None, [1] * 6)])
def test_a_bonus_fades_over_the_second_half_of_a_budget_and_never_without_one(steps, shares):
    bonuses = paid(begun(Corridor(), steps=steps), [0] * 6)

    np.testing.assert_allclose(bonuses, shares / np.sqrt(np.arange(2, 8)), rtol=1e-5)


def corridors(mode):
    """One terminates after two steps to the right, and the other is cut after three to the left."""
    return SyncVectorEnv([lambda: Corridor(3), lambda: Corridor(3, 3)], autoreset_mode=mode)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        (AutoresetMode.NEXT_STEP, [[101, 212, 0, 101, 212], [100, 200, 300, 0, 100]]),
        (AutoresetMode.SAME_STEP, [[101, 212, 101, 212, 101], [100, 200, 300, 100, 200]]),
        (AutoresetMode.DISABLED, [[101, 212, 101, 212, 101], [100, 200, 300, 100, 200]]),
    ],
)
def test_every_autoreset_mode_pays_true_steps_alone(mode, expected):
    with contextlib.closing(BonusVectorWrapper(corridors(mode), Age())) as env:
        env.reset(seed=0)
        bonuses = []
        for _ in range(5):
            _, rewards, terminated, truncated, info = env.step(np.array([1, 0]))
            np.testing.assert_array_equal(rewards, info["task_reward"] + info["bonus"])
            bonuses.append(info["bonus"])
            if mode is AutoresetMode.DISABLED and (ended := terminated | truncated).any():
                env.reset(options={"reset_mask": ended})

    assert np.transpose(bonuses).tolist() == expected


def test_members_share_counts_and_a_step_that_only_resets_counts_nothing():
    with contextlib.closing(BonusVectorWrapper(corridors(AutoresetMode.NEXT_STEP))) as env:
        env.reset(seed=0)
        bonuses = [env.step(np.array([1, 0]))[4]["bonus"][1] for _ in range(5)]

    # Cell 0 has two starts and three stays; the other's second start; then a start and a stay.
    np.testing.assert_allclose(np.delete(bonuses, 3), np.array([3, 4, 5, 8]) ** -0.5, rtol=1e-5)


def test_every_bonus_and_shaper_runs_with_environments_taken_in_turn():
    env = gymnasium.make(CAR)
    settings = {"potential.function": jnp.sum} | {
        f"{name}.points": [[-0.7, 0.0]]
        for name in ("subgoals", "static-subgoals", "naive-subgoals")
    }
    payer = Payer(
        *(env.observation_space, env.action_space, NAMES),
        **{"settings": settings, "gamma": 0.9, "task": CAR, "environments": 2, "in_turn": True},
    )
    payer.begin(np.zeros((2, 2)))

    assert np.isfinite(payer.step(np.ones((2, 1)), -1, np.zeros((2, 2)), [0, 0], [0, 0])).all()


def test_a_trained_bonus_learns_what_it_keeps_seeing():
    bonuses = paid(begun(Corridor(), SMALL_RND), [0] * 1500)

    assert max(bonuses[-100:]) < bonuses[0] / 20


def test_a_restored_bonus_continues_exactly_in_mid_episode(tmp_path):
    actions = np.random.default_rng(0).integers(2, size=200)
    unbroken = begun(Corridor(), [SMALL_RND, Age(), "count"], steps=250)
    paid(unbroken, actions[:75])
    unbroken.save_bonus(tmp_path / "bonus")
    resumed = BonusWrapper(
        copy.deepcopy(unbroken.env), [SMALL_RND, Age(), "count"], steps=250, seed=1
    )

    resumed.load_bonus(tmp_path / "bonus")

    assert unbroken.env.time > 0
    assert paid(resumed, actions[75:]) == paid(unbroken, actions[75:])


def test_an_episode_that_began_before_a_load_owes_nothing_to_the_saved_one(tmp_path):
    saved, fresh = begun(Corridor(3), Age()), begun(Corridor(3), Age())
    paid(saved, [0, 0])
    saved.save_bonus(tmp_path / "bonus")

    fresh.load_bonus(tmp_path / "bonus")

    assert paid(fresh, [0]) == [100]


@pytest.mark.parametrize(
    ("env", "bonus", "message"),
    [
        (Corridor(3), Age(), "bonus is 'count', and this one's is 'age'"),
        (gymnasium.make(CAR), "count", "task is None, and this one's is 'MountainCar-v0'"),
        (Corridor(3), "count", "spaces"),
        (Corridor(), Count(increment=2), r"count\.increment is 1"),
    ],
)
def test_a_file_from_another_bonus_or_task_is_refused(tmp_path, env, bonus, message):
    BonusWrapper(Corridor()).save_bonus(tmp_path / "bonus")

    with pytest.raises(InputError, match=message):
        BonusWrapper(env, bonus).load_bonus(tmp_path / "bonus")


def test_a_damaged_file_is_refused(tmp_path):
    (tmp_path / "bonus").write_text("not safetensors")

    with pytest.raises(InputError, match="missing or damaged"):
        BonusWrapper(Corridor()).load_bonus(tmp_path / "bonus")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bonus": "cuont"}, "nearest is 'count'"),
        ({"bonus": "dqn+count"}, "dqn is not a bonus"),
        ({"bonus": Count}, "A bonus is a name"),
        ({"bonus": "count+count"}, "twice"),
        ({"bonus": "sarsa-rs"}, "gamma="),
        ({"settings": {"count.scael": 2}}, r"count\.scale"),
        ({"settings": {"learner.gamma": 0.9}}, "your own agent"),
        ({"settings": {"count.fade": 0.2}}, "steps="),
        ({"bonus": Count(fade=0.2)}, "steps="),
        ({"steps": 0}, "steps cannot be 0"),
    ],
)
def test_bad_input_is_refused_by_its_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        BonusWrapper(Corridor(), **arguments)


def test_steps_that_would_spoil_the_state_are_refused():
    with pytest.raises(InputError, match="Reset the environment"):
        BonusWrapper(begun(Corridor()).env).step(0)
    with pytest.raises(InputError, match="not finite"):
        begun(gymnasium.wrappers.TransformReward(Corridor(), lambda _: np.nan)).step(0)
    with pytest.raises(TrainingError, match="no longer finite"):
        begun(Corridor(), Potential(jnp.log), gamma=0.9).step(0)


def test_a_bonus_is_named_by_its_file(tmp_path):
    (tmp_path / "own.py").write_text(
        "import outrider\n"
        "class Cell(outrider.AbstractBonus):\n"
        "    def init(self, spaces, environments, key): return None\n"
        "    def reward(self, state, steps): return steps.next_obs[:, 0]\n"
    )
    env = begun(Corridor(), f"{tmp_path}/own.py:Cell", settings={"cell.scale": 3})

    assert paid(env, [1, 1]) == [3, 6]


ELSEWHERE = """
import pickle, sys
from outrider.integrations import Payer

payer, arguments = map(pickle.loads, pickle.load(sys.stdin.buffer))
remade = Payer(*arguments)
remade.begin(payer.place.obs)
print(*(x.step(1, 0, 2, False, False) for x in (payer, remade)), {"torch", "onnx"} & {*sys.modules})
"""


def test_a_scripts_bonus_keeps_its_settings_in_another_process_that_needs_no_torch():
    def local(amount):
        class Local(AbstractBonus):
            amount: float = 1.0

            def init(self, spaces, environments, key):
                return None

            def reward(self, state, steps):
                # Any JAX transformation would rebuild it from its leaves, as this does.
                return jax.tree.map(jnp.asarray, self).amount * steps.next_obs[:, 0]

        return Local(amount=amount)

    # Stable-Baselines3 saves a buffer by pickle, and a model's arguments by cloudpickle.
    payer = pickle.dumps(begun(Corridor(), local(3)).payer)
    arguments = cloudpickle.dumps((Discrete(5), Discrete(2), local(4)))

    sent = pickle.dumps((payer, arguments))
    printed = subprocess.check_output([sys.executable, "-c", ELSEWHERE], input=sent)

    assert printed.strip() == b"[6.] [8.] set()"


def test_a_known_task_keeps_its_ranges_unless_a_wrapper_changes_its_observations():
    def first_entry(wrapper):
        return wrapper.payer.reader.spaces.reals[0].label

    counted = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make(CAR))
    rescaled = gymnasium.wrappers.NormalizeObservation(gymnasium.make(CAR))

    assert first_entry(BonusWrapper(counted)) == "position"
    assert first_entry(BonusWrapper(rescaled)) == "obs[0]"
    for mode in ("sync", "vector_entry_point"):
        with contextlib.closing(gymnasium.make_vec("CartPole-v1", 2, mode)) as several:
            assert first_entry(BonusVectorWrapper(several)) == "position"


def test_nested_observations_and_every_kind_of_action_are_read():
    observations = Dict(door=Discrete(2, start=5), place=Box(0, 9, (2,)))
    batch = {"door": np.array([6, 5]), "place": np.array([[1, 2], [3, 4]])}

    def read(actions, taken):
        return Reader(observations, actions, None).actions(taken, 2).tolist()

    assert Reader(observations, Discrete(2), None).observations(batch, 2).tolist() == [
        [1, 2, 1],
        [3, 4, 0],
    ]
    assert read(Discrete(3, start=-1), [-1, 1]) == [[0], [2]]
    assert read(MultiDiscrete([2, 3]), [[1, 2], [0, 1]]) == [[5], [1]]
    assert read(Box(0, 4, (2,)), [[0, 3], [2, 9]]) == [[-1, 0.5], [0, 1]]
