"""The run folder: `run.json`, Parquet tables, weights and checkpoints."""

from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy

from outrider.core.agent import AbstractAgent
from outrider.core.errors import InputError
from outrider.runs.arrays import Arrays, Results
from outrider.runs.best import best_name
from outrider.runs.files import check_free, read_json, readable, write_atomically, write_json
from outrider.runs.record import IMPLIED, Block, RunRecord
from outrider.runs.run import Run

RECORD = "run.json"
WEIGHTS = "weights.safetensors"


def read_run(path: Path, agent: AbstractAgent | None = None) -> Run:
    run = Run(read_json(path / RECORD, RunRecord), path)
    if agent and run.record.parts == tuple(part.name for part in agent.parts.values()):
        run.agent = agent
    if not run.seeds:
        return run
    for name in run.record.tables:
        run.tables[name] = _read_table(path / f"{name}.parquet", run.seeds)
    with readable(path / WEIGHTS):
        run.weights = safetensors.numpy.load((path / WEIGHTS).read_bytes())
    return run


def _read_table(file: Path, seeds: list[int]) -> pd.DataFrame:
    # `pd.read_parquet` sets up a dataset and threads, which is most of the time for a small file.
    with readable(file), pq.ParquetFile(file) as opened:
        table = opened.read(use_threads=False).to_pandas(use_threads=False, ignore_metadata=True)
        # A crash can leave a job's rows in a table before the record counts it as done.
        done = np.isin(table["seed"].to_numpy(), seeds)
    return table if done.all() else table.loc[done].reset_index(drop=True)


def open_run(wanted: RunRecord, path: Path | None, agent: AbstractAgent) -> Run:
    """An empty run, or the one in `path` if that is `wanted` but for its seeds and budget."""
    if path is not None:
        check_free(path, RECORD)
    if path is None or not (path / RECORD).exists():
        return Run(wanted, path, agent=agent)
    run = read_run(path, agent)
    if difference := _difference(run.record, wanted):
        raise InputError(f"{path} holds another run: {difference}. Choose another folder.")
    blocks = run.record.blocks
    if wanted.protocol.budget != run.record.protocol.budget:
        blocks = tuple(_rebudgeted(path, block, run.record, wanted) for block in blocks)
    run.record = msgspec.structs.replace(wanted, blocks=blocks, tables=run.record.tables)
    return run


def _rebudgeted(path: Path, block: Block, stored: RunRecord, wanted: RunRecord) -> Block:
    """The block under a new budget, which must lie beyond what it has spent."""
    budget, unit = wanted.protocol.budget, wanted.protocol.unit
    checkpoint = read_checkpoint(path, block)
    spent = int(checkpoint["spent"].max()) if checkpoint else block.budget
    if spent >= budget and not block.budget == budget == spent:
        raise InputError(
            f"{path} holds another run: it has had {spent:,} {unit} already. Choose another folder."
        )
    if not checkpoint and block.budget not in (0, budget):
        raise InputError(f"{path} cannot be continued: {_checkpoint(path, block)} is gone.")
    if block.budget == budget:
        return msgspec.structs.replace(
            block, error=None, earlier_budgets=block.earlier_budgets[:-1]
        )
    if not spent:
        return block
    followed = stored.protocol.budget if spent > block.budget else block.budget
    earlier = tuple(dict.fromkeys([*block.earlier_budgets, followed]))
    return msgspec.structs.replace(block, earlier_budgets=earlier)


def _difference(stored: RunRecord, wanted: RunRecord) -> str | None:
    old, new = stored.identity(), wanted.identity()
    for name in new | old:
        if old.get(name) != new.get(name):
            was, now = (terms.get(name, IMPLIED.get(name)) for terms in (old, new))
            return f"its {name} is {was!r}, not {now!r}"
    return None


def write_record(run: Run, block: Block | None = None) -> None:
    """Write `run.json`, with `block` in place of its earlier self."""
    if block:
        blocks = tuple(block if old.seeds == block.seeds else old for old in run.record.blocks)
        run.record = msgspec.structs.replace(run.record, blocks=blocks)
    if run.path:
        write_json(run.path / RECORD, run.record)


def add_results(run: Run, block: Block, results: Results) -> None:
    """Put a finished job's rows and weights in place of any earlier ones of its seeds."""
    for name, columns in results.tables.items():
        table = pd.DataFrame(columns)
        if (old := run.tables.get(name)) is not None:
            table = pd.concat([old.loc[~old["seed"].isin(block.seeds)], table])
        run.tables[name] = table.sort_values("seed", kind="stable", ignore_index=True)
    outdated = tuple(f"{best_name(seed)}/" for seed in block.seeds)
    kept = {name: x for name, x in run.weights.items() if not name.startswith(outdated)}
    run.weights = kept | results.weights
    if run.path:
        for name in results.tables:
            write_atomically(run.path / f"{name}.parquet", run.tables[name].to_parquet())
        write_atomically(run.path / WEIGHTS, _serialised(run.weights))
    run.record = msgspec.structs.replace(run.record, tables=tuple(run.tables))
    finished = msgspec.structs.replace(
        block,
        error=None,
        budget=run.record.protocol.budget,
        training_seconds=results.training_seconds,
        compile_seconds=results.compile_seconds,
        versions=results.versions,
    )
    write_record(run, finished)


def write_checkpoint(path: Path, block: Block, arrays: Arrays) -> None:
    # Compressed, since replay and graphs are mostly empty for much of a run.
    compressed = pa.compress(_serialised(arrays), "zstd", asbytes=True)
    write_atomically(_checkpoint(path, block), compressed)


def read_checkpoint(path: Path, block: Block) -> Arrays | None:
    file = _checkpoint(path, block)
    if not file.exists():
        return None
    with readable(file), pa.input_stream(file, compression="zstd") as stream:
        return safetensors.numpy.load(stream.read())


def _checkpoint(path: Path, block: Block) -> Path:
    return path / "checkpoints" / f"{block.seeds[0]}.safetensors.zst"


def _serialised(arrays: Arrays) -> bytes:
    return safetensors.numpy.save({name: np.asarray(x, order="C") for name, x in arrays.items()})
