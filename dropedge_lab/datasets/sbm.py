"""A learnable graph of any size: a stochastic block model with skewed degrees."""

import numpy as np

from dropedge_lab.datasets.splits import random_split
from dropedge_lab.errors import InputError, check_count, check_flag, check_number
from dropedge_lab.graph import Graph, undirected

MAX_NODES = 50_000_000
MAX_EDGES = 1_000_000_000
MAX_FEATURE_VALUES = 20_000_000_000
# The training, validation and test shares, which are Reddit's.
_FRACTIONS = (0.66, 0.1, 0.24)
_PARETO_SHAPE = 2.0
_BATCH = 1 << 22


def make_sbm(
    *,
    nodes: int = 10_000,
    edges: int = 100_000,
    features: int = 64,
    classes: int = 8,
    homophily: float = 0.7,
    signal: float = 1.5,
    inductive: bool = False,
    graph_seed: int = 0,
    split_seed: int = 0,
) -> Graph:
    """Generate a graph from a stochastic block model with skewed degrees, for tests and timings.

    Each end of an edge is drawn in proportion to a node's Pareto-distributed weight. The split is
    random, 66/10/24.

    nodes, edges, features, classes: the exact number of each.
    homophily:  the share of edges whose second end is drawn from the first end's class; the others
                draw it from all nodes.
    signal:     the length of a class's mean feature vector, against unit Gaussian noise.
    inductive:  see `Graph`.
    graph_seed: seeds the edges, features and labels.
    split_seed: seeds the split.

    >>> import dropedge_lab as lab
    >>> lab.make_sbm(nodes=200, edges=500, classes=4)
    Graph('sbm', nodes=200, edges=500, features=64, classes=4, split='random')
    """
    check_count("dataset.nodes", nodes, 10, MAX_NODES)
    check_count("dataset.features", features, 1, MAX_FEATURE_VALUES // nodes)
    check_count("dataset.classes", classes, 2, nodes // 5)
    check_count("dataset.edges", edges, 0, MAX_EDGES)
    check_number("dataset.homophily", homophily, 0, 1)
    check_number("dataset.signal", signal)
    check_flag("dataset.inductive", inductive)
    # Past a quarter of the pairs within classes, most draws would repeat an edge.
    if edges > (most := nodes * (nodes // classes - 1) // 8):
        raise InputError(
            f"{nodes:,} nodes in {classes} classes take at most {most:,} edges; got {edges:,}. "
            "Raise dataset.nodes or lower dataset.edges."
        )
    rng = np.random.default_rng(check_count("dataset.graph_seed", graph_seed, low=0))
    # Shuffled, since neighbours that lie together in memory would make a benchmark too fast.
    labels = rng.permutation(nodes) % classes
    adjacency, _ = undirected(nodes, *_draw_edges(labels, edges, homophily, rng))
    means = rng.standard_normal((classes, features), dtype=np.float32)
    means *= signal / np.linalg.norm(means, axis=1, keepdims=True)
    x = rng.standard_normal((nodes, features), dtype=np.float32)
    x += means[labels]
    split = random_split(labels, fractions=_FRACTIONS, seed=split_seed)
    return Graph(adjacency, x, labels, split, name="sbm", inductive=inductive)


def _draw_edges(
    labels: np.ndarray, count: int, homophily: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    nodes = len(labels)
    # `tickets` repeats each node in proportion to its weight, sorted by class, so that a uniform
    # draw from all of it, or from one class's slice, is a weighted draw of a node.
    weights = np.minimum(1 + rng.pareto(_PARETO_SHAPE, nodes), nodes**0.5)
    by_class = np.argsort(labels, kind="stable")
    tickets = np.repeat(by_class.astype(np.int32), (4 * weights).astype(int))
    sizes = np.bincount(labels[tickets])
    starts = np.cumsum(sizes) - sizes

    def draw(size: int) -> np.ndarray:
        first = tickets[rng.integers(len(tickets), size=size)]
        within, own = rng.random(size) < homophily, labels[first]
        places = within * starts[own] + rng.integers(np.where(within, sizes[own], len(tickets)))
        second = tickets[places]
        pairs = np.minimum(first, second).astype(np.int64) * nodes + np.maximum(first, second)
        return pairs[first != second]

    keys = np.empty(0, np.int64)
    while (missing := count - len(keys)) > 0:
        wanted = missing + count // 20 + 1
        batches = (draw(min(_BATCH, wanted - done)) for done in range(0, wanted, _BATCH))
        keys = np.sort(np.concatenate([keys, *batches]))
        keys = keys[np.diff(keys, prepend=-1) != 0]
    return np.divmod(np.delete(keys, rng.choice(len(keys), -missing, replace=False)), nodes)
