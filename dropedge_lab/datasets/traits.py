"""The degree and local homophily of nodes, by which `report groups=` divides the test set."""

import numpy as np

from dropedge_lab.graph import Graph


def traits(graph: Graph, nodes: np.ndarray) -> dict[str, np.ndarray]:
    """Direction and weights are ignored. It reads every known label, so it is not for training.

    degree:    the number of neighbours.
    homophily: the share of the labelled neighbours that are like the node; NaN if it has none.
    """
    arcs = graph.adjacency
    near = arcs[nodes] + arcs[:, nodes].T if graph.directed else arcs[nodes]
    degree = np.diff(near.indptr)
    own, other = np.repeat(np.arange(len(nodes)), degree), near.indices
    own, other = (ends[graph.is_labelled[other]] for ends in (own, other))
    alike = np.bincount(own, _likeness(graph, nodes[own], other), len(nodes))
    with np.errstate(invalid="ignore"):
        homophily = alike / np.bincount(own, minlength=len(nodes))
    return {"degree": degree, "homophily": homophily.astype(np.float32)}


def _likeness(graph: Graph, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """The same class; the same side of the median; or the share of their labels that both have."""
    labels = graph.labels
    if labels.ndim == 2:
        bits = np.packbits(labels == 1, axis=1)
        both, either = (
            np.bitwise_count(join(bits[ours], bits[theirs])).sum(1)
            for join in (np.bitwise_and, np.bitwise_or)
        )
        return np.where(either, both / np.maximum(either, 1), 1)
    if labels.dtype.kind == "f":
        labels = labels > np.nanmedian(labels)
    return np.asarray(labels[ours] == labels[theirs])
