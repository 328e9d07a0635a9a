"""From what the user names to a task that can be stepped."""

import contextlib
import functools
import importlib
import logging
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import TimeLimit
from msgspec.structs import replace

from outrider.core.errors import InputError, OutriderError, unknown
from outrider.core.fingerprint import fingerprint
from outrider.core.values import storable
from outrider.envs.base import AbstractEnvironments
from outrider.envs.bridge import Bridge
from outrider.envs.compiled import AbstractDynamics, Compiled
from outrider.envs.goal_probe import probe_goal
from outrider.envs.jax_env import JaxEnv, own_dynamics
from outrider.envs.known import KNOWN, RENAMED, THRESHOLDS, Known
from outrider.envs.layout import describe, forms, is_text, label, leaves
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
        spec = _spec(env)
        env_id = env if ":" in env else spec.id
        # The spec travels to workers whole, so an id registered in a script works there too.
        make = functools.partial(_make, spec, kwargs)
    elif callable(env):
        make = functools.partial(env, **kwargs)
    else:
        raise InputError(
            "An environment is a Gymnasium id or a function that makes one, such as "
            f"lambda: MyEnv(), since every seed needs its own. This is a {type(env).__name__}."
        )
    with contextlib.closing(_instance(make, env_id or "The environment")) as instance:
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
    spaces, codec = describe(instance.observation_space, instance.action_space)
    for path in (path for path, space in leaves(instance.observation_space) if is_text(space)):
        log.warning("%s is text, and is left out of the observation.", label(path))
    if spaces.controls and (goal := probe_goal(instance, codec)):
        axes = goal.achieved_at, goal.achieved_at + (goal.size > 1)
        spaces = replace(spaces, goal=goal, map_axes=axes)
    # A wrapper may change what observations and rewards mean.
    unaltered = spec is not None and not spec.additional_wrappers
    threshold = optimum = None
    if not unaltered and _sees_own_scenery(instance):
        spaces = replace(spaces, **known.layout(inner))
    if spec and unaltered:
        spaces = replace(spaces, **known.layout(inner))
        # A threshold holds for its own time limit: CartPole cut to 200 steps never earns 475.
        if spec.max_episode_steps == gymnasium.registry.get(spec.id, spec).max_episode_steps:
            threshold = THRESHOLDS.get(spec.id, spec.reward_threshold)
            optimum = known.optimum(inner)
    dynamics = known.twin(inner) if compiled and env_id and unaltered else None
    limits = [spec and spec.max_episode_steps]
    if known.sets_goals or isinstance(inner, JaxEnv):
        limits.append(instance.get_wrapper_attr("time_limit"))
    if isinstance(inner, JaxEnv):
        limits += [vars(x)["_max_episode_steps"] for x in _wrappers(instance, TimeLimit)]
        dynamics = own_dynamics(instance, spaces, codec) if compiled else None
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
        time_limit=min(filter(None, limits), default=None),
        threshold=None if threshold is None else float(threshold),
        optimum=optimum,
        forms=forms(instance.observation_space, codec),
    )
    test_goals = getattr(inner, "test_goals", None) if known.sets_goals and env_id else None
    if (
        known.sets_goals
        and not env_id
        and getattr(inner, "goals", 0) != getattr(inner, "test_goals", 0)
    ):
        log.warning(
            "A function's environment is evaluated on its goals, not test_goals. Give an id."
        )
    return Task(record, make, dynamics, spec.id if spec and unaltered else None, test_goals)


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


def _spec(env_id: str) -> EnvSpec:
    module, _, name = env_id.rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise InputError(f"{env_id} needs a module that cannot be imported: {error}") from None
    if name in RENAMED and name not in gymnasium.registry:
        log.warning("%s has left Gymnasium; running its successor, %s.", name, RENAMED[name])
        name = RENAMED[name]
    if name not in gymnasium.registry:
        family = [
            other
            for other, spec in gymnasium.registry.items()
            if spec.name == name.split("-v")[0] and not spec.namespace
        ]
        raise unknown("environment", name, family[-1:] or gymnasium.registry)
    return gymnasium.registry[name]


def _make(spec: EnvSpec, kwargs: dict[str, Any], **others: Any) -> gymnasium.Env:
    return gymnasium.make(spec, **{"disable_env_checker": True} | kwargs | others)


def _instance(make: Callable[[], gymnasium.Env], name: str) -> gymnasium.Env:
    try:
        instance = make()
    except gymnasium.error.DependencyNotInstalled as error:
        advice = (
            "Install it with: pip install 'gymnasium[box2d]'" if "Box2D" in str(error) else error
        )
        raise InputError(f"{name} needs a package that is not installed. {advice}") from None
    except OutriderError:
        raise
    except Exception as error:
        cause = str(error).partition(" was raised from the environment creator")[0]
        raise InputError(f"{name} could not be made: {type(error).__name__}: {cause}") from error
    if isinstance(instance, gymnasium.vector.VectorEnv):
        instance.close()
        raise InputError(
            "The environment function returned a vector environment. Have it make a single one, "
            "and pass parallel=N or --parallel N to step the copies in N processes."
        )
    if not isinstance(instance, gymnasium.Env):
        raise InputError(f"The environment function returned {instance!r}, not a gymnasium.Env.")
    return instance
