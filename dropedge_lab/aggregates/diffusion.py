"""Spreading values along the edges, as label propagation does (Zhou et al. 2003)."""

import numpy as np
import scipy.sparse as sp

from dropedge_lab.graph import Graph


def symmetric(graph: Graph) -> sp.csr_array:
    """S = D^−½·A·D^−½, of the graph without its direction."""
    matrix = graph.as_undirected().adjacency.copy()
    degree = matrix.sum(1)
    scale = np.where(degree > 0, degree, 1) ** -0.5
    matrix.data *= np.repeat(scale, np.diff(matrix.indptr)) * scale[matrix.indices]
    return matrix


def spread(
    matrix: sp.csr_array,
    start: np.ndarray,
    alpha: float,
    steps: int,
    held: np.ndarray | None = None,
    bounds: tuple[float, float] | None = None,
) -> np.ndarray:
    """Repeat F ← α·S·F + (1−α)·F₀. The `held` nodes keep their F₀, and F stays within `bounds`."""
    values, rest = start, (1 - alpha) * start
    for _ in range(steps):
        values = alpha * (matrix @ values) + rest
        if held is not None:
            values[held] = start[held]
        if bounds:
            values.clip(*bounds, out=values)
    return values
