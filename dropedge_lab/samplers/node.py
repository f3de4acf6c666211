"""DropNode, which Huang et al. compare with DropEdge in §4.3."""

import torch
from torch import Tensor

from dropedge_lab.ops.edges import Edges, choose
from dropedge_lab.samplers.sampler import Sampler


class DropNode(Sampler):
    """DropNode: train each epoch on the edges within a new random subset of the nodes.

    It keeps exactly round(N·(1−p)) nodes, uniformly, so about (1−p)² of the edges stay. A dropped
    node is only isolated: it keeps its features, and still counts in the loss.

    drop_rate: p, the share of nodes to drop.
    layerwise: see `Sampler`.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> sampler = lab.DropNode(drop_rate=0.2)
    >>> settings = lab.TrainSettings(epochs=5)
    >>> result = lab.fit(graph, lab.GCNb(depth=4), sampler=sampler, settings=settings)
    """

    cuda_graph_safe = True

    def keep(self, edges: Edges, generator: torch.Generator) -> Tensor | None:
        if not self.drop_rate:
            return None
        kept = choose(edges.num_nodes, self.kept_count(edges.num_nodes), generator)
        return kept.index_select(0, edges.row) & kept.index_select(0, edges.column)
