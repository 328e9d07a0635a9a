"""The study file: its format, and reading it."""

import re
import tomllib
from importlib import resources
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct

from outrider.core.errors import InputError, unknown
from outrider.core.values import Natural, PositiveInt, Processes
from outrider.runs.comparison import Figure
from outrider.runs.record import Protocol
from outrider.studies.seeds import SeedsField

MAX_BYTES = 2**20
SHIPPED = resources.files("outrider.studies") / "papers"

Scale = Literal["quick", "standard", "paper"]
Settings = dict[str, Any]
Names = Annotated[list[str], Meta(min_length=1)]


class Layer(Struct, kw_only=True, forbid_unknown_fields=True):
    """What to run. Whatever a layer leaves out comes from the layer beneath it."""

    envs: Names | None = None
    id: str | None = None
    """The Gymnasium id of an environment that `envs` calls by a name of the study's own."""
    methods: Names | None = None
    seeds: SeedsField | None = None
    steps: PositiveInt | None = None
    episodes: PositiveInt | None = None
    measure: Settings = {}
    """The other fields of `Protocol`."""
    env_kwargs: Settings = {}
    block_size: PositiveInt | None = None
    parallel: Processes | None = None
    settings: Settings = {}
    grid: Settings = {}
    """Lists of values by setting; every combination runs."""
    variants: list[Settings] = []
    """Sets of settings that belong together; each runs with every point of the grid."""
    tune: bool | None = None
    """False keeps the tuning stage's choices out."""
    env: dict[str, "Layer"] = {}
    method: dict[str, "Layer"] = {}
    scale: dict[str, "Layer"] = {}


class ExperimentLayer(Layer, kw_only=True):
    name: str
    description: str = ""
    figures: tuple[Figure, ...] = ()
    only_if: str | bool | None = True
    """As "$name", it leaves the experiment out unless that input has a value."""


class Tuning(Layer, kw_only=True):
    """Each method's candidates are the grid and variants of its own `method` table."""

    first_seed: Natural = 10_000


class StudyFile(Layer, kw_only=True):
    title: str | None = None
    description: str = ""
    inputs: dict[str, str] = {}
    """Defaults of what the caller may give, such as paths. The value "$name" stands for one."""
    tuning: Tuning | None = None
    experiments: list[ExperimentLayer] = []


def shipped_studies() -> dict[str, str]:
    """The titles of the studies in the package, by name."""
    files = sorted(SHIPPED.iterdir(), key=lambda file: file.name)
    return {Path(file.name).stem: tomllib.loads(file.read_text("utf-8"))["title"] for file in files}


def locate(source: str | PathLike[str]) -> Path:
    """The file at that path, or else the shipped study of that name."""
    path = Path(source).expanduser()
    if path.is_file():
        return path
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"There is no study file at {path}.")
    if str(source) not in shipped_studies():
        raise unknown("study", str(source), shipped_studies())
    return Path(str(SHIPPED / f"{source}.toml"))


def read_study(path: Path, inputs: dict[str, Any] | None = None) -> StudyFile:
    """Parse a study. Errors name the key or line; the caller adds the file."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"A study file may have at most {MAX_BYTES:,} bytes.")
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("The file is not UTF-8, as TOML must be. Save it as UTF-8.") from None
    try:
        table = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        last = f"the end of the file, line {len(text.splitlines())}"
        raise InputError(f"{error}.".replace("end of document", last)) from None
    try:
        declared = msgspec.convert({"inputs": table.pop("inputs", {})}, StudyFile).inputs
        for name in (inputs or {}).keys() - declared.keys():
            raise unknown("input", name, declared)
        values = {name: None if x == "none" else x for name, x in declared.items()} | (inputs or {})
        return msgspec.convert(_filled(table, {f"${k}": x for k, x in values.items()}), StudyFile)
    except msgspec.ValidationError as error:
        raise _explained(str(error)) from None


def _filled(value: Any, inputs: dict[str, Any]) -> Any:
    if isinstance(value, dict):
        return {key: _filled(inner, inputs) for key, inner in value.items()}
    if isinstance(value, list):
        return [_filled(inner, inputs) for inner in value]
    return inputs.get(value, value)


def _explained(message: str) -> InputError:
    reason, _, place = message.partition(" - at ")
    place = place.strip("`$.").replace("[...]", ".*")
    where = f"In {place}: " if place else ""
    if field := re.fullmatch("Object contains unknown field `(.*)`", reason, re.DOTALL):
        if field[1] in Protocol.__struct_fields__:
            return InputError(f"{where}Write {field[1]} as measure.{field[1]}.")
        kinds = {"": StudyFile, "tuning": Tuning, "experiments": ExperimentLayer}
        keys = kinds.get(re.sub(r"\[\d+\]$", "", place), Layer).__struct_fields__
        return InputError(f"{where}{unknown('key', field[1], keys)}")
    if figure := re.fullmatch("Invalid enum value '(.*)'", reason):
        return InputError(f"{where}{unknown('figure', figure[1], get_args(Figure))}")
    return InputError(f"{where}{reason.replace('`', '').replace(' | null', '')}.")
