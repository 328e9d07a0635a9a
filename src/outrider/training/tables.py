"""The rows that a job gathers, as columns of NumPy arrays."""

from typing import Any

import jax
import numpy as np

from outrider.core.learner import AbstractLearner
from outrider.core.replay import Replay
from outrider.core.spaces import Spaces
from outrider.graph import Graph
from outrider.runs.arrays import Arrays

_COUNTS = ("length", "novel", "cells", "updates")
_FLAGS = ("terminated", "success")


class Tables:
    """Tables that grow by blocks of rows, and are read in order of seed."""

    def __init__(self) -> None:
        self._pieces: dict[str, list[Arrays]] = {}

    def add(self, name: str, rows: dict[str, Any]) -> None:
        """Append rows. A scalar stands for a constant column."""
        columns = np.broadcast_arrays(*(np.atleast_1d(column) for column in rows.values()))
        self._pieces.setdefault(name, []).append(dict(zip(rows, columns, strict=True)))

    def __getitem__(self, name: str) -> Arrays:
        pieces = self._pieces[name]
        if len(pieces) > 1:
            joined = {key: np.concatenate([piece[key] for piece in pieces]) for key in pieces[0]}
            order = np.argsort(joined["seed"], kind="stable")
            pieces[:] = [{key: column[order] for key, column in joined.items()}]
        return pieces[0]

    def whole(self) -> dict[str, Arrays]:
        return {name: self[name] for name in self._pieces}

    def drop(self, name: str, seeds: np.ndarray) -> None:
        if name in self._pieces:
            kept = ~np.isin(self[name]["seed"], seeds)
            self._pieces[name] = [{key: column[kept] for key, column in self[name].items()}]


def episode_rows(logged: Arrays, diagnostics: tuple[str, ...]) -> Arrays:
    """The columns of the episodes table from those of the log."""
    rows = {name: column.astype(np.float64) for name, column in logged.items() if name != "ended"}
    for name in diagnostics:
        rows[name] /= np.where(rows["updates"] > 0, rows["updates"], np.nan)
    rows |= {name: logged[name].astype(np.int64) for name in _COUNTS}
    rows |= {name: logged[name] > 0 for name in _FLAGS}
    return {name: rows.pop(name) for name in ("return", "length", "terminated")} | rows


def with_modes(tables: dict[str, Arrays]) -> dict[str, Arrays]:
    """The tables with greedy and sampled evaluations as one, told apart by a column."""
    joined = Tables()
    for name, mode in (("sampled", "sampled"), ("evaluations", "greedy")):
        if rows := tables.get(name):
            when = {column: rows[column] for column in ("seed", "episode", "step")}
            joined.add("evaluations", when | {"mode": mode} | rows)
    return {name: rows for name, rows in tables.items() if name != "sampled"} | joined.whole()


def _on_map(spaces: Spaces, positions: np.ndarray) -> Arrays:
    if spaces.scenery and (places := spaces.scenery.places):
        x, y = np.array(places)[positions[:, -1].astype(int)].T
        return {"x": x, "y": y}
    if positions.shape[1] == 1:
        return {"x": positions[:, 0], "y": np.zeros(len(positions))}
    return {"x": positions[:, spaces.map_axes[0]], "y": positions[:, spaces.map_axes[1]]}


def node_rows(graph: Graph) -> Arrays:
    """One seed's visited cells. `cell` is the same number for the same cell in every run."""
    size = int(graph.size)
    keys, nodes = np.asarray(graph.index).reshape(-1, 2).T
    cell = np.zeros(size, np.int64)
    cell[nodes[nodes >= 0]] = keys[nodes >= 0].view(np.uint32)
    place = _on_map(graph.grid.spaces, graph.grid.position(np.asarray(graph.cells)[:size]))
    return {
        "node": np.arange(size),
        "cell": cell,
        **place,
        "visits": np.asarray(graph.visits)[:size],
    }


def edge_rows(graph: Graph) -> Arrays:
    counts = np.asarray(graph.counts)[: int(graph.size)]
    edges = np.nonzero(counts)
    return {
        "source": edges[0],
        "target": np.asarray(graph.successors)[edges],
        "count": counts[edges],
    }


def trace_rows(spaces: Spaces, trace: Replay, ticks: int, count: int) -> Arrays:
    """The last `count` steps, as far as the trace holds them."""
    kept, copies, _ = trace.rows.shape
    count = min(count, min(ticks, kept) * copies)
    steps = jax.device_get(jax.device_put(trace).latest(ticks - 1, kept * copies))
    obs, reward, bonus = (column[len(column) - count :] for column in steps)
    if spaces.digits:
        digits = np.unravel_index(obs[:, -1].astype(int), [d.size for d in spaces.digits])
        obs = np.column_stack([obs[:, :-1], *digits])
    return {**_on_map(spaces, obs), "reward": reward, "bonus": bonus}


def value_rows(learner: AbstractLearner, weights: Any, coverage: Graph) -> Arrays:
    """The best action's score in each visited cell of the learner's own graph, or of `coverage`."""
    parts = jax.tree.leaves(weights, is_leaf=lambda part: isinstance(part, Graph))
    graph = next((part for part in parts if isinstance(part, Graph)), coverage)
    grid, cells = graph.grid, np.asarray(graph.cells)
    values = learner.scores(jax.device_put(weights), grid.centre(jax.device_put(cells))).max(-1)
    cells = cells[: int(graph.size)]
    extent = _on_map(grid.spaces, grid.position(cells + 1) - grid.position(cells))
    if grid.spaces.scenery and grid.spaces.scenery.places:
        extent = {"x": np.ones(len(cells)), "y": np.ones(len(cells))}
    return {
        **_on_map(grid.spaces, grid.position(cells)),
        "width": extent["x"],
        "height": extent["y"],
        "value": np.asarray(values)[: len(cells)],
    }
