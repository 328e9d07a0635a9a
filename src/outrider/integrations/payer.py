"""Bonuses and shapers for an agent that Outrider does not run."""

import functools
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.envs.registration import EnvSpec

from outrider.core.bonus import AbstractBonus
from outrider.core.errors import InputError, TrainingError
from outrider.core.sending import pickled
from outrider.core.values import Natural, PositiveInt, checked
from outrider.integrations import saved
from outrider.integrations.choice import Bonuses, chosen
from outrider.integrations.packing import shared
from outrider.integrations.program import WEIGHT, Program
from outrider.integrations.reading import Reader
from outrider.runs.arrays import Arrays, named, restored
from outrider.training.compiler import bind

# A wrapper never sees its agent's batches, so it trains a bonus on draws from the latest steps.
RECENT = 2048
BATCH = 64
INTERVAL = 32
"""Steps between updates, summed over the environments."""


class Place(NamedTuple):
    """Where each environment is."""

    obs: np.ndarray
    first: np.ndarray
    """Whether its next step begins an episode."""
    ended: np.ndarray
    """Whether it awaits a reset."""


class Recent(NamedTuple):
    rows: np.ndarray
    written: np.ndarray


class Payer:
    """Follows a batch of environments, and pays their steps in one compiled call.

    Tell it of every reset with `begin`, and of every step with `step`. With `replayed`, keep the
    `rows` of each step and pass samples of them to `replay`. With `in_turn`, an environment whose
    episode has ended sits out until it begins another.
    """

    def __init__(
        self,
        observation_space: gymnasium.Space,
        action_space: gymnasium.Space,
        bonus: Bonuses = "count",
        *,
        settings: dict[str, Any] | None = None,
        steps: int | None = None,
        gamma: float | None = None,
        seed: int = 0,
        task: str | EnvSpec | None = None,
        environments: int = 1,
        replayed: bool = False,
        in_turn: bool = False,
    ) -> None:
        if not isinstance(settings, dict | None):
            raise InputError(f"settings is a dictionary like {{'count.scale': 2}}: {settings!r}")
        steps = checked("steps", steps, PositiveInt | None)
        self.environments = count = checked("environments", environments, PositiveInt)
        self.reader = reader = Reader(observation_space, action_space, task)
        rewarder = chosen(bonus, settings or {}, reader.preset, gamma, replayed, steps is not None)
        self.task_weight = float(rewarder.task_share(jnp.ones(())))
        self._seed, self._replayed = checked("seed", seed, Natural), replayed
        self._program = Program(rewarder, reader.spaces, count, steps, in_turn)
        self._prepare()
        self._state = self._once(Program.init)(self._seed)
        width = reader.spaces.width
        self.rows = np.zeros((count, self.columns.record.stop), np.float32)
        """The latest step of each environment, with the bonuses' records."""
        self.place = Place(np.full((count, width), np.nan, np.float32), *np.ones((2, count), bool))
        trains = any(type(x).learn is not AbstractBonus.learn for x in rewarder.bonuses)
        kept = max(RECENT, count) if trains and not replayed else 0
        self._recent = Recent(np.repeat(self.rows[:1], kept, 0), np.zeros((), np.int64))

    def begin(self, obs: np.ndarray, which: Any = slice(None)) -> None:
        """Start new episodes in `which` environments, at their rows of `obs`."""
        self.place.obs[which] = obs[which]
        self.place.first[which], self.place.ended[which] = True, False

    def step(
        self, action: np.ndarray, reward: Any, next_obs: np.ndarray, terminated: Any, truncated: Any
    ) -> np.ndarray:
        """Take in each environment's step, as `reader` gives it, and return its bonus."""
        place, given, fields = self.place, self._given, self._fields
        if self._program.in_turn:
            given[:, WEIGHT] = ~place.ended
        fields.obs[:], fields.first[:], fields.next_obs[:] = place.obs, place.first, next_obs
        fields.action[:], fields.reward[:] = action, reward
        fields.terminated[:], fields.truncated[:] = terminated, truncated
        if not _is_finite(given):
            raise InputError(
                "The environment gave a reward or an observation that is not finite."
                if _is_finite(place.obs)
                else "Reset the environment, with a finite observation, before stepping it."
            )
        self._state, paid = self._observe(self._state, self._argument)
        paid = np.asarray(paid)  # waits for the call, so the next step may overwrite its argument
        place.obs[:] = next_obs
        place.first[:] = place.ended[:] = np.logical_or(terminated, truncated)
        if self._replayed or len(self._recent.rows):
            self.rows = np.concatenate([given, paid[:, 1:]], 1)
        if len(self._recent.rows):
            self._train(self.rows[given[:, WEIGHT] > 0])
        return _finite(paid[:, 0])

    def replay(self, rows: np.ndarray) -> np.ndarray:
        """The bonus of stored [rows, columns] steps as it stands now. It then trains on them."""
        self._state, bonus = self._replay(self._state, rows)
        return _finite(np.asarray(bonus))

    def save(self, path: str | Path) -> None:
        saved.write(Path(path), self._arrays(), self._label())

    def load(self, path: str | Path) -> None:
        """Go on from a saved state. An episode goes on too, if its environment is where it was."""
        arrays, here = saved.read(Path(path), self._label()), self.place
        self._restore(arrays)
        if _is_finite(here.obs):
            moved = (here.obs != self.place.obs).any(-1)
            self.place = here._replace(first=here.first | self.place.first | moved)

    def __getstate__(self) -> bytes:
        # Stable-Baselines3 pickles a buffer, and plain pickle cannot hold a user's own parts.
        remade = "_observe", "_learn", "_replay", "_state", "_program", "_argument", "_fields"
        plain = {name: x for name, x in vars(self).items() if name not in remade}
        p = self._program
        program = p.rewarder, p.spaces, p.environments, p.budget, p.in_turn
        return pickled((plain, program, self._arrays()))

    def __setstate__(self, state: bytes) -> None:
        plain, program, arrays = pickle.loads(state)
        vars(self).update(plain, _program=Program(*program))
        self._prepare()
        self._restore(arrays)

    def _train(self, rows: np.ndarray) -> None:
        ring, written = self._recent
        before = int(written)
        written += len(rows)
        after = int(written)
        ring[np.arange(before, after) % len(ring)] = rows
        for update in range(before // INTERVAL, after // INTERVAL):
            random = np.random.default_rng([self._seed, update])
            drawn = random.integers(min(after, len(ring)), size=(BATCH, 1))
            self._state = self._learn(self._state, ring[drawn])

    def _prepare(self) -> None:
        """Make what a pickle leaves out."""
        self.columns = self._program.columns
        self._given, self._argument = shared((self.environments, self.columns.record.start))
        self._given[:, WEIGHT] = 1
        self._fields: Any = self.columns._make(self._given[:, at] for at in self.columns)
        self._observe, self._learn, self._replay = (
            bind(call, self._program, donate=True)
            for call in (Program.observe, Program.learn, Program.replay)
        )

    def _once(self, call: Callable) -> functools.partial:
        return bind(call, self._program, hot=False)

    def _label(self) -> dict[str, Any]:
        return saved.label(self._program, self.reader.name, self._replayed)

    def _arrays(self) -> Arrays:
        # Copied, since the next step may overwrite the memory that they view.
        state = jax.tree.map(np.array, self._once(Program.unpack)(self._state))
        return named("state", state) | named("place", self.place) | named("recent", self._recent)

    def _restore(self, arrays: Arrays) -> None:
        state = restored("state", arrays, self._program.shapes)
        host = restored("place", arrays, self.place), restored("recent", arrays, self._recent)
        self.place, self._recent = jax.tree.map(np.array, host)
        self._state, self._seed = self._once(Program.pack)(state), int(state.seed)


class HasPayer:
    """What the wrappers and the replay buffer share."""

    payer: Payer

    def save_bonus(self, path: str | Path) -> None:
        """Write the bonuses' whole state to a safetensors file."""
        self.payer.save(path)

    def load_bonus(self, path: str | Path) -> None:
        """Go on from what `save_bonus` wrote for the same bonuses and task."""
        self.payer.load(path)


def _is_finite(array: np.ndarray) -> bool:
    # `all` goes through Python, which shows in a call made twice a step.
    return np.count_nonzero(np.isfinite(array)) == array.size


def _finite(bonus: np.ndarray) -> np.ndarray:
    if not _is_finite(bonus):
        raise TrainingError("The bonus is no longer finite. Check its formula and its settings.")
    return bonus
