"""From what the user names to a task that can be stepped."""

import contextlib
import functools
import logging
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import gymnasium
from gymnasium.wrappers import TimeLimit
from msgspec.structs import replace

from outrider.core.errors import InputError
from outrider.core.fingerprint import fingerprint
from outrider.core.spaces import Spaces
from outrider.core.values import storable
from outrider.envs.base import AbstractEnvironments
from outrider.envs.bridge import Bridge
from outrider.envs.codec import Codec
from outrider.envs.compiled import AbstractDynamics, Compiled
from outrider.envs.goal_probe import probe_goal
from outrider.envs.jax_env import JaxEnv, own_dynamics
from outrider.envs.known import KNOWN, THRESHOLDS, Known
from outrider.envs.layout import describe, forms, is_text, label, leaves
from outrider.envs.making import find_spec, first_instance, make_from_spec
from outrider.envs.record import TaskRecord

Env = str | Callable[..., gymnasium.Env]

log = logging.getLogger("outrider")


class Task(NamedTuple):
    record: TaskRecord
    make: Callable[..., gymnasium.Env]
    dynamics: AbstractDynamics | None
    preset: str | None
    """The id whose tuned settings apply."""
    test_goals: str | None = None
    """The `goals` to evaluate on, for a task that takes that argument."""
    parallel: int = 0
    """How many processes step a batch of Gymnasium's environments; 0 is this one."""

    def with_goals(self, goals: str | None) -> "Task":
        if goals is None:
            return self
        make = functools.partial(self.make, goals=goals)
        if self.dynamics is None:
            return self._replace(make=make)
        with contextlib.closing(make()) as instance:
            return self._replace(make=make, dynamics=instance.get_wrapper_attr("twin"))

    def named(self, name: str) -> "Task":
        return self._replace(record=replace(self.record, name=name))

    def environments(self) -> AbstractEnvironments:
        record = self.record
        if self.dynamics is None:
            return Bridge(self.make, record, self.parallel)
        return Compiled(self.dynamics, record.time_limit, record.success)


def open_task(env: Env, kwargs: dict[str, Any] | None = None, compiled: bool = True) -> Task:
    """Make the environment once, to see what it is. Only a goal task is reset or stepped."""
    kwargs = dict(kwargs or {})
    env_id = None
    if isinstance(env, str):
        spec = find_spec(env)
        env_id = env if ":" in env else spec.id
        # The spec travels to workers whole, so an id registered in a script works there too.
        make = functools.partial(make_from_spec, spec, kwargs)
    elif callable(env):
        make = functools.partial(env, **kwargs)
    else:
        raise InputError(
            "An environment is a Gymnasium id or a function that makes one, such as "
            f"lambda: MyEnv(), since every seed needs its own. This is a {type(env).__name__}."
        )
    with contextlib.closing(first_instance(make, env_id or "The environment")) as instance:
        return _inspect(instance, make, env, env_id, kwargs, compiled)


def _inspect(
    instance: gymnasium.Env,
    make: Callable[[], gymnasium.Env],
    env: Env,
    env_id: str | None,
    kwargs: dict[str, Any],
    compiled: bool,
) -> Task:
    inner, spec = instance.unwrapped, instance.spec
    known = KNOWN.get(f"{type(inner).__module__}.{type(inner).__name__}", Known("rewarded"))
    # A wrapper may change what observations and rewards mean.
    preset = spec.id if spec and not spec.additional_wrappers else None
    spaces, codec = _laid_out(instance)
    if preset or _sees_own_scenery(instance):
        spaces = replace(spaces, **known.layout(inner))
    threshold, optimum = _standards(instance, known) if preset else (None, None)
    dynamics = None
    if compiled and isinstance(inner, JaxEnv):
        dynamics = own_dynamics(instance, spaces, codec)
    elif compiled and env_id and preset:
        dynamics = known.twin(inner)
    record = TaskRecord(
        name=spec.id if spec else type(inner).__name__,
        id=env_id,
        kwargs=storable(kwargs),
        kwargs_stored=repr(storable(kwargs)) == repr(kwargs),
        fingerprint=fingerprint(
            None if env_id else env, kwargs, spec and spec.kwargs, *_layers(instance)
        ),
        compiled=dynamics is not None,
        spaces=spaces,
        codec=codec,
        success=known.success,
        time_limit=_time_limit(instance, known),
        threshold=threshold,
        optimum=optimum,
        forms=forms(instance.observation_space, codec),
    )
    test_goals = _test_goals(inner, env_id) if known.sets_goals else None
    return Task(record, make, dynamics, preset, test_goals)


def _laid_out(env: gymnasium.Env) -> tuple[Spaces, Codec]:
    spaces, codec = describe(env.observation_space, env.action_space)
    for path, space in leaves(env.observation_space):
        if is_text(space):
            log.warning("%s is text, and is left out of the observation.", label(path))
    if spaces.controls and (goal := probe_goal(env, codec)):
        axes = goal.achieved_at, goal.achieved_at + (goal.size > 1)
        spaces = replace(spaces, goal=goal, map_axes=axes)
    return spaces, codec


def _standards(env: gymnasium.Env, known: Known) -> tuple[float | None, float | None]:
    """The return that counts as solved, and the best one possible."""
    spec = env.spec
    assert spec is not None
    # A threshold holds for its own time limit: CartPole cut to 200 steps never earns 475.
    if spec.max_episode_steps != gymnasium.registry.get(spec.id, spec).max_episode_steps:
        return None, None
    threshold = THRESHOLDS.get(spec.id, spec.reward_threshold)
    return None if threshold is None else float(threshold), known.optimum(env.unwrapped)


def _time_limit(env: gymnasium.Env, known: Known) -> int | None:
    limits = [env.spec and env.spec.max_episode_steps]
    if known.sets_goals or isinstance(env.unwrapped, JaxEnv):
        limits.append(env.get_wrapper_attr("time_limit"))
    if isinstance(env.unwrapped, JaxEnv):
        limits += [vars(x)["_max_episode_steps"] for x in _wrappers(env, TimeLimit)]
    return min(filter(None, limits), default=None)


def _test_goals(env: Any, env_id: str | None) -> str | None:
    """Only an id can be made again with other goals."""
    if not env_id and env.goals != env.test_goals:
        log.warning(
            "A function's environment is evaluated on its goals, not test_goals. Give an id."
        )
    return env.test_goals if env_id else None


def _sees_own_scenery(env: gymnasium.Env) -> bool:
    """Whether it is one of Outrider's drawn tasks, with its observations left as they are."""
    if isinstance(env, gymnasium.Wrapper):
        changed = isinstance(env, gymnasium.ObservationWrapper)
        same = not changed and env.observation_space == env.env.observation_space
        return same and _sees_own_scenery(env.env)
    return type(env).__module__.startswith("outrider.") and hasattr(env, "scenery")


def _wrappers(env: gymnasium.Env, kind: type) -> Iterator[gymnasium.Wrapper]:
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, kind):
            yield env
        env = env.env


def _layers(env: gymnasium.Env) -> Iterator[type]:
    """The classes of the environment and its wrappers that do not come with Gymnasium."""
    if not type(env).__module__.startswith("gymnasium."):
        yield type(env)
    if isinstance(env, gymnasium.Wrapper):
        yield from _layers(env.env)
