"""The command to run next."""

import ast
import itertools
import json
import re
import shlex
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from outrider.envs.record import TaskRecord
from outrider.envs.task import Env

SEEDS = 4
STEPS, LONG = 50_000, 200_000
LONGER = 4


def next_step(
    env: Env, kwargs: dict[str, Any], record: TaskRecord, verdicts: set[str], limit: int | None
) -> tuple[str, str]:
    """A sentence, and the command that it leads to. `limit` is the time limit that was seen."""
    method, why = _method(record, verdicts)
    if "short" in verdicts and limit:
        if record.id and limit == _registered_limit(record.id, kwargs):
            kwargs = kwargs | {"max_episode_steps": LONGER * limit}
            why += f", with {LONGER} times the time limit"
        else:
            why = f"raise the time limit in the environment, and {why}"
    steps = LONG if "never" in verdicts and "found" not in verdicts else STEPS
    options = {"method": method, "steps": steps, "seeds": SEEDS, "out": _new_folder(record.name)}
    if record.id and _known_to_the_command(record.id) and all(map(_literal, kwargs.values())):
        words = [word for name, x in options.items() for word in (f"--{name}", str(x))]
        words += [x for item in kwargs.items() for x in ("--env-kwarg", _assignment(*item))]
        return f"Next, {why}:", shlex.join(["outrider", "train", record.id, *words])
    return f"Next, {why}:", _call(env, kwargs, options)


def _method(record: TaskRecord, verdicts: set[str]) -> tuple[str, str]:
    if not verdicts & {"never", "rare"}:
        if record.spaces.controls:
            return "td3", "train td3, since exploration is not the obstacle and actions are a Box"
        return "scout", "train the default method, since exploration is not the obstacle"
    if record.spaces.goal:
        return "beag", "train beag, which plans waypoints to the goal in the observation"
    return "scout", "train scout, which explores by planning"


def _registered_limit(env_id: str, kwargs: dict[str, Any]) -> int | None:
    return kwargs.get("max_episode_steps") or _spec(env_id).max_episode_steps


def _known_to_the_command(env_id: str) -> bool:
    """An id that the caller's script registered does not exist in another process."""
    entry = _spec(env_id).entry_point
    return ":" in env_id or str(entry).startswith(("gymnasium.", "outrider."))


def _spec(env_id: str) -> EnvSpec:
    return gymnasium.registry[env_id.rpartition(":")[2]]


def _new_folder(name: str) -> str:
    """A folder that holds another run would be refused."""
    stem = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-") or "run"
    names = (f"runs/{stem}" + (f"-{n}" if n > 1 else "") for n in itertools.count(1))
    return next(name for name in names if not Path(name).exists())


def _literal(value: Any) -> bool:
    try:
        return bool(ast.literal_eval(repr(value)) == value)
    except (ValueError, SyntaxError):
        return False


def _assignment(name: str, value: Any) -> str:
    # Quotes keep a word such as "8" or "none" a word, and double ones read better in a shell's.
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)
    return f"{name}={text}"


def _call(env: Env, kwargs: dict[str, Any], options: dict[str, Any]) -> str:
    """What has no name or cannot be written out goes by the name of `diagnose`'s argument."""
    name = getattr(env, "__qualname__", "").rpartition("<locals>.")[2]
    named = repr(env) if isinstance(env, str) else name if name.isidentifier() else "env"
    arguments = [named, *(f"{key}={value!r}" for key, value in options.items())]
    if kwargs:
        written = {key: value for key, value in kwargs.items() if _literal(value)}
        rest = "" if len(written) == len(kwargs) else "env_kwargs | "
        arguments.append(f"env_kwargs={rest}{written!r}".removesuffix(" | {}"))
    return f"outrider.train({', '.join(arguments)})"
