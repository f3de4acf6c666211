"""The means and extremes of the neighbours' values, and of their labels."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
import torch

from dropedge_lab.aggregates.block import Block, named, ratio
from dropedge_lab.graph import Graph
from dropedge_lab.ops.sparse import Csr

# Labels and weights are rounded to whole numbers of this fraction, whose sums are exact.
_GRAIN = 2**12


def mean(matrix: sp.csr_array, values: np.ndarray) -> np.ndarray:
    """By the edges' weights; 0 for a node with no neighbour."""
    total: np.ndarray = matrix @ values
    total /= np.maximum(matrix.sum(1), np.finfo(np.float32).tiny)[:, None]
    return total


def extreme(matrix: sp.csr_array, values: np.ndarray, which: str) -> np.ndarray:
    """`amin` or `amax`; 0 for a node with no neighbour."""
    parts = matrix.indptr, matrix.indices, np.ones(matrix.nnz, np.float32)
    pattern = Csr(*map(torch.from_numpy, parts)).as_torch(len(values))
    return torch.sparse.mm(pattern, torch.tensor(values), which).numpy()


def label_means(graph: Graph, views: dict[str, sp.csr_array], hops: int) -> Iterator[Block]:
    """The mean training label one hop away and, if `hops` allows, two; and how many there are.

    Two hops lead back to the node itself, so its own label is subtracted. The sums are of whole
    numbers: a rounding error would be enough for trees to read that label.
    """
    known = graph.known_labels()
    counted = np.column_stack([np.round(known * _GRAIN), np.zeros(len(known))]).astype(np.float64)
    counted[graph.split.train, -1] = _GRAIN

    def block(name: str, sums: np.ndarray, unit: int) -> Block:
        return named(name, ratio(sums[:, :-1], sums[:, -1:]), np.log1p(sums[:, -1] / unit))

    ones = np.ones(views[""].nnz)
    patterns = {
        kind: sp.csr_array((ones[: each.nnz], each.indices, each.indptr), each.shape)
        for kind, each in views.items()
    }
    near = {kind: pattern @ counted for kind, pattern in patterns.items()}
    for kind, sums in near.items():
        yield block(f"the {kind}neighbours' labels", sums, _GRAIN)
    if hops > 1:
        # A path through a hub counts for less.
        pattern = patterns[""]
        through = np.ceil(_GRAIN / np.maximum(pattern.sum(1), 1))[:, None]
        far = pattern @ (through * near[""]) - (pattern @ through) * counted
        yield block("the labels two hops away", far, _GRAIN**2)
