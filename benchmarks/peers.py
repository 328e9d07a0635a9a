"""The peers: their environments, and the ways in which each can use the machine."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from timing import CORES, Process

HERE = Path(__file__).parent


class Arrangement(NamedTuple):
    pinned: bool
    """One process on each core with a share of the seeds, or else one process on all."""
    vmap: bool = False
    xla_flags: str = ""


class Peer(NamedTuple):
    name: str
    requirements: tuple[str, ...]
    arrangements: tuple[Arrangement, ...]
    trial_steps: int
    """Enough steps for a trial to outweigh start-up."""

    def python(self, home: Path) -> Path:
        """The peer's own interpreter, installed on first use."""
        python, ready = home / self.name / "bin" / "python", home / self.name / "installed"
        if not ready.exists():
            subprocess.run([sys.executable, "-m", "venv", home / self.name], check=True)
            subprocess.run([python, "-m", "pip", "install", "-q", *self.requirements], check=True)
            ready.touch()
        return python

    def processes(self, home: Path, work: dict[str, Any], how: Arrangement) -> list[Process]:
        script = [str(self.python(home)), str(HERE / "contenders" / f"{self.name}_dqn.py")]
        cores = CORES if how.pinned else [None]
        shares = [work["seeds"][i :: len(cores)] for i in range(len(cores))]
        options = {"vmap": how.vmap, "threads": len(CORES) // len(cores)}
        return [
            Process(
                [*script, json.dumps(work | options | {"seeds": seeds})],
                core,
                {"XLA_FLAGS": how.xla_flags},
            )
            for core, seeds in zip(cores, shares, strict=True)
            if seeds
        ]


# The compiler options that Outrider uses, so that the peer can have them too.
_OUR_FLAGS = "--xla_cpu_copy_insertion_use_region_analysis=true --xla_cpu_prefer_vector_width=512"

SB3 = Peer(
    "sb3",
    ("torch==2.13.0", "stable-baselines3==2.9.2"),
    (Arrangement(pinned=True), Arrangement(pinned=False)),
    trial_steps=2000,
)
REJAX = Peer(
    "rejax",
    ("rejax==0.1.3", "gymnax==0.0.9"),
    (
        Arrangement(pinned=True, vmap=True),
        Arrangement(pinned=True, vmap=False),
        Arrangement(pinned=True, vmap=True, xla_flags=_OUR_FLAGS),
        Arrangement(pinned=True, vmap=False, xla_flags=_OUR_FLAGS),
        Arrangement(pinned=False, vmap=True, xla_flags=_OUR_FLAGS),
    ),
    trial_steps=10_000,
)
