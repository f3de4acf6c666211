"""DropNode, which Huang et al. compare with DropEdge in §4.3."""

import torch
from torch import Tensor

from dropedge_lab.ops.edges import Edges, choose
from dropedge_lab.samplers.sampler import Sampler


class DropNode(Sampler):
    """Keeps exactly round(N·(1−p)) nodes, uniformly, and the edges between them.

    About (1−p)² of the edges stay. A dropped node is isolated: it keeps its features and its
    place in the loss.
    """

    cuda_graph_safe = True

    def keep(self, edges: Edges, generator: torch.Generator) -> Tensor | None:
        if not self.drop_rate:
            return None
        kept = choose(edges.num_nodes, self.kept_count(edges.num_nodes), generator)
        return kept.index_select(0, edges.row) & kept.index_select(0, edges.column)
