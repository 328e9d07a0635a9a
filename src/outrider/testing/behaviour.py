"""What running a bonus shows of it."""

import functools
from typing import Any, NamedTuple

import jax
import numpy as np

from outrider.core.bonus import AbstractBonus
from outrider.core.random import seed_key
from outrider.core.shaper import AbstractShaper
from outrider.core.spaces import Spaces
from outrider.core.transition import Transition
from outrider.testing.calls import batch_of, calling, clock_at
from outrider.testing.experience import ENVIRONMENTS, TICKS
from outrider.testing.faults import fault, named_leaves
from outrider.training.compiler import bind

BATCH = 64
_GUARD = "Guard each division, root and logarithm, as in `x / jnp.maximum(deviation, 1e-8)`."


class History(NamedTuple):
    state: Any
    steps: Transition
    """[ticks, environments], with their records."""
    paid: np.ndarray


class _Driver:
    """Calls a bonus's compiled methods in the order that an agent does."""

    def __init__(self, bonus: AbstractBonus, spaces: Spaces, environments: int) -> None:
        self.bonus = bonus
        self._bound = functools.cache(
            lambda method: bind(calling(method, spaces, environments), bonus, hot=False)
        )

    def __call__(self, method: str, *arguments: Any) -> Any:
        return self._bound(method)(*arguments)

    def observed(self, state: Any, step: Transition, tick: int) -> tuple[Any, Transition]:
        step = step._replace(record=jax.device_get(self("record", state, step)))
        return self("observe", state, step, clock_at(tick), _keys()[tick]), step

    def lived(self, steps: Transition, what: str) -> History:
        """Go through `steps` from the start. `what` names them, should a bonus not be finite."""
        state, recorded, paid = self("init", _keys()[-1]), [], []
        for tick in range(len(steps.reward)):
            state, step = self.observed(state, _at(steps, tick), tick)
            recorded.append(step)
            paid.append(self.finite("paid", state, step, f"at step {tick + 1} of {what}"))
            learned = self("learn", state, batch_of(_at(step, np.s_[:, None])), _keys()[-2 - tick])
            if not _holds_nan(state) and _holds_nan(learned):
                cause = f"puts NaN in the state at step {tick + 1} of {what}"
                raise fault(self.bonus, "learn", cause, _GUARD)
            state = learned
        return History(state, jax.tree.map(lambda *x: np.stack(x), *recorded), np.stack(paid))

    def finite(self, method: str, state: Any, steps: Transition, when: str) -> np.ndarray:
        scores = np.asarray(self(method, state, steps))
        if np.isfinite(scores).all():
            return scores
        if type(self.bonus).paid is AbstractBonus.paid:
            method = "reward"
        source = ", from a state that already holds NaN" if _holds_nan(state) else ""
        cause = f"returns {scores[~np.isfinite(scores)][0]} {when}{source}"
        raise fault(self.bonus, method, cause, _GUARD)


def check_behaviour(bonus: AbstractBonus, spaces: Spaces, steps: Transition) -> None:
    """`steps` are [ticks, environments], of random play."""
    alone, several = _Driver(bonus, spaces, 1), _Driver(bonus, spaces, ENVIRONMENTS)
    fresh = alone.lived(_at(steps, np.s_[:3, :1]), "one environment, with so few samples").state
    still = _at(steps, (np.zeros((8, ENVIRONMENTS), int), 0))
    still.first[1:] = False
    several.lived(still._replace(next_obs=still.obs), "a run of identical observations")
    history = several.lived(steps, "random play")
    _check_records(bonus, history.steps.record)
    scores = _check_batches(several, history)
    _check_varies(several, spaces, history, scores)
    _check_resets(several, history, fresh, _at(steps, 0))


def _check_records(bonus: AbstractBonus, records: Any) -> None:
    for path, values in named_leaves("record", records).items():
        lost = values[(values.astype(np.float32) != values) & (values == values)]
        if len(lost):
            cause = f"returns {lost[0]} as `{path}`, which replay's float32 would round"
            fix = "Keep integers below 2**24: take a remainder, or split one into two."
            raise fault(bonus, "record", cause, fix)


def _drawn(history: History, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).integers(history.paid.shape, size=(BATCH, 2))


