"""Small seeded graphs, and the dense formulas that tests compare with."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp
import torch

from dropedge_lab.datasets.splits import time_split
from dropedge_lab.edge_table import EdgeTable
from dropedge_lab.graph import Graph, Split, directed, undirected

CPU = torch.device("cpu")


def small_graph(seed=0, nodes=90, features=24, classes=3, *, weighted=False, sparse=False):
    """Learnable from both edges and features; the last three nodes are isolated."""
    rng = np.random.default_rng(seed)
    labels = np.arange(nodes) % classes
    source, target = rng.integers(nodes - 3, size=(2, 8 * nodes))
    kept = (labels[source] == labels[target]) | (rng.random(source.size) < 0.05)
    weight = rng.uniform(0.2, 3, kept.sum()) if weighted else None
    adjacency, _ = undirected(nodes, source[kept], target[kept], weight)
    typical = np.arange(features) % classes == labels[:, None]
    if sparse:
        x = sp.csr_array((rng.random(typical.shape) < 0.05 + 0.3 * typical).astype(float))
    else:
        x = rng.normal(size=typical.shape) + 0.7 * typical
    train, val, test = np.split(rng.permutation(nodes), [nodes // 2, 3 * nodes // 4])
    return Graph(adjacency, x, labels, Split(train, val, test))


def with_task(graph, task):
    """The graph, with labels for that task which follow from its three classes."""
    classes = graph.labels
    labels = {
        "classes": classes,
        "multilabel": np.stack([classes == 0, classes != 1, classes == 1, classes > 0], 1),
        "regression": 5000 - 300.0 * classes + np.random.default_rng(0).normal(0, 30, len(classes)),
    }
    return replace(graph, labels=labels[task], task=task, class_names=())


def directed_graph(seed=0, **options):
    """`small_graph` with weighted arcs: some pairs of nodes have both, and most have one."""
    graph, rng = small_graph(seed, **options), np.random.default_rng(seed)
    source, target = graph.adjacency.tocoo().coords
    kept = rng.random(source.size) < 0.5
    weight = rng.uniform(0.2, 3, kept.sum())
    adjacency, _ = directed(graph.num_nodes, source[kept], target[kept], weight)
    return replace(graph, adjacency=adjacency, directed=True)


def with_edge_table(graph, seed=0):
    """The graph with a row for each entry, some twice, and an amount and a date that have gaps."""
    rng, edges = np.random.default_rng(seed), graph.adjacency.tocoo()
    rows = np.append(np.arange(edges.nnz), rng.integers(edges.nnz, size=40))
    values = rng.normal([[20], [1.7e9]], [[50], [1e6]], (2, rows.size))
    values[rng.random(values.shape) < 0.2] = np.nan
    columns = dict(zip(["amount {} %s", "wann?"], values, strict=True))
    table = EdgeTable(edges.row[rows], edges.col[rows], columns, frozenset(["wann?"]))
    return replace(graph, edge_table=table)


def varied_graph(task, form, split="random"):
    """A `dense`, `sparse` or `directed` graph, with a `random`, `inductive` or `time` split."""
    graph = directed_graph() if form == "directed" else small_graph(sparse=form == "sparse")
    if split == "time":
        graph = replace(graph, split=time_split(np.random.default_rng(0).permutation(90)))
    return with_task(with_edge_table(replace(graph, inductive=split == "inductive")), task)


# Each pair of a task, a form and a split occurs once.
VARIED = [
    (task, form, ("random", "inductive", "time")[(row + column) % 3])
    for row, task in enumerate(("classes", "multilabel", "regression"))
    for column, form in enumerate(("dense", "sparse", "directed"))
]


def relabelled(graph, nodes):
    """The graph, in which each of these nodes has the label of one in the next class."""
    labels = graph.labels.copy()
    labels[nodes] = np.roll(graph.labels, -1, 0)[nodes]
    return replace(graph, labels=labels)


def dense_normalized(a, name, directed=False):
    """Â of a dense, possibly unsymmetric A, in float64. Row i is what node i receives."""
    eye = torch.eye(len(a), dtype=torch.float64)
    a = a.double()

    def degrees(matrix, power):
        return torch.diag(matrix.sum(1).pow(power).nan_to_num(posinf=0))

    def both_sides(matrix):
        return degrees(matrix, -0.5) @ matrix @ degrees(matrix.T if directed else matrix, -0.5)

    return {
        "aug_norm": both_sides(a + eye),
        "first_order": eye + both_sides(a),
        "bingge": eye + both_sides(a + eye),
        "aug_rwalk": degrees(a + eye, -1) @ (a + eye),
        "sym": both_sides(a),
        "mean": degrees(a, -1) @ a,
    }[name]


def dense_kept(graph, keep):
    """A with only the entries that `keep` marks."""
    kept = graph.adjacency.copy()
    kept.data *= keep.cpu().numpy()
    return torch.as_tensor(kept.toarray())


def dense_features(graph):
    x = graph.features
    return torch.as_tensor(x.toarray() if sp.issparse(x) else x)


def assert_close(actual, expected, tolerance=2e-5):
    """Equal up to float32 rounding, relative to the largest entry."""
    scale = max(expected.abs().max().item(), 1) if expected.numel() else 1
    torch.testing.assert_close(
        actual.detach().cpu().double(), expected.detach().double(), rtol=0, atol=tolerance * scale
    )


def assert_same_gradients(actual, expected, pairs, tolerance=2e-5):
    """Both outputs agree, and so do their gradients for each (ours, oracle's) pair of leaves."""
    assert_close(actual, expected, tolerance)
    upstream = torch.randn(actual.shape, generator=torch.Generator().manual_seed(1))
    ours, theirs = zip(*pairs, strict=True)
    found = torch.autograd.grad(actual, ours, upstream.to(actual))
    wanted = torch.autograd.grad(expected, theirs, upstream.to(expected))
    for one, other in zip(found, wanted, strict=True):
        assert_close(one, other, tolerance)
