"""DropEdge, as in §4.2 of Huang et al."""

import torch
from torch import Tensor

from dropedge_lab.errors import check_flag
from dropedge_lab.graph import Graph
from dropedge_lab.ops.edges import Edges, choose
from dropedge_lab.samplers.sampler import Sampler


class DropEdge(Sampler):
    """DropEdge: train each epoch on a new random subset of the edges. Evaluation uses them all.

    It keeps exactly round(2E·(1−p)) of the adjacency's 2E entries, uniformly and without
    replacement, so an edge may stay in one direction only.

    drop_rate, layerwise: see `Sampler`.
    symmetric: keep round(E·(1−p)) edges, each in both directions, as the theorems assume. On a
               directed graph, E counts the pairs of nodes, and a pair's arcs go together.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> sampler = lab.DropEdge(drop_rate=0.5)
    >>> settings = lab.TrainSettings(epochs=5)
    >>> result = lab.fit(graph, lab.GCNb(depth=4), sampler=sampler, settings=settings)
    """

    cuda_graph_safe = True

    def __init__(self, *, drop_rate: float, symmetric: bool = False, layerwise: bool = False):
        super().__init__(drop_rate=drop_rate, layerwise=layerwise)
        self.symmetric = check_flag("sampler.symmetric", symmetric)

    def prepare(self, graph: Graph, edges: Edges) -> None:  # type: ignore[override]
        if self.symmetric:
            self._edge_of_entry, self._edge_count = edge_of_entry(edges)

    def keep(self, edges: Edges, generator: torch.Generator) -> Tensor | None:
        if not self.drop_rate:
            return None
        total = self._edge_count if self.symmetric else len(edges)
        kept = self.choose(total, generator)
        return kept[self._edge_of_entry] if self.symmetric else kept

    def choose(self, total: int, generator: torch.Generator) -> Tensor:
        """A boolean mask of the entries, or of the edges if symmetric, that stay out of `total`."""
        return choose(total, self.kept_count(total), generator)


def edge_of_entry(edges: Edges) -> tuple[Tensor, int]:
    """Each entry's undirected edge, numbered by its lower end and then its higher; and how many."""
    row, column = edges.row, edges.column
    if edges.directed:
        pairs = row.minimum(column).long() * edges.num_nodes + row.maximum(column)
        distinct, numbers = pairs.unique(return_inverse=True)
        return numbers, len(distinct)
    # The entries above the diagonal are in that order already, which saves the sort.
    upper = row < column
    rank = upper.cumsum(0) - 1
    return torch.where(upper, rank, rank[edges.mirror]), len(edges) // 2
