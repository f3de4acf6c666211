"""Graphs of awkward shapes, and the dense formulas for them."""

import numpy as np
import scipy.linalg
import scipy.sparse as sp
import torch

from dropedge_lab import Graph, Split
from tests.graphs import dense_normalized

SEEDS = range(15)


def graph_of(a, features=None):
    nodes = a.shape[0]
    features = np.ones((nodes, 1)) if features is None else features
    split = Split(np.arange(0, nodes, 2), np.arange(1, nodes, 2), [])
    return Graph(sp.csr_array(a), features, np.arange(nodes) % 3, split)


def bipartite(block):
    rows, columns = block.shape
    return np.block([[np.zeros((rows, rows)), block], [block.T, np.zeros((columns, columns))]])


def random_graph(seed):
    """Weighted pieces, some bipartite, and isolated nodes, all shuffled together."""
    rng = np.random.default_rng(seed)
    pieces = [np.zeros((seed % 3, seed % 3))]
    for _ in range(rng.integers(1, 4)):
        size = rng.integers(2, 14)
        weights = 10 ** rng.uniform(-1, 1.5, (size, size))
        kept = rng.random((size, size)) < rng.uniform(0.15, 1)
        kept[0, 1] = True
        upper = np.triu(weights * kept, 1)
        pieces.append(bipartite(weights * kept) if rng.random() < 0.4 else upper + upper.T)
    a = scipy.linalg.block_diag(*pieces)
    order = rng.permutation(len(a))
    return graph_of(a[order][:, order], rng.normal(size=(len(a), 6)))


def dense(graph, kept=1.0):
    """Â of kept·A."""
    a = torch.as_tensor(graph.adjacency.toarray()).double()
    return dense_normalized(kept * a, "aug_norm").numpy()


def split_spectrum(matrix):
    """The eigenvectors of the eigenvalue 1, and the other eigenvalues in rising order."""
    values, vectors = np.linalg.eigh(matrix)
    ones = values > 1 - 1e-10
    return vectors[:, ones], values[~ones]
