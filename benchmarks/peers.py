"""The peers: their environments, and the ways in which each can use the machine."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from timing import CORES, HERE, Process


class Arrangement(NamedTuple):
    pinned: bool
    """One process on each core with a share of the seeds, or else one process on all."""
    vmap: bool = False
    xla_flags: str = ""
    block: int | None = None
    """With `vmap`, how many seeds train together; by default all of a process's."""


# The compiler options that Outrider uses, so that the peer can have them too.
_OUR_FLAGS = "--xla_cpu_copy_insertion_use_region_analysis=true --xla_cpu_prefer_vector_width=512"

# Without trials, the first is used.
_TORCH = (Arrangement(pinned=True), Arrangement(pinned=False))
_JAX = (
    Arrangement(pinned=True, vmap=True, xla_flags=_OUR_FLAGS),
    Arrangement(pinned=True, vmap=True, xla_flags=_OUR_FLAGS, block=10),
    Arrangement(pinned=True, vmap=True),
    Arrangement(pinned=True, vmap=False),
    Arrangement(pinned=True, vmap=False, xla_flags=_OUR_FLAGS),
    Arrangement(pinned=False, vmap=True, xla_flags=_OUR_FLAGS),
)


class Peer(NamedTuple):
    name: str
    requirements: tuple[str, ...]
    arrangements: tuple[Arrangement, ...]
    sequential: bool
    """Whether a process trains its seeds one after another, so that one stands for the rest."""
    without_dependencies: tuple[str, ...] = ()
    """Packages whose own requirements are ignored."""

    def python(self, home: Path) -> Path:
        """The peer's own interpreter, installed on first use."""
        python, ready = home / self.name / "bin" / "python", home / self.name / "installed"
        if not ready.exists():
            subprocess.run([sys.executable, "-m", "venv", home / self.name], check=True)
            install = [python, "-m", "pip", "install", "-q"]
            subprocess.run([*install, *self.requirements], check=True)
            if self.without_dependencies:
                subprocess.run([*install, "--no-deps", *self.without_dependencies], check=True)
            ready.touch()
        return python

    def processes(self, home: Path, work: dict[str, Any], how: Arrangement) -> list[Process]:
        script = [str(self.python(home)), str(HERE / "contenders" / f"{self.name}_agents.py")]
        cores = CORES if how.pinned else [None]
        shares = [work["seeds"][i :: len(cores)] for i in range(len(cores))]
        options = {"vmap": how.vmap, "block": how.block, "threads": len(CORES) // len(cores)}
        return [
            Process(
                [*script, json.dumps(work | options | {"seeds": seeds})],
                core,
                {"XLA_FLAGS": how.xla_flags},
            )
            for core, seeds in zip(cores, shares, strict=True)
            if seeds
        ]


SB3 = Peer("sb3", ("torch==2.13.0", "stable-baselines3==2.9.2"), _TORCH, sequential=True)
REJAX = Peer("rejax", ("rejax==0.1.3", "gymnax==0.0.9"), _JAX, sequential=False)
# Its requirements bring old plotting libraries, Atari ROMs and torchvision; bonuses use none.
RLEXPLORE = Peer(
    "rlexplore",
    (*SB3.requirements, "pynvml==11.5.0", "termcolor"),
    _TORCH,
    sequential=True,
    without_dependencies=("rllte-core==1.0.1",),
)
