"""The safetensors file of a bonus's state, which says what it was made for."""

import hashlib
import json
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors.numpy

from outrider.core.bonus import AbstractBonus
from outrider.core.errors import InputError
from outrider.core.shaper import AbstractShaper
from outrider.core.values import storable
from outrider.integrations.program import Program
from outrider.runs.arrays import Arrays
from outrider.runs.files import readable, write_atomically

FORMAT = 1
_LABEL = "outrider"
# These weigh a bonus and leave its state alone, so a run may go on with others.
_WEIGHTS = ("scale", "fade", "decay", "task_weight")


def label(program: Program, task: str | None, replayed: bool) -> dict[str, Any]:
    """All that a state depends on, with the likeliest differences first."""
    bonuses: tuple[AbstractBonus, ...] = program.rewarder.bonuses
    use = (
        "a replay buffer" if replayed else "next-step autoreset" if program.in_turn else "a wrapper"
    )
    found = {
        "format": FORMAT,
        "bonus": "+".join(sorted(bonus.name for bonus in bonuses)),
        "task": task,
        "digest of the spaces": hashlib.sha256(msgspec.json.encode(program.spaces)).hexdigest()[:8],
        "number of environments": program.environments,
        "use": use,
        "gamma": next((x.gamma for x in bonuses if isinstance(x, AbstractShaper)), None),
    }
    for bonus in bonuses:
        found |= {f"{bonus.name}.{k}": x for k, x in bonus.settings().items() if k not in _WEIGHTS}
    return storable(found)


def write(path: Path, arrays: Arrays, label: dict[str, Any]) -> None:
    text = np.frombuffer(json.dumps(label).encode(), np.uint8)
    stored = {name: np.asarray(x, order="C") for name, x in arrays.items()} | {_LABEL: text}
    try:
        write_atomically(path, safetensors.numpy.save(stored))
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error}") from error


def read(path: Path, label: dict[str, Any]) -> Arrays:
    """The file's arrays, unless it was saved under another label."""
    with readable(path):
        arrays = safetensors.numpy.load(path.read_bytes())
        if _LABEL not in arrays:
            raise InputError(f"{path} is not a bonus's state, as save_bonus writes it.")
        stored = json.loads(arrays.pop(_LABEL).tobytes())
        for name, value in label.items():
            if stored.get(name) != value:
                raise InputError(
                    f"{path} does not fit: its {name} is {stored.get(name)!r}, "
                    f"and this one's is {value!r}."
                )
    return arrays