def _check_batches(driver: _Driver, history: History) -> np.ndarray:
    """Score the same steps again, and then in other places and other company."""

    def score(places: np.ndarray) -> np.ndarray:
        steps = _at(history.steps, tuple(places.T))
        return driver.finite("reward", history.state, steps, "on a batch from replay")

    places, half = _drawn(history, 0), BATCH // 2
    scores = score(places)
    if not np.array_equal(scores, score(places)):
        cause = "returns other numbers when it is called again with the same arguments"
        raise fault(driver.bonus, "reward", cause, "Keep what changes in the state.")
    for others in (_drawn(history, 1)[:half], places[[0] * half]):
        if _differ(scores[:half], score(np.concatenate([others, places[:half]]))[half:]):
            cause = "gives a step a bonus that depends on the other steps in its batch"
            fix = (
                "A batch is a random draw from replay. Keep statistics in the state, and store "
                "what depends on the order of steps with `record`."
            )
            raise fault(driver.bonus, "reward", cause, fix)
    return scores


def _check_varies(driver: _Driver, spaces: Spaces, history: History, scores: np.ndarray) -> None:
    if isinstance(driver.bonus, AbstractShaper) and jax.tree.leaves(history.state):
        return  # a learned potential stays flat until the task has paid
    # Random play stays near the start, and a bonus may pay only far from it.
    ends = [(-10, 10) if None in (x.low, x.high) else (x.low, x.high) for x in spaces.reals]
    ends += [(0, x.size) for x in spaces.categories]
    low, high = np.array(ends, float).T
    anywhere = np.random.default_rng(0).uniform(low, high, (2, BATCH, spaces.width))
    anywhere[..., len(spaces.reals) :] //= 1
    obs, next_obs = anywhere.astype(np.float32)
    steps = _at(history.steps, tuple(_drawn(history, 0).T))._replace(obs=obs, next_obs=next_obs)
    far = driver.finite("reward", history.state, steps, "far from the observations so far")
    if len(np.unique(np.concatenate([history.paid.ravel(), scores, far]))) == 1:
        cause = f"returns {scores[0]:g} for every step, so it prefers none to another"
        fix = "Check that observe returns what it learns, and that nothing clips all values alike."
        raise fault(driver.bonus, "reward", cause, fix)


def _check_resets(driver: _Driver, history: History, alone: Any, first: Transition) -> None:
    """Swap the environments' memories just before they all begin an episode. Nothing may notice.

    A memory is a part of the state that has a row for each environment.
    """

    def with_memories(state: Any, source: Any, shift: int) -> Any:
        def chosen(leaf: Any, memory: Any, single: Any) -> Any:
            own = leaf.shape[:1] == (ENVIRONMENTS,) and single.shape[:1] == (1,)
            return memory[np.roll(np.arange(ENVIRONMENTS), shift)] if own else leaf

        return jax.tree.map(chosen, state, source, alone)

    if jax.tree.structure(alone) != jax.tree.structure(history.state):
        return
    state, step = driver.observed(history.state, first, TICKS)
    other, moved = driver.observed(with_memories(history.state, history.state, 1), first, TICKS)
    # Shared statistics may run on across episodes, so those stay as they were.
    other = with_memories(state, other, 0)
    if _differ(driver("paid", state, step), driver("paid", other, moved)):
        method = "observe" if step.record is None else "record"
        cause = "lets the last episode decide the bonus for the first step of the next"
        fix = "Where `step.first` is set, start that environment's memory again from `step.obs`."
        raise fault(driver.bonus, method, cause, fix)


@functools.cache
def _keys() -> list[Any]:
    return list(jax.random.split(seed_key(0), 2 * TICKS + 2))


def _at(steps: Transition, index: Any) -> Transition:
    return jax.tree.map(lambda x: x[index], steps)


def _holds_nan(state: Any) -> bool:
    floats = (x for x in jax.tree.leaves(state) if x.dtype == np.float32)
    return any(np.isnan(np.asarray(x)).any() for x in floats)


def _differ(one: Any, other: Any) -> bool:
    return not np.allclose(one, other, rtol=1e-3, atol=1e-4 * float(np.abs(one).max()))
