"""From the bonuses that a user names to a `Rewarder`."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

from outrider.agents.methods import PARTS, build, check_paths
from outrider.agents.own_parts import made, own_part
from outrider.agents.rewarder import Rewarder
from outrider.agents.single import Agent
from outrider.bonuses import Product
from outrider.core.bonus import AbstractBonus
from outrider.core.errors import InputError, unknown
from outrider.core.part import Part
from outrider.core.shaper import AbstractShaper
from outrider.core.values import Fraction, checked
from outrider.learners import DQN, PPO

Bonuses = str | Part | Sequence[str | Part]
"""Such as "count", "e3b+rnd+product", "file.py:Class", `RND(scale=0.5)` or a list of those."""

NAMES = [name for name, part in PARTS.items() if issubclass(part, AbstractBonus | Product)]
_DEFAULTS = ("default", "default_factory")


def chosen(
    bonuses: Bonuses,
    settings: dict[str, Any],
    task: str | None,
    gamma: float | None,
    replayed: bool,
    budgeted: bool,
) -> Rewarder:
    """The bonuses with the presets that our own learners would give them on `task`."""
    parts = [_mended(part) for part in _parts(bonuses)]
    # The learner never runs. It stands for the user's, whose kind decides some presets.
    agent = build(Agent(DQN() if replayed else PPO(), *parts), task)
    for path in settings:
        if str(path).partition(".")[0] in ("learner", "epsilon"):
            raise InputError(f"{path} is no bonus's setting. Give it to your own agent.")
    check_paths(settings, [agent])
    rewarder = Rewarder.of(list(agent.configured(settings).parts.values()), replayed)
    fading = {part.name for part in parts if "fade" in part.given}
    for bonus in rewarder.bonuses:
        name = bonus.name
        if not budgeted and bonus.fade and (name in fading or f"{name}.fade" in settings):
            raise InputError(f"{name}.fade is a share of the budget, so give steps= too.")
        if gamma is None and isinstance(bonus, AbstractShaper):
            raise InputError(
                f"{name} is a shaper, which keeps the best policy only with your agent's "
                "discount. Give it as gamma=."
            )
    return rewarder if gamma is None else rewarder.discounting(checked("gamma", gamma, Fraction))


def _parts(bonuses: Bonuses) -> list[Part]:
    if isinstance(bonuses, str):
        parts = [made(_named(word.strip())) for word in bonuses.split("+")]
    elif isinstance(bonuses, list | tuple) and bonuses:
        parts = [part for member in bonuses for part in _parts(member)]
    else:
        parts = [bonuses]
    fitting: list[Part] = [part for part in parts if isinstance(part, AbstractBonus | Product)]
    if len(fitting) < len(parts):
        raise InputError(f"A bonus is a name such as 'count' or a part such as RND(): {bonuses!r}")
    return fitting


def _mended(part: Part) -> Part:
    """Stable-Baselines3 saves and sends a script's class by plain cloudpickle, after which
    Equinox knows none of its fields (see `core.sending`). It reads a subclass's afresh."""
    try:
        dataclasses.replace(part)
    except dataclasses.FrozenInstanceError:
        for field, slot in itertools.product(dataclasses.fields(part), _DEFAULTS):
            if isinstance(getattr(field, slot), type(dataclasses.MISSING)):
                setattr(field, slot, dataclasses.MISSING)  # the pickle made a copy of it
        kind: Any = type(part)
        whole: Any = type(kind)(kind.__name__, (kind,), {"name": part.name})
        mended = object.__new__(whole)
        vars(mended).update(vars(part))
        return mended
    return part


def _named(word: str) -> type[Part]:
    if ":" in word:
        return own_part(word)
    if word in PARTS and word not in NAMES:
        raise InputError(f"{word} is not a bonus or a shaper, so it cannot join another's agent.")
    if word not in NAMES:
        raise unknown("bonus", word, NAMES)
    return PARTS[word]
