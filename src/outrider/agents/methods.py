"""Method names, and the agents that they stand for."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

from outrider import bonuses, learners, selectors, shaping
from outrider.agents import derl, goals, okudo, scout
from outrider.agents.decoupled import Decoupled, Decoupling
from outrider.agents.goals.published import published
from outrider.agents.own_parts import made, own_part
from outrider.agents.presets import (
    ANY_TASK,
    BESIDE_E3B,
    IMAGE_REPLAY_ENTRIES,
    IN_PRODUCT,
    ON_A_BOX,
    PRESETS,
    TUNED,
    Settings,
)
from outrider.agents.single import Agent
from outrider.core.agent import AbstractAgent
from outrider.core.errors import InputError, unknown
from outrider.core.learner import AbstractLearner, AbstractModifier
from outrider.envs.task import Task

Method = str | AbstractAgent

PARTS: dict[str, Any] = {
    part.name: part
    for package in (scout, learners, goals, selectors, bonuses, shaping)
    for part in (getattr(package, name) for name in package.__all__)
}
LEARNERS = [
    name
    for name, part in PARTS.items()
    if issubclass(part, AbstractLearner) and not issubclass(part, AbstractModifier)
]
ADDITIONS = [name for name in PARTS if name not in LEARNERS]
PARTS[Decoupling.name] = Decoupling

# Words that add no part, but set the others as a paper's released code has them.
VERSIONS: dict[str, tuple[Callable[[tuple[str, ...], str | None], Settings], str]] = {
    "derl": (derl.bonus_settings, "count, hash-count, icm, rnd and ride"),
    "published": (published, "beag, hiro, higl, dhrl and pig"),
    **{
        year: (functools.partial(okudo.published, year), "sarsa, fourier-ac and the shapers")
        for year in ("2020", "2022")
    },
}


def build(method: Method, task: str | None = None) -> AbstractAgent:
    """The agent for a name, or the one given, with the presets for the task of that id."""
    if isinstance(method, AbstractAgent):
        return _preset(method, None, task, {})
    if not isinstance(method, str):
        raise InputError(f"A method is a name such as 'dqn+count' or an Agent, not {method!r}.")
    head, *additions = (word.strip() for word in method.split("+"))
    parts = PARTS | {word: own_part(word) for word in (head, *additions) if ":" in word}
    if head in ADDITIONS or not issubclass(parts.get(head, AbstractLearner), AbstractLearner):
        raise InputError(f"{head} is an addition and needs a learner first, as in 'dqn+{method}'.")
    if head not in LEARNERS and head not in PRESETS and ":" not in head:
        raise unknown("method", head, [*LEARNERS, *PRESETS])
    for name in additions:
        if name in LEARNERS or name in PRESETS:
            raise InputError(f"A method has one learner, and {method!r} has {head} and {name}.")
        if name not in (*ADDITIONS, *VERSIONS) and ":" not in name:
            raise unknown("addition", name, [*ADDITIONS, *VERSIONS])
    preset = PRESETS.get(head)
    names = [*(preset.parts if preset else [head]), *(x for x in additions if x not in VERSIONS)]
    agent = (Decoupled if Decoupling.name in names else Agent)(*(made(parts[x]) for x in names))
    forms: Settings = {}
    for word in (word for word in additions if word in VERSIONS):
        version, changed = VERSIONS[word]
        if not (own := version(agent.words, task)).keys() & agent.settings().keys():
            raise InputError(f"{word} changes {changed}; add one of them.")
        if forms.keys() & own.keys():
            raise InputError(f"{method!r} names two versions of the same code; keep one.")
        forms |= own
    return _preset(agent, preset and preset.settings, task, forms)


def build_for(method: Method, task: Task) -> AbstractAgent:
    """The agent with the presets for the task's id, and for its kind of spaces."""
    agent, spaces = build(method, task.preset), task.record.spaces
    settings = ON_A_BOX.get(agent.words[0], {}) if spaces.controls else {}
    if spaces.images:
        sizes = {path: x for path, x in agent.settings().items() if path.endswith(".buffer_size")}
        most = IMAGE_REPLAY_ENTRIES // spaces.width
        settings = settings | {path: min(size, most) for path, size in sizes.items()}
    return agent.configured(_left_open(method, settings)) if settings else agent


def _left_open(method: Method, settings: Settings) -> Settings:
    """Those of the settings whose fields an agent's author did not give."""
    parts = method.parts if isinstance(method, AbstractAgent) else {}
    given = {(name, field) for name, part in parts.items() for field in part.given}
    return {path: x for path, x in settings.items() if tuple(path.split(".")[:2]) not in given}


def _preset(
    agent: AbstractAgent, by_task: dict[str, Settings] | None, task: str | None, last: Settings
) -> AbstractAgent:
    """Apply presets to the fields that the agent's author left out."""
    by_task = by_task or TUNED.get(agent.words[0], {})
    settings = okudo.SHAPERS.get(task or ANY_TASK, {}) | by_task.get(ANY_TASK, {})
    settings |= by_task.get(task or ANY_TASK, {})
    if "product" in agent.parts:
        settings |= IN_PRODUCT | (BESIDE_E3B if "e3b" in agent.parts else {})
    return agent.configured(_left_open(agent, settings | last))


def name_of(method: Method) -> str:
    """What tables call a method."""
    if isinstance(method, str):
        words = (word.strip() for word in method.split("+"))
        return "+".join(own_part(word).name if ":" in word else word for word in words)
    return "+".join(method.words)


def check_paths(paths: Iterable[str], agents: Iterable[AbstractAgent]) -> None:
    """Refuse a setting that none of the agents has."""
    valid = {path for agent in agents for path in agent.settings()}
    for path in paths:
        if path not in valid:
            owner = str(path).partition(".")[0]
            absent = owner in ADDITIONS and not any(v.startswith(f"{owner}.") for v in valid)
            if absent:
                raise InputError(f"The setting {path!r} needs {owner}, which no chosen method has.")
            alike = [other for other in valid if other.split(".")[-1] == str(path).split(".")[-1]]
            raise unknown("setting", str(path), alike or valid)
