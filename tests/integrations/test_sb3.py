import gymnasium
import numpy as np
import pytest
from support import Corridor

from outrider import AbstractBonus, InputError
from outrider.integrations import BonusWrapper
from outrider.shaping import Potential

sb3 = pytest.importorskip("stable_baselines3")

import jax.numpy as jnp  # noqa: E402
import torch  # noqa: E402
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize  # noqa: E402

from outrider.integrations.sb3 import BonusReplayBuffer, VecBonus  # noqa: E402

torch.set_num_threads(1)
SMALL = {"policy_kwargs": {"net_arch": [4]}, "device": "cpu", "seed": 0}


class Probe(AbstractBonus):
    """Pays the observation reached, 10 on a first step, 100 at termination, 1000 at a time limit
    and 10,000 for each batch that it has trained on."""

    def init(self, spaces, environments, key):
        return jnp.zeros(())

    def learn(self, state, batch, key):
        return state + 1

    def reward(self, state, steps):
        ends = 100 * steps.terminated + 1000 * steps.truncated
        return steps.next_obs[:, 0] + 10 * steps.first + ends + 10_000 * state


class Action(AbstractBonus):
    def init(self, spaces, environments, key):
        return None

    def reward(self, state, steps):
        return steps.action.astype(float)


def buffer_of(steps, size=100, **options):
    """Each step is (cell, next cell) or (cell, next cell, whether a time limit ended it)."""
    buffer = BonusReplayBuffer(size, Corridor().observation_space, Corridor.action_space, **options)
    for before, after, *cut in steps:
        arrays = (np.array([x]) for x in (before, after, 1, -1.0, bool(cut)))
        buffer.add(*arrays, [{"TimeLimit.truncated": any(cut)}])
    return buffer


def sampled(buffer, count):
    samples = buffer._get_samples(np.arange(count))._asdict()
    return {name: x.ravel().tolist() for name, x in samples.items() if x is not None}


def off_policy(agent, env, policy="MlpPolicy", **options):
    buffer = {"replay_buffer_class": BonusReplayBuffer, "replay_buffer_kwargs": options}
    return agent(policy, env, buffer_size=100, learning_starts=20, **buffer, **SMALL)


def test_the_vec_wrapper_pays_for_the_true_last_observation_and_tells_endings_apart():
    env = VecBonus(DummyVecEnv([lambda: Corridor(3), lambda: Corridor(3, 1)]), Probe())
    env.reset()

    outcomes = [env.step(np.array([1, 1])) for _ in range(3)]

    bonuses = [[info["bonus"] for info in infos] for *_, infos in outcomes]
    assert bonuses == [[11, 1011], [102, 1011], [11, 1011]]
    assert outcomes[0][1].tolist() == [10, 1010]
    assert outcomes[0][3][0]["task_reward"] == -1


def test_ppo_trains_on_the_wrapped_reward():
    env = BonusWrapper(Corridor(), settings={"count.task_weight": 0})

    model = sb3.PPO("MlpPolicy", env, n_steps=4, batch_size=4, n_epochs=1, **SMALL).learn(4)

    assert (model.rollout_buffer.rewards >= 5**-0.5).all()


def test_the_buffer_stores_the_task_reward_and_scores_by_the_latest_counts():
    buffer = buffer_of([(0, 1), (1, 1), (1, 1), (1, 1)])

    assert buffer.rewards[:4, 0].tolist() == [-1] * 4
    assert sampled(buffer, 4)["rewards"] == pytest.approx([-1 + 4**-0.5] * 4)


def test_the_buffer_sees_endings_and_resets_and_trains_on_each_batch():
    buffer = buffer_of([(0, 1), (1, 1, True), (1, 2), (0, 1), (1, 2, False)], bonus=Probe())

    first, second = sampled(buffer, 5), sampled(buffer, 5)

    assert first["rewards"] == [10, 1000, 11, 10, 101]
    assert first["dones"] == [0, 0, 0, 0, 1]
    assert second["rewards"] == [10_000 + reward for reward in first["rewards"]]


def test_n_step_returns_stop_at_an_ending_a_reset_and_the_newest_step():
    steps = [(3, 0), (0, 1), (1, 2, True), (2, 3), (0, 1), (1, 2)]
    # The last step overwrites the first, and the step stored after it is not its successor.
    buffer = buffer_of(steps, size=5, bonus=Probe(), n_steps=2, gamma=0.5)

    samples = sampled(buffer, 5)

    assert samples["rewards"] == [1, 0 + 1001 / 2, 1001, 12, 10 + 1 / 2]
    assert samples["discounts"] == [0.5, 0.25, 0.5, 0.5, 0.25]
    assert samples["next_observations"] == [2, 2, 2, 3, 2]


def test_n_step_returns_never_score_a_place_that_is_unwritten():
    # Its potential is infinite in cell 0, which is what an unwritten place holds.
    buffer = buffer_of([(1, 2)], bonus=Potential(jnp.reciprocal), n_steps=2, gamma=0.5)

    assert sampled(buffer, 1)["rewards"] == [-1 + 0.5 / 2 - 1]


def test_a_saved_model_and_buffer_go_on_with_the_same_bonus(tmp_path):
    model = off_policy(sb3.DQN, Corridor(), bonus=Probe()).learn(28)
    model.save(tmp_path / "model")
    model.save_replay_buffer(tmp_path / "buffer")

    loaded = sb3.DQN.load(tmp_path / "model", Corridor())
    loaded.load_replay_buffer(tmp_path / "buffer")

    samples = sampled(loaded.replay_buffer, 28)
    assert samples == sampled(model.replay_buffer, 28)
    assert min(samples["rewards"]) >= 2 * 10_000 - 1  # trained at steps 24 and 28
    assert loaded.learn(4, reset_num_timesteps=False).replay_buffer.size() == 32


def test_dict_observations_reach_the_agent_normalised_and_the_bonus_as_they_were():
    def keyed():
        space = gymnasium.spaces.Dict(cell=gymnasium.spaces.Box(0, 4, (1,)))
        return gymnasium.wrappers.TransformObservation(
            Corridor(50), lambda cell: {"cell": np.float32([cell])}, space
        )

    env = VecNormalize(DummyVecEnv([keyed] * 2), norm_reward=False)
    buffer = off_policy(sb3.DQN, env, "MultiInputPolicy", bonus=Probe()).learn(16).replay_buffer

    samples = buffer.sample(8, env)

    cells = env.unnormalize_obs({"cell": samples.next_observations["cell"].numpy()})["cell"]
    np.testing.assert_allclose((samples.rewards + 1) % 10, cells, atol=1e-4)


def test_continuous_actions_reach_a_bonus_as_their_prototypes():
    buffer = off_policy(sb3.SAC, "Pendulum-v1", bonus=Action()).learn(21).replay_buffer

    bonuses = np.array(sampled(buffer, 21)["rewards"]) - buffer.rewards[:21, 0]

    controls = buffer.actions[:21, 0, 0]
    np.testing.assert_allclose(bonuses, (controls > 0.5) + 2 * (controls < -0.5), atol=1e-4)


def test_what_would_go_wrong_silently_is_refused():
    with pytest.raises(InputError, match="optimize_memory_usage"):
        buffer_of([], optimize_memory_usage=True)
    with pytest.raises(InputError, match="gamma"):
        buffer_of([], n_steps=3)
    with pytest.raises(InputError, match="VecNormalize outside"):
        VecBonus(VecNormalize(DummyVecEnv([lambda: gymnasium.make("MountainCar-v0")])))
    with pytest.raises(InputError, match="VecBonus"):
        BonusWrapper(DummyVecEnv([Corridor]))
