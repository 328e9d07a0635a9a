"""What `run.json` holds."""

from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import asdict, fields

from outrider.core.errors import InputError, unknown
from outrider.core.values import Finite, Natural, PositiveInt, checked
from outrider.envs.record import TaskRecord

FORMAT = 1
DEFAULT_STEPS = 50_000

Count = Annotated[int, Meta(ge=1, le=1_000_000)]

# A folder that lacks one of these was trained as if it had this value.
IMPLIED = {
    "sampled": False,
    "maps": False,
    "reach_episodes": 0,
    "learner.tau": None,
    "learner.frozen_targets": False,
    "learner.activation": "relu",
    "learner.dueling": False,
    "learner.orthogonal": False,
    "learner.adam_epsilon": 1e-8,
    "count.increment": 1.0,
    "count.derl": False,
    "rnd.orthogonal": False,
    "rnd.max_norm": None,
    "rnd.share": 1.0,
    "rnd.step_decay": 0.0,
}


class Protocol(Struct, frozen=True, kw_only=True):
    """How long each seed trains, and what is measured on the way."""

    steps: PositiveInt | None = None
    episodes: PositiveInt | None = None
    evaluations: Annotated[int, Meta(ge=0, le=100_000)] = 10
    evaluation_episodes: Count = 10
    test_episodes: Count = 100
    """Episodes in the last evaluation."""
    sampled: bool = False
    """Whether each evaluation is made again with actions drawn from the policy."""
    evaluation_steps: PositiveInt | None = None
    """Where an evaluation episode is cut off."""
    trace: Natural = 0
    """How many of the last steps to keep."""
    snapshots: tuple[Natural, ...] = ()
    """Episodes after which to keep the value map and that episode's path."""
    maps: bool = False
    """Whether each evaluation also keeps a planner's graph and where it was heading."""
    reach_episodes: Annotated[int, Meta(ge=0, le=1_000_000)] = 0
    """Episodes at the end with goals all over a maze, for a map of where the policy can go."""
    stop_return: Finite | None = None
    stop_bonus: Finite | None = None
    stop_patience: PositiveInt | None = None
    threshold: Finite | None = None
    """The return that counts as solved, in place of the task's own."""

    @classmethod
    def of(cls, **options: Any) -> "Protocol":
        """Check what the user gave. None stands for the default."""
        kinds = {field.name: field.type for field in fields(cls)}
        for name in options.keys() - kinds.keys():
            raise unknown("option", name, kinds)
        given = {k: checked(k, v, kinds[k]) for k, v in options.items() if v is not None}
        if "steps" in given and "episodes" in given:
            raise InputError("Give a budget in steps or in episodes, not both.")
        if "episodes" not in given:
            given.setdefault("steps", DEFAULT_STEPS)
        return cls(**given)

    @property
    def budget(self) -> int:
        return self.steps or self.episodes or 0

    @property
    def unit(self) -> str:
        return "steps" if self.steps else "episodes"


class Block(Struct, frozen=True, kw_only=True):
    """Seeds that train together as one job. Rounding depends on how many they are."""

    seeds: tuple[int, ...]
    budget: int = 0
    """The budget for which the tables hold this block's results; zero if they hold none."""
    earlier_budgets: tuple[int, ...] = ()
    """Budgets under which it trained before. Its schedules followed each of those in turn."""
    training_seconds: float = 0.0
    compile_seconds: float = 0.0
    versions: dict[str, str] = {}
    error: str | None = None

    @property
    def label(self) -> str:
        first, last, count = self.seeds[0], self.seeds[-1], len(self.seeds)
        if count > 5 and self.seeds == tuple(range(first, first + count)):
            return f"seeds {first} to {last}"
        if count > 12:
            return f"{count:,} seeds from {first} to {last}"
        return f"seed{'s' * (count > 1)} {', '.join(map(str, self.seeds))}"


class RunRecord(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    method: str
    parts: tuple[str, ...]
    """The learner's name, then its additions'."""
    custom: dict[str, str]
    """The fingerprints of parts that the user wrote."""
    bonuses: tuple[str, ...]
    settings: dict[str, Any]
    protocol: Protocol
    task: TaskRecord
    cells: int | None
    """The size of the coverage grid, or None if the observations have no bounds."""
    blocks: tuple[Block, ...] = ()
    tables: tuple[Annotated[str, Meta(pattern="^[a-z]+$")], ...] = ()

    @property
    def seeds(self) -> list[int]:
        return sorted(seed for block in self.blocks for seed in block.seeds)

    @property
    def unfinished(self) -> list[Block]:
        return [block for block in self.blocks if block.budget < self.protocol.budget]

    def identity(self) -> dict[str, object]:
        """What must agree for two requests to be one run. Seeds and budget may be added to."""
        unit = self.protocol.unit
        terms = {
            "environment": self.task.name,
            "env_kwargs": self.task.kwargs,
            "method": "+".join(self.parts),
            **self.settings,
            "budget's unit": unit,
            **{
                name: value
                for name, value in asdict(self.protocol).items()
                if name not in (unit, "threshold")
            },
            "compiled": self.task.compiled,
            "time limit": self.task.time_limit,
            "fingerprint of the environment's code": self.task.fingerprint,
            "fingerprint of custom parts": self.custom,
            "layout of spaces": self.task.spaces,
        }
        return {name: x for name, x in terms.items() if (name, x) not in IMPLIED.items()}
