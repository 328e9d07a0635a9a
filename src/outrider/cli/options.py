"""The options that `train` and `compare` share."""

import ast
import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import UseAppendAction, arg

from outrider.api import CHECKPOINT_SECONDS
from outrider.core.errors import InputError
from outrider.core.values import Natural, checked
from outrider.studies.seeds import seed_numbers

Assignments = Annotated[tuple[list[str], ...], UseAppendAction, arg(metavar="NAME=VALUE ...")]

_WORDS = {"true": True, "false": False, "none": None, "null": None}


@dataclass(frozen=True)
class Options:
    steps: int | None = None
    """Environment steps for each seed; 50,000 if no budget is given."""
    episodes: int | None = None
    """A budget in episodes instead."""
    seeds: int = 1
    """How many seeds to train."""
    first_seed: int = 0
    """The number of the first."""
    out: Path | None = None
    """The folder for the results. Give it again to resume, or to add seeds or steps."""
    set: Assignments = ()
    """Settings, such as learner.batch_size=128. `outrider list METHOD` shows them all."""
    env_kwarg: Assignments = ()
    """Arguments for the environment."""
    evaluations: int = 10
    """How many greedy evaluations to spread over the run; 0 turns them off."""
    measure: Assignments = ()
    """Other measurement options, such as test_episodes=20."""
    compiled: bool = True
    """Use the environment's compiled twin if it has one."""
    workers: int | None = None
    """Worker processes; one for each core by default, and 0 to train in this process."""
    block_size: int | None = None
    """Seeds that train together in one job. Fix it for the same numbers on any core count."""
    parallel: int = 0
    """Processes that step each job's environments, for a slow simulator."""
    tensorboard: bool = False
    """Also write TensorBoard logs into the folder."""
    checkpoint_seconds: float = CHECKPOINT_SECONDS
    """Time between checkpoints."""
    progress: bool = True
    """Show progress."""

    def arguments(self) -> dict[str, Any]:
        """The same, as keywords of `outrider.train`."""
        keywords = dict(vars(self))
        first = checked("first_seed", keywords.pop("first_seed"), Natural)
        keywords["seeds"] = [first + seed for seed in seed_numbers(self.seeds)]
        keywords["settings"] = parsed(keywords.pop("set"))
        keywords["env_kwargs"] = parsed(keywords.pop("env_kwarg"))
        measurements = parsed(keywords.pop("measure"))
        for name in measurements.keys() & {*keywords, "env", "envs", "method", "methods"}:
            raise InputError(f"{name} has an option of its own; it does not go in --measure.")
        return measurements | keywords


def parsed(assignments: tuple[list[str], ...]) -> dict[str, Any]:
    values = {}
    for assignment in itertools.chain(*assignments):
        name, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"Expected NAME=VALUE, not {assignment!r}.")
        try:
            values[name] = ast.literal_eval(text)
        except (ValueError, SyntaxError, TypeError):
            values[name] = _WORDS.get(text.lower(), text)
    return values
