"""The means and extremes of the neighbours' values, and of their labels."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
import torch

from dropedge_lab.aggregates.block import Block, named, ratio
from dropedge_lab.graph import Graph
from dropedge_lab.ops.sparse import Csr

_GROUPS = 5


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
    """The mean training label one hop away and, if `hops` allows, two; and how many there are."""
    counted = np.pad(graph.known_labels(), ((0, 0), (0, 1)))
    counted[graph.split.train, -1] = 1

    def block(name: str, sums: np.ndarray) -> Block:
        return named(name, ratio(sums[:, :-1], sums[:, -1:]), np.log1p(sums[:, -1]))

    ones = np.ones(views[""].nnz, np.float32)
    patterns = {
        kind: sp.csr_array((ones[: each.nnz], each.indices, each.indptr), each.shape)
        for kind, each in views.items()
    }
    for kind, pattern in patterns.items():
        yield block(f"the {kind}neighbours' labels", pattern @ counted)
    if hops > 1:
        yield block("the labels two hops away", _two_hops(patterns[""], counted))


def _two_hops(pattern: sp.csr_array, counted: np.ndarray) -> np.ndarray:
    """The sums over paths of two edges, of which one through a hub counts for less.

    Such a path may lead back to its start. Leaving out only the node's own label would not hide it:
    among a hub's neighbours, a lower mean would give away a higher label. So each training node is
    in a random group, and reads only the other groups' labels. The rest read all, scaled to match.
    """
    through = 1 / np.maximum(pattern.sum(1), 1)[:, None]
    groups = np.random.PCG64(0).random_raw(len(counted)) % _GROUPS
    sums: np.ndarray = pattern @ (through * (pattern @ counted)) * (1 - 1 / _GROUPS)
    for group in range(_GROUPS):
        is_in = (groups == group) & (counted[:, -1] > 0)
        sums[is_in] = pattern[is_in] @ (through * (pattern @ np.where(is_in[:, None], 0, counted)))
    return sums
