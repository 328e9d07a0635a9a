"""One method's results on one task."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jax
import pandas as pd

from outrider.agents import Agent, Decoupling
from outrider.agents.methods import PARTS
from outrider.core.agent import AbstractAgent
from outrider.core.errors import InputError
from outrider.core.random import seed_key
from outrider.core.shaper import AbstractShaper
from outrider.core.values import storable
from outrider.runs.arrays import Arrays, restored
from outrider.runs.best import best_evaluation, best_name
from outrider.runs.policy import Policy
from outrider.runs.record import RunRecord

_COLUMNS = {
    "episodes": ["seed", "episode", "step", "return", "length", "terminated", "seconds"],
    "evaluations": ["seed", "episode", "step", "mode", "return", "success"],
}


@dataclass(eq=False, repr=False)
class Run:
    """Tables and trained policies. `outrider.train` and `outrider.load` return one."""

    record: RunRecord
    path: Path | None = None
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    weights: Arrays = field(default_factory=dict)
    agent: AbstractAgent | None = None
    """As the caller gave it. Without it, the agent is rebuilt from the stored names."""

    def __repr__(self) -> str:
        protocol = self.record.protocol
        size = f"{len(self.seeds)} seeds of {protocol.budget:,} {protocol.unit}"
        return f"<Run of {self.method} on {self.env}: {size}>"

    @property
    def env(self) -> str:
        return self.record.task.name

    @property
    def method(self) -> str:
        return self.record.method

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting, as resolved."""
        return self.record.settings

    @property
    def seeds(self) -> list[int]:
        """The seeds that have results."""
        return sorted(seed for block in self.record.blocks if block.budget for seed in block.seeds)

    @property
    def episodes(self) -> pd.DataFrame:
        """One row for each finished training episode."""
        return self.table("episodes")

    @property
    def evaluations(self) -> pd.DataFrame:
        """One row for each seed and evaluation, with the mean over its episodes."""
        return self.table("evaluations")

    @property
    def failures(self) -> list[str]:
        """What went wrong in each job that failed."""
        return [block.error for block in self.record.blocks if block.error]

    def table(self, name: str) -> pd.DataFrame:
        """A table by name; empty if the run has none."""
        if name in self.tables:
            return self.tables[name]
        return pd.DataFrame(columns=pd.Index(_COLUMNS.get(name, ["seed"])))

    def policy(self, seed: int | None = None, best: bool = False) -> Policy:
        """The first or the given seed's greedy policy, at the end or at its `best` evaluation."""
        agent = self.acting_agent()
        seed = min(self.seeds, default=0) if seed is None else seed
        (weights,) = self.seed_weights(agent, [seed], best)
        return Policy(agent.exploiter, weights, self.record.task.codec, seed)

    def seed_weights(self, agent: AbstractAgent, seeds: list[int], best: bool = False) -> list[Any]:
        for seed in set(seeds) - set(self.seeds):
            raise InputError(f"This run has no results for seed {seed}; it has {self.seeds}.")
        spaces = self.record.task.spaces
        like = jax.eval_shape(lambda: agent.weights(agent.init(spaces, seed_key(0))))
        names = map(self._best_name if best else str, seeds)
        return [restored(name, self.weights, like) for name in names]

    def _best_name(self, seed: int) -> str:
        rows = self.evaluations.query("seed == @seed and mode == 'greedy'")
        if rows.empty:
            raise InputError("This run made no evaluations, so it has no best policy.")
        row = best_evaluation(rows, self.record.task.spaces)
        if row == len(rows) - 1:
            return str(seed)
        if not any(name.startswith(f"{best_name(seed)}/") for name in self.weights):
            raise InputError(
                f"Seed {seed} was best at step {rows['step'].iloc[row]:,}, under an Outrider that "
                "kept only the last policy."
            )
        return best_name(seed)

    def acting_agent(self) -> AbstractAgent:
        """An agent with this run's learner. Bonuses and explorers play no part in acting."""
        record = self.record
        # A shaper's settings can name functions, so none is ever set from the run's files.
        if self.agent is not None:
            own, parts = storable(self.agent.settings()), self.agent.parts
            changed = {
                path: x
                for path, x in record.settings.items()
                if own.get(path) != x
                and not isinstance(parts.get(path.split(".")[0]), AbstractShaper)
            }
            return self.agent.configured(changed)
        unneeded = *record.bonuses, *(k for k, x in PARTS.items() if issubclass(x, AbstractShaper))
        names = [name for name in record.parts if name not in unneeded]
        settings = record.settings
        if Decoupling.name in names:
            names = names[1:2]
            settings = {path.replace("exploiter.", "learner."): x for path, x in settings.items()}
        for name in names:
            if name in record.custom or name not in PARTS:
                raise InputError(
                    f"This run's policy needs the part {name!r}, which is not Outrider's. "
                    "Pass the agent back in: outrider.load(path, method=agent)."
                )
        return Agent(*(PARTS[name]() for name in names)).configured(settings)
