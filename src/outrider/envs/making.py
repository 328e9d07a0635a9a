"""Making the environment that an id or a function stands for."""

import importlib
import logging
from collections.abc import Callable
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from outrider.core.errors import InputError, OutriderError, unknown
from outrider.envs.known import RENAMED

log = logging.getLogger("outrider")


def find_spec(env_id: str) -> EnvSpec:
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


def make_from_spec(spec: EnvSpec, kwargs: dict[str, Any], **others: Any) -> gymnasium.Env:
    return gymnasium.make(spec, **{"disable_env_checker": True} | kwargs | others)


def first_instance(make: Callable[[], gymnasium.Env], name: str) -> gymnasium.Env:
    """Make the environment, or say why that cannot be done."""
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
