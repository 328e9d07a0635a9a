import gymnasium
import jax
import jax.numpy as jnp
import pytest
from gymnasium import spaces
from support import final_returns, train

import outrider
from outrider import InputError, TrainingError
from outrider.envs.task import open_task


class Echo(outrider.envs.JaxEnv):
    """Pays for repeating the number that is shown, in spaces that are nested and offset."""

    observation_space = spaces.Dict(hint=spaces.Discrete(2, start=3), time=spaces.Box(0, 4))
    action_space = spaces.MultiDiscrete([2], start=[3])
    time_limit = 4

    def start(self, key):
        return {"hint": 3 + jax.random.poisson(key, 5.0) % 2, "time": jnp.zeros(1)}

    def advance(self, state, action, key):
        after = self.start(key) | {"time": state["time"] + 1}
        return after, action[0] == state["hint"], False


def test_it_trains_compiled_and_plays_the_same_in_gymnasium():
    run = train(Echo, "dyna-q", steps=1500, seeds=2, evaluations=1)

    assert run.record.task.compiled and (run.episodes["length"] == 4).all()
    assert final_returns(run).tolist() == [4, 4] and run.episodes["return"][:10].mean() < 3
    assert outrider.evaluate(run, 1, env=Echo)["return"].tolist() == [4, 4]


def test_only_wrappers_that_compiled_code_can_honour_leave_it_compiled():
    limited = open_task(lambda: gymnasium.wrappers.TimeLimit(Echo(), 3)).record
    scaled = open_task(lambda: gymnasium.wrappers.TransformReward(Echo(), abs)).record

    assert limited.compiled and limited.time_limit == 3
    assert not scaled.compiled and not open_task(Echo, compiled=False).record.compiled


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        (lambda state: (state | {"hint": 3.0}, 0, False), r"int32\[\].*but advance.*float32\[\]"),
        (lambda state: (state, jnp.zeros(2), False), "one reward"),
        (lambda state: (state, 1 if state["hint"] else 0, False), "cannot be compiled. Tracer"),
    ],
)
def test_what_cannot_compile_is_refused(outcome, message):
    class Broken(Echo):
        def advance(self, state, action, key):
            return outcome(state)

    with pytest.raises(InputError, match=message):
        open_task(Broken)


def test_a_transposed_image_is_refused():
    class Sideways(Echo):
        observation_space = spaces.Box(0, 1, (2, 3))

        def observe(self, state):
            return jnp.zeros((3, 2))

    with pytest.raises(InputError, match=r"obs has the shape \[3, 2\], not \[2, 3\]"):
        open_task(Sideways)


def test_an_observation_outside_its_space_stops_the_job():
    class Stray(Echo):
        def advance(self, state, action, key):
            return {"hint": 3 + state["time"][0].astype(int), "time": state["time"] + 1}, 0, False

    with pytest.raises(TrainingError, match="at step 3"):
        train(Stray, "random", steps=8, evaluations=0)
