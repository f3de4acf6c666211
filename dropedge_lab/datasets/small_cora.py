"""Small-Cora, the subgraph on which §5.1 of Huang et al. plots over-smoothing."""

from pathlib import Path

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, connected_components
from scipy.sparse.linalg import svds

from dropedge_lab.datasets.planetoid import load_planetoid
from dropedge_lab.graph import Graph, Split

_LARGE, _SMALL = 654, 26


def load_small_cora(*, data_dir: str | Path | None = None, download: bool = True) -> Graph:
    """Load Small-Cora: two components of Cora with 2-D features, for plotting over-smoothing.

    The paper gives their sizes, 654 and 26 nodes, but not how it chose them. These are the nodes
    that a breadth-first search from Cora's node 0 reaches first, and Cora's own component of 26
    nodes. The features are a truncated SVD of their word vectors. There is no split.

    data_dir, download: see `load_planetoid`.

    >>> import dropedge_lab as lab
    >>> lab.load_small_cora().features.shape  # doctest: +SKIP
    (680, 2)
    """
    cora = load_planetoid("cora", data_dir=data_dir, download=download)
    component = connected_components(cora.adjacency)[1]
    small = np.flatnonzero(np.bincount(component)[component] == _SMALL)
    large = breadth_first_order(cora.adjacency, 0, return_predecessors=False)[:_LARGE]
    nodes = np.concatenate([large, small])
    left, values, _ = svds(cora.features[nodes].astype(np.float64), 2, rng=0)
    features = (left * values)[:, np.argsort(-values)]
    # A singular vector's sign is arbitrary, so make its largest entry positive.
    features *= np.sign(features[np.abs(features).argmax(0), [0, 1]])
    nothing = np.empty(0, np.int64)
    return Graph(
        cora.adjacency[nodes][:, nodes],
        features,
        cora.labels[nodes],
        Split(nothing, nothing, nothing, "none"),
        name="small_cora",
        class_names=cora.class_names,
        node_ids=cora.ids[nodes],
    )
