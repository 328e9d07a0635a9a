import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import KEY, steps

from outrider.core.replay import Replay


def filled(ticks, capacity):
    """Two environments whose observations count up from 0 and 100, in episodes of four steps."""
    replay = Replay(steps([0, 0], [0, 0]), capacity)
    for tick in range(ticks):
        obs = np.array([tick, 100 + tick])
        replay = replay.write(
            jnp.int32(tick), steps(obs, obs + 1, action=tick, first=tick % 4 == 0)
        )
    return replay


@pytest.mark.parametrize(("ticks", "kept"), [(3, range(3)), (14, range(8, 14))])
def test_samples_cover_exactly_what_is_stored(ticks, kept):
    batch = filled(ticks, capacity=6).sample(jnp.int32(ticks - 1), 500, 1, KEY)

    assert set(batch.steps.obs.ravel().tolist()) == {*kept, *(100 + tick for tick in kept)}
    assert batch.steps.action.dtype == jnp.int32
    np.testing.assert_array_equal(batch.steps.action, batch.steps.obs[..., 0] % 100)


def test_runs_stop_at_the_end_of_an_episode_and_at_the_newest_step():
    batch = filled(14, capacity=9).sample(jnp.int32(13), 500, 3, KEY)

    obs, weight = jax.device_get((batch.steps.obs[..., 0], batch.weight))
    start = obs[:, 0] % 100
    np.testing.assert_array_equal(
        weight.sum(1), np.min([start * 0 + 3, 4 - start % 4, 14 - start], 0)
    )
    np.testing.assert_array_equal((obs - obs[:, :1]) * weight, np.arange(3) * weight)


def test_latest_steps_come_oldest_first():
    latest = filled(14, capacity=6).latest(jnp.int32(13), 4)

    assert (latest.obs[:, 0] % 100).tolist() == [12, 12, 13, 13]
