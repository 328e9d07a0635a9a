"""How training time and memory grow with steps and seeds."""

import json
import tempfile
from pathlib import Path

from suite import OUTRIDER, Options, Target
from timing import CORES, Process, timed

# Long enough that the warm-up, which is nearly free, is a small share of the shortest run.
STEPS = {"dqn": 20_000, "ppo+rnd": 20_000, "dyna-q+count": 100_000}


def training_seconds(folder: Path) -> float:
    """Summed over the workers, with start-up, compilation and evaluation apart."""
    (record,) = folder.rglob("run.json")
    return sum(block["training_seconds"] for block in json.loads(record.read_text())["blocks"])


def cost(method: str, steps: int, seeds: int) -> tuple[float, float]:
    """Seconds of training, and the megabytes of the largest process."""
    with tempfile.TemporaryDirectory() as out:
        words = f"train Acrobot-v1 --method {method} --steps {steps} --seeds {seeds} --out"
        megabytes = timed(Process([*OUTRIDER, *words.split(), out])).megabytes
        return training_seconds(Path(out)), megabytes


def growth(options: Options) -> list[Target]:
    targets, seeds = [], 2 * len(CORES)
    for method, steps in STEPS.items():
        base, megabytes = cost(method, steps, seeds)
        longer, later = cost(method, 10 * steps, seeds)
        wider, _ = cost(method, steps, 10 * seeds)
        targets += [
            Target(f"{method}, time for 10x the steps", longer / base, 11, at_most=True),
            Target(f"{method}, time for 10x the seeds", wider / base, 11, at_most=True),
            Target(f"{method}, memory for 10x the steps", later / megabytes, 1.1, at_most=True),
        ]
    return targets
