"""Cells, the transition graph over them, and sweeps over the graph."""

from outrider.graph.cells import Cells, Grid
from outrider.graph.graph import Graph

__all__ = ["Cells", "Graph", "Grid"]
