"""A small ring of nodes, on which a model is checked and measured before it trains."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from dropedge_lab.graph import Graph, Split, undirected
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.inputs import input_features
from dropedge_lab.ops.edges import Edges
from dropedge_lab.ops.normalization import NORMALIZATIONS
from dropedge_lab.ops.plain import Features
from dropedge_lab.ops.sparse import SparseMatrix

# No layer's width is likely to be a multiple of this, so a tensor's shape shows whether it has a
# row for each node or for each edge.
RING_NODES = 251


def ring_adjacency() -> sp.csr_array:
    nodes = np.arange(RING_NODES)
    return undirected(RING_NODES, nodes, np.roll(nodes, 1))[0]


def ring_of(graph: Graph) -> Graph:
    """A ring of copies of the graph's training nodes, or of any nodes if it has none."""
    nodes, train = np.arange(RING_NODES), graph.split.train
    examples = train[nodes % train.size] if train.size else nodes % graph.num_nodes
    return replace(
        graph,
        adjacency=ring_adjacency(),
        features=graph.features[examples],
        labels=graph.labels[examples],
        split=Split(nodes, nodes[:0], nodes[:0]),
        node_ids=None,
        edge_table=None,
        added=0,
        views=(),
    )


def inputs_of(ring: Graph) -> tuple[Tensor, SparseMatrix]:
    """Dense features, which every model accepts, and an Â, both on the CPU."""
    features = ring.features if isinstance(ring.features, np.ndarray) else ring.features.toarray()
    edges = Edges(ring.adjacency, torch.device("cpu"))
    return torch.tensor(features), edges.normalized(NORMALIZATIONS["aug_rwalk"])


def labelled_features(
    ring: Graph, model: Backbone, device: torch.device
) -> tuple[Features, Tensor, Tensor]:
    """What a training pass takes beside Â: the features, the nodes and their labels."""
    parts = ring.split.train, ring.task.targets(ring.labels)
    nodes, labels = (torch.tensor(v, device=device) for v in parts)
    return input_features(ring, model, device), nodes, labels
