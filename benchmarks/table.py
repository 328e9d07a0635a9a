"""Time every method as users run it, beside its fastest peer or else its matrix products.

Linux only. Run it on an otherwise idle machine; run it again to resume.
"""

import itertools
import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple

import tyro
from growth import training_seconds
from peers import REJAX, Peer
from suite import OUTRIDER, Options, Work
from table_work import METHODS, Env
from timing import CORES, HERE, Process, timed

STEPS = {1: 20_000, 10: 10_000, 100: 4000}
MEASUREMENTS = {"evaluation_episodes": 2, "test_episodes": 2}
_PYTHON = "import json, sys, outrider; outrider.compare(**json.loads(sys.argv[1]))"


class Cell(NamedTuple):
    interface: Literal["command", "Python"]
    route: Literal["compiled", "bridged"]
    task: Literal["small", "large"]
    seeds: int

    def __str__(self) -> str:
        return ", ".join(map(str, self))

    @property
    def steps(self) -> int:
        return STEPS[self.seeds]

    def env(self, method: str) -> Env:
        return getattr(METHODS[method], self.task)


# Between them these take each value of each factor.
COVERING = (
    Cell("command", "bridged", "small", 1),
    Cell("command", "compiled", "large", 10),
    Cell("Python", "compiled", "small", 100),
)
EVERY = tuple(
    Cell(*factors)
    for factors in itertools.product(
        ("command", "Python"), ("compiled", "bridged"), ("small", "large"), STEPS
    )
)


def process(method: str, cell: Cell, out: str) -> Process:
    """A comparison, which writes checkpoints and ends with its report."""
    env, settings = cell.env(method), METHODS[method].settings
    name, compiled = getattr(env, cell.route), cell.route == "compiled"
    budget = {"steps": cell.steps, "seeds": cell.seeds, "evaluations": 4, "out": out}
    if cell.interface == "Python":
        named = {"envs": name, "methods": method, "settings": settings, "env_kwargs": env.kwargs}
        arguments = named | budget | MEASUREMENTS | {"compiled": compiled}
        return Process([sys.executable, "-c", _PYTHON, json.dumps(arguments)])
    words = [name, "--methods", method, "--compiled" if compiled else "--no-compiled"]
    words += [f"--{option}={value}" for option, value in budget.items()]
    for option, values in {
        "set": settings,
        "env-kwarg": env.kwargs,
        "measure": MEASUREMENTS,
    }.items():
        words += [f"--{option}={key}={value}" for key, value in values.items()]
    return Process([*OUTRIDER, "compare", *words])


def ours(method: str, cell: Cell) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as out:
        seconds = timed(process(method, cell, out)).seconds
        return {"seconds": seconds, "step": training_seconds(Path(out)) / cell.seeds / cell.steps}


def theirs(method: str, cell: Cell, peer: Peer, home: Path) -> dict[str, float]:
    learner, _, bonus = method.partition("+")
    name = cell.env(method).bridged
    options = Options(cell.seeds, None, repeats=1, trials=False, peers=home)
    work = Work(learner, name, METHODS[method].learner, cell.steps, options)
    # Each peer's usual best, and for many seeds Rejax also in blocks like ours.
    ways = peer.arrangements[: 2 if peer is REJAX and cell.seeds > 20 else 1]
    timing = min(work.theirs(peer._replace(arrangements=(x,)), 0, 4000, bonus=bonus) for x in ways)
    busy = timing.training_seconds * min(cell.seeds, len(CORES))
    return {"seconds": timing.seconds, "step": busy / cell.seeds / cell.steps}


def products(method: str, cell: Cell) -> dict[str, float]:
    from floor import operations  # loads JAX

    env, settings = cell.env(method), METHODS[method].settings
    count = operations(env.compiled, method, cell.steps, settings, env.kwargs)
    return {"operations": count / cell.steps}


def fastest_peer(method: str, cell: Cell) -> Peer | None:
    """Rejax is faster than the rest, and cannot step a Gymnasium environment."""
    able = (x for x in METHODS[method].peers if x is not REJAX or cell.route == "compiled")
    return next(able, None)


class Notebook:
    """Measurements by name, kept in a file as they are made."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._entries = json.loads(path.read_text()) if path.exists() else {}

    def get(self, name: str, measure: Callable[..., dict], *arguments: Any) -> dict[str, float]:
        if name not in self._entries:
            self._entries[name] = measure(*arguments)
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.write_text(json.dumps(self._entries, indent=1))
        return self._entries[name]


def figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 9.95 else f"{number:.1f}"


def entry(notebook: Notebook, method: str, cell: Cell, home: Path) -> str:
    """Seconds and microseconds a step, then how many times the peer's speed or the floor's time."""
    own = notebook.get(f"{method}; {cell}", ours, method, cell)
    text = f"{own['seconds']:.0f} s, {figure(own['step'] * 1e6)} µs"
    if peer := fastest_peer(method, cell):
        other = notebook.get(f"{method}; {cell}; {peer.name}", theirs, method, cell, peer, home)
        whole, training = (other[name] / own[name] for name in ("seconds", "step"))
        return f"{text}; {peer.name} {figure(whole)}x, {figure(training)}x"
    from floor import operations_a_second

    counted = notebook.get(f"{method}; {cell.task}, {cell.steps}; products", products, method, cell)
    floor = counted["operations"] / operations_a_second()
    return f"{text}; floor {figure(floor * 1e6)} µs" if floor > 5e-8 else text


def main(
    methods: tuple[str, ...] = tuple(METHODS),
    every_cell: bool = False,
    notebook: Path = Path("runs/speed.json"),
    peers: Path = HERE / ".peers",
) -> None:
    """Print a Markdown table.

    Args:
        methods: Its rows.
        every_cell: Time all 24 combinations of interface, route, task and seeds, and not three.
        notebook: Where measurements are kept. Delete it to measure again.
        peers: Where the peers' environments are installed.
    """
    kept, cells = Notebook(notebook), EVERY if every_cell else COVERING
    print("| Method |", *(f"{cell} |" for cell in cells))
    print("|---" * (1 + len(cells)) + "|")
    for method in methods:
        row = (f"{entry(kept, method, cell, peers)} |" for cell in cells)
        print(f"| `{method}` |", *row, flush=True)


if __name__ == "__main__":
    tyro.cli(main)
