"""The checker of a bonus."""

import inspect
import re
from typing import Any

from outrider.agents.methods import PARTS
from outrider.agents.own_parts import made, own_part
from outrider.agents.rewarder import Rewarder
from outrider.core.bonus import AbstractBonus
from outrider.core.errors import InputError
from outrider.envs.task import Env, open_task
from outrider.testing.behaviour import check_behaviour
from outrider.testing.experience import random_steps
from outrider.testing.faults import fault
from outrider.testing.shapes import check_shapes

GAMMA = 0.99
_ROLES = ("learner", "explorer", "exploiter")


def check_bonus(
    bonus: AbstractBonus | type[AbstractBonus] | str,
    env: Env = "MountainCar-v0",
    env_kwargs: dict[str, Any] | None = None,
) -> None:
    """Raise an `InputError` that names the method at fault, the cause and the fix, if any.

    `bonus` is an instance, a class or "file.py:Class". It is called as training calls it, on
    random steps in `env`.
    """
    part = _instance(bonus)
    _check_name(part)
    (part,) = Rewarder.of([part], replayed=True).discounting(GAMMA).bonuses
    task = open_task(env, env_kwargs, compiled=False)
    check_shapes(part, task.record.spaces)
    check_behaviour(part, task.record.spaces, random_steps(task))


def _instance(bonus: Any) -> AbstractBonus:
    if isinstance(bonus, str):
        if ":" not in bonus and bonus not in PARTS:
            raise InputError(f"A bonus is named as 'file.py:Class', not as {bonus!r}.")
        bonus = PARTS.get(bonus) or own_part(bonus)
    kind = bonus if isinstance(bonus, type) else type(bonus)
    if not issubclass(kind, AbstractBonus):
        raise InputError(f"{kind.__name__} is not a bonus. Derive it from outrider.AbstractBonus.")
    for method in sorted(kind.__abstractmethods__):
        arguments = ", ".join(inspect.signature(getattr(kind, method)).parameters)
        raise InputError(f"{kind.__name__}.{method} is missing. Add `def {method}({arguments})`.")
    instance: Any = made(kind) if bonus is kind else bonus
    return instance


def _check_name(bonus: AbstractBonus) -> None:
    fix = 'Rename the class, or give it another with `name: ClassVar[str] = "mine"`.'
    if bonus.name in _ROLES or PARTS.get(bonus.name, type(bonus)) is not type(bonus):
        cause = f"is {bonus.name!r}, as a part of Outrider's is, whose settings it would be given"
        raise fault(bonus, "name", cause, fix)
    if not re.fullmatch(r"[^.+:\s]+", bonus.name):
        cause = f"is {bonus.name!r}, which cannot be one word of a method or of a setting's path"
        raise fault(bonus, "name", cause, fix)
