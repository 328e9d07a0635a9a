"""TensorBoard's logs of one block of seeds, in `tensorboard/seed-N/` of the run's folder.

Events are appended here and not by a `SummaryWriter`, which would hold a thread and an open file
for each of what may be thousands of seeds.
"""

import math
import struct
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from tensorboardX.proto import event_pb2
from tensorboardX.record_writer import masked_crc32c

from outrider.runs.record import Block
from outrider.runs.run import Run
from outrider.studies.series import Series, series_of

# Names the budget to whose end the logs beside it reach.
_COMPLETE = ".complete-{}"
_Event: Any = vars(event_pb2)["Event"]  # generated on import, where type checkers cannot see it


class Logs:
    """Starts the logs afresh, since old ones may run past the checkpoint that a job resumes."""

    def __init__(self, run: Run, block: Block) -> None:
        self._run, self._folders = run, _folders(run, block)
        self._name = f"events.out.tfevents.{time.time_ns()}"
        self._reached: dict[tuple[int, str], int] = {}
        for seed, folder in self._folders.items():
            folder.mkdir(parents=True, exist_ok=True)
            for old in [*folder.glob(_COMPLETE.format("*")), *folder.glob("events.out.tfevents.*")]:
                old.unlink()
            self._append(seed, [_Event(wall_time=time.time(), file_version="brain.Event:2")])

    def extend(self, every: Iterable[Series]) -> None:
        """Write the points that are new."""
        for series in every:
            key = series.seed, series.name
            if len(new := np.flatnonzero(series.steps > self._reached.get(key, -1))):
                self._append(series.seed, (_event(series, point) for point in new.tolist()))
                self._reached[key] = series.steps[-1]

    def complete(self) -> None:
        """Write the rest from the run's own tables, which now hold the block's results."""
        tables = {"episodes": self._run.episodes, "evaluations": self._run.evaluations}
        columns = {}
        for name, table in tables.items():
            rows = table.loc[table["seed"].isin(list(self._folders))]
            columns[name] = {column: rows[column].to_numpy() for column in rows}
        self.extend(series_of(columns, finished=True))
        for folder in self._folders.values():
            _mark(self._run, folder).touch()

    def _append(self, seed: int, events: Iterable[Any]) -> None:
        with (self._folders[seed] / self._name).open("ab") as file:
            for event in events:
                data = event.SerializeToString()
                for piece in (struct.pack("<Q", len(data)), data):
                    file.write(piece + struct.pack("<I", masked_crc32c(piece)))


def catch_up(run: Run) -> None:
    """Give logs to the blocks that finished without them."""
    for block in run.record.blocks:
        logged = all(_mark(run, folder).exists() for folder in _folders(run, block).values())
        if block.budget == run.record.protocol.budget and not logged:
            Logs(run, block).complete()


def _folders(run: Run, block: Block) -> dict[int, Path]:
    assert run.path is not None
    return {seed: run.path / "tensorboard" / f"seed-{seed}" for seed in block.seeds}


def _mark(run: Run, folder: Path) -> Path:
    return folder / _COMPLETE.format(run.record.protocol.budget)


def _event(series: Series, point: int) -> Any:
    event = _Event(wall_time=time.time(), step=int(series.steps[point]))
    for name, column in series.columns.items():
        if not math.isnan(value := float(column[point])):
            event.summary.value.add(tag=f"{series.name}/{name}", simple_value=value)
    return event
