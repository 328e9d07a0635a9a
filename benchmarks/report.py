"""Time `outrider report` on a grid study's folder, made of noisy copies of one real run."""

import itertools
import math
import shutil
import tempfile
from pathlib import Path

import numpy as np
from suite import OUTRIDER
from timing import Process, timed

import outrider
from outrider.runs.comparison import MANIFEST, Entry, Experiment, Manifest
from outrider.runs.files import write_json

ENV, METHOD, STEPS = "MountainCar-v0", "dyna-q", 50_000
PATHS = "learner.gamma", "epsilon.start", "epsilon.end"


def seconds(folders: int, seeds: int) -> float:
    """The whole command's time over this many run folders, of this many seeds each."""
    with tempfile.TemporaryDirectory() as temporary:
        study = Path(temporary, "study")
        real = outrider.train(
            ENV, METHOD, steps=STEPS, seeds=seeds, out=Path(temporary, "real"), progress=False
        )
        write_study(real, folders, study)
        return timed(Process([*OUTRIDER, "report", str(study)])).seconds


def write_study(real: outrider.Run, folders: int, study: Path) -> None:
    """One experiment that holds every run, since its entries are compared with one another."""
    assert real.path is not None
    levels = np.linspace(0.1, 0.9, math.ceil(folders ** (1 / len(PATHS)))).round(3).tolist()
    grid = itertools.islice(itertools.product(levels, repeat=len(PATHS)), folders)
    generator, entries = np.random.default_rng(0), []
    for number, point in enumerate(grid):
        folder, varied = f"{ENV}/{METHOD}_{number}", dict(zip(PATHS, point, strict=True))
        shutil.copytree(real.path, study / folder, ignore=shutil.ignore_patterns("checkpoints"))
        for name in ("episodes", "evaluations"):
            table = real.table(name).copy()
            gain = 30 * sum(point) * table["step"] / STEPS
            table["return"] += gain + generator.normal(0, 10, len(table))
            table.to_parquet(study / folder / f"{name}.parquet")
        entries.append(Entry(env=ENV, method=METHOD, varied=varied, folder=folder))
    experiment = Experiment(name="Grid", entries=tuple(entries))
    write_json(study / MANIFEST, Manifest(title="Grid", experiments=(experiment,)))
