"""Flattening a study file's layers into what one method does on one environment."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, get_args

from msgspec.structs import replace

from outrider.core.errors import InputError, unknown
from outrider.studies.study_file import Layer, Scale, Settings

MAX_RUNS = 5000

_TABLES = ("scale", "env", "method")
_MERGED = ("measure", "env_kwargs")


def flattened(layers: list[Layer], scale: str, env: str = "", method: str = "") -> Layer:
    """Each layer in turn, followed by its own tables for this scale, environment and method."""
    chosen: dict[str, str] = dict(zip(_TABLES, (scale, env, method), strict=True))
    result = Layer()
    for layer in (inner for outer in layers for inner in _applying(outer, chosen)):
        changes: dict[str, Any] = {
            field: value
            for field in Layer.__struct_fields__
            if field not in _TABLES and (value := getattr(layer, field)) not in (None, [], {})
        }
        if layer.steps or layer.episodes:
            changes |= {"steps": layer.steps, "episodes": layer.episodes}
        changes |= {field: getattr(result, field) | getattr(layer, field) for field in _MERGED}
        changes["settings"] = result.settings | dotted(layer.settings)
        changes["grid"] = result.grid | dotted(layer.grid)
        result = replace(result, **changes)
    return result


def _applying(layer: Layer, chosen: dict[str, str]) -> Iterator[Layer]:
    yield layer
    for table, name in chosen.items():
        if inner := getattr(layer, table).get(name):
            yield from _applying(inner, chosen)


def every_layer(layer: Layer) -> Iterator[Layer]:
    """The layer and all that are nested in it, whichever scale they are for."""
    yield layer
    for table in _TABLES:
        for inner in getattr(layer, table).values():
            yield from every_layer(inner)


def check_tables(layers: list[Layer]) -> None:
    """Refuse a table whose name is misspelt, since it would be ignored."""
    valid = {
        "scale": get_args(Scale),
        "env": [env for layer in layers for env in layer.envs or ()],
        "method": [method for layer in layers for method in layer.methods or ()],
    }
    for layer, table in itertools.product(layers, _TABLES):
        for name in getattr(layer, table):
            if name not in valid[table]:
                raise InputError(f"In [{table}.{name}]: {unknown(table, name, valid[table])}")


def dotted(table: Settings) -> Settings:
    """Settings by path, since TOML reads an unquoted `learner.gamma` as a table in a table."""
    paths = {}
    for key, value in table.items():
        if isinstance(value, dict):
            paths |= {f"{key}.{path}": inner for path, inner in dotted(value).items()}
        else:
            paths[key] = _with_none(value)
    return paths


def _with_none(value: Any) -> Any:
    """TOML has no null, so "none" stands for it."""
    if isinstance(value, list):
        return [_with_none(item) for item in value]
    return None if value == "none" else value


def points(layer: Layer, paths: set[str]) -> list[Settings]:
    """Every variant with every point of the grid, keeping only the settings among `paths`."""
    for path, values in layer.grid.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"grid.{path} must be a list of values, not {values!r}.")
    grid = {path: values for path, values in layer.grid.items() if path in paths}
    variants = [dotted(variant) for variant in layer.variants] or [{}]
    check_size(len(variants) * math.prod(map(len, grid.values())))
    found = (
        {path: value for path, value in variant.items() if path in paths}
        | dict(zip(grid, values, strict=True))
        for variant in variants
        for values in itertools.product(*grid.values())
    )
    return list({repr(point): point for point in found}.values())


def check_size(runs: int) -> None:
    if runs > MAX_RUNS:
        raise InputError(
            f"The study asks for {runs:,} runs or more, and the limit is {MAX_RUNS:,}. "
            "Split it into several files."
        )
