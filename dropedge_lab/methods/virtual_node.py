"""A virtual node (Gilmer et al. 2017)."""

import numpy as np

from dropedge_lab.errors import check_number
from dropedge_lab.graph import Graph
from dropedge_lab.methods.method import Method


class VirtualNode(Method):
    """Adds a node that is joined to all others, both ways, so that any two are two hops apart.

    Its features are zeros, and it is never scored.

    weight: the weight of its edges.

    >>> import dropedge_lab as lab
    >>> graph, settings = lab.make_sbm(nodes=200, edges=500), lab.TrainSettings(epochs=5)
    >>> result = lab.fit(graph, lab.GCNb(depth=2), method=lab.VirtualNode(), settings=settings)
    >>> result.graph.num_nodes, result.graph.added
    (201, 1)
    """

    row_by_row = True
    cuda_graph_safe = True
    changes_only = "edges"

    def __init__(self, *, weight: float = 1.0) -> None:
        super().__init__()
        self.weight = check_number("method.weight", weight, 1e-6, 1e6)

    def transform(self, graph: Graph) -> Graph:
        hub = graph.num_nodes
        ends = np.stack([np.arange(hub), np.full(hub, hub)])
        return graph.with_nodes(1).with_edges(ends, ends[::-1], self.weight)
