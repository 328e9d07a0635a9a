"""`check_bonus` passes sound bonuses, and names the method, the cause and the fix for others."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from outrider import AbstractBonus, InputError
from outrider.bonuses import Count, Heuristic
from outrider.core.part import static
from outrider.shaping import Potential
from outrider.testing import check_bonus


class Plain(AbstractBonus):
    size: int = 4

    def init(self, spaces, environments, key):
        return jnp.zeros(())

    def reward(self, state, steps):
        return steps.next_obs[:, 0]


class Stride(AbstractBonus):
    """Pays for the distance from the previous observation, which it remembers."""

    forgets: bool = static(True)

    def init(self, spaces, environments, key):
        return jnp.zeros((environments, spaces.width))

    def record(self, state, step):
        last = jnp.where(step.first[:, None] & self.forgets, step.obs, state)
        return jnp.abs(step.next_obs - last).sum(-1)

    def observe(self, state, step, clock, key):
        return step.next_obs

    def reward(self, state, steps):
        return steps.record


def mine(**methods):
    return type("Mine", (Plain,), methods)


def paying(formula):
    """A bonus of the position and the state."""
    return {"reward": lambda self, state, steps: formula(steps.next_obs[:, 0], state)}


def observing(update):
    return {"observe": lambda self, state, step, clock, key: update(state, step)}


def recording(formula):
    return {"record": lambda self, state, step: formula(step)}


def assigns(self, state, step, clock, key):
    self.size = 5


SEEN, CALLS = [], itertools.count()
FAULTS = {
    r"reward returns float32\[7, 1\].*broadcast.*Drop the last": paying(lambda x, _: x[:, None]),
    r"reward returns float32\[\] for 7 steps. Return one": paying(lambda x, _: x.sum()),
    r"reward returns bool\[7\].*astype": paying(lambda x, _: x > 0),
    r"reward .*NumPy.*at line \d+ .*np.exp.*jax.numpy": paying(lambda x, _: np.exp(x)),
    r"reward .*Python's `if`.*jnp.where": paying(lambda x, state: x if state else -x),
    r"reward .*random numbers in Python": paying(
        lambda x, _: x + np.random.default_rng().random(1)
    ),
    r"reward keeps state .* in Python": paying(lambda x, _: x + next(CALLS)),
    r"observe keeps state .* in Python": observing(lambda state, step: SEEN.append(step) or state),
    r"observe assigns to `self`.*in the state": {"observe": assigns},
    r"reward fails under vmap": paying(lambda x, _: jax.pure_callback(np.abs, x, x)),
    r"init needs `self.size` as a shape.*static": {"init": lambda self, *_: jnp.zeros(self.size)},
    r"init returns a set as `result\['seen'\]`": {"init": lambda *_: {"seen": set()}},
    r"observe returns None. Return the new state": observing(lambda *_: None),
    r"observe changes the state's structure": observing(lambda state, _: (state, state)),
    r"observe changes `state` from float32\[\] to float32\[1\]": observing(lambda _, x: x.reward),
    r"learn changes `state` .* to int32": {"learn": lambda *_: jnp.int32(0)},
    r"observe fails with several environments": observing(lambda _, x: x.reward.reshape(())),
    r"record .*float32\[\] .*a row for each": recording(lambda step: step.reward.sum()),
    r"record returns 16777217 .*would round": recording(lambda step: 0 * step.action + 2**24 + 1),
    r"gauges returns .*scalars": {"gauges": lambda *_: {"visits": jnp.zeros(3)}},
    r"reward returns -inf at step 1 of one environment": paying(lambda x, _: x / x.std()),
    r"reward returns -inf .* identical observations": {
        "reward": lambda self, state, steps: jnp.log(jnp.abs(steps.next_obs - steps.obs).sum(-1))
    },
    r"learn puts NaN in the state": {"learn": lambda self, state, *_: state / state},
    r"reward .*other steps in its batch": paying(lambda x, _: x - x.mean()),
    r"reward returns 1 for every step": paying(lambda x, _: jnp.ones_like(x)),
    r"name is 'count'.*Rename": {"name": "count"},
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named_with_its_method(message):
    with pytest.raises(InputError, match=f"^Mine.{message}"):
        check_bonus(mine(**FAULTS[message]))


def test_memory_must_start_again_with_each_episode():
    check_bonus(Stride)

    with pytest.raises(InputError, match=r"Stride.record lets the last episode .*step.first"):
        check_bonus(Stride(forgets=False))


@pytest.mark.parametrize(
    ("bonus", "env"),
    [
        (Count, "FrozenLake-v1"),
        (Heuristic(), "MountainCar-v0"),
        # Random play never comes near the only place where it pays.
        (Potential(lambda obs: obs[0] > 0.4), "MountainCarContinuous-v0"),
    ],
)
def test_sound_bonuses_pass(bonus, env):
    assert check_bonus(bonus, env) is None


def test_a_missing_method_is_spelt_out(tmp_path):
    source = "import outrider\nclass Half(outrider.AbstractBonus):\n  def init(s, *_): pass\n"
    (tmp_path / "half.py").write_text(source)

    with pytest.raises(InputError, match=r"Half.reward is missing.*reward\(self, state, steps\)"):
        check_bonus(f"{tmp_path / 'half.py'}:Half")


@pytest.mark.parametrize(("thing", "message"), [(dict, "not a bonus"), ("Mine", "file.py:Class")])
def test_what_is_no_bonus_is_refused(thing, message):
    with pytest.raises(InputError, match=message):
        check_bonus(thing)
