"""A small ring of nodes, on which a model is checked and measured before it trains."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from dropedge_lab.graph import Graph, Split, undirected
from dropedge_lab.ops.edges import Edges
from dropedge_lab.ops.normalization import NORMALIZATIONS
from dropedge_lab.ops.sparse import SparseMatrix

# No layer's width is likely to be a multiple of this, so a tensor's shape shows whether it has a
# row for each node or for each edge.
RING_NODES = 251
# Enough for a check that only has to run the model.
SMALL_RING_NODES = 31


def ring_of(graph: Graph, size: int = RING_NODES) -> Graph:
    """A ring of copies of the graph's training nodes, or of any nodes if it has none."""
    nodes, train = np.arange(size), graph.split.train
    examples = train[nodes % train.size] if train.size else nodes % graph.num_nodes
    return replace(
        graph,
        adjacency=undirected(size, nodes, np.roll(nodes, 1))[0],
        features=graph.features[examples],
        labels=graph.labels[examples],
        split=Split(nodes, nodes[:0], nodes[:0]),
        node_ids=None,
    )


def inputs_of(ring: Graph) -> tuple[Tensor, SparseMatrix]:
    """Dense features, which every model accepts, and an Â, both on the CPU."""
    features = ring.features if isinstance(ring.features, np.ndarray) else ring.features.toarray()
    edges = Edges(ring.adjacency, torch.device("cpu"))
    return torch.tensor(features), edges.normalized(NORMALIZATIONS["aug_rwalk"])
