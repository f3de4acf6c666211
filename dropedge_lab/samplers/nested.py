"""Layer-dependent DropEdge (Han et al., "DropEdge++"), with a uniform draw."""

from collections.abc import Iterator

import torch
from torch import Tensor

from dropedge_lab.errors import check_number
from dropedge_lab.ops.edges import Edges, choose
from dropedge_lab.samplers.sampler import Sampler


class NestedDropEdge(Sampler):
    """Layer-dependent DropEdge: each layer keeps the edges of the one before it, and some more.

    Layer l of L, from 0 at the input, keeps the share (1−p) + a·p·l/(L−1) of the adjacency's
    entries, drawn uniformly. Each product with Â counts as a layer, and is renormalised.

    drop_rate: p, the share that the first layer drops.
    growth:    a, how much of that the last layer gets back: 0 is DropEdge, and 1 is all of it.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> sampler = lab.NestedDropEdge(drop_rate=0.7, growth=1)
    >>> settings = lab.TrainSettings(epochs=5)
    >>> result = lab.fit(graph, lab.GCNb(depth=4), sampler=sampler, settings=settings)
    """

    cuda_graph_safe = True

    def __init__(self, *, drop_rate: float, growth: float = 0.5) -> None:
        super().__init__(drop_rate=drop_rate, layerwise=True)
        self.growth = check_number("sampler.growth", growth, 0, 1)

    def keep(self, edges: Edges, generator: torch.Generator) -> Tensor | None:
        """The first layer's entries."""
        return choose(len(edges), self.kept_count(len(edges)), generator)

    def keep_by_layer(
        self, edges: Edges, generator: torch.Generator, layers: int
    ) -> Iterator[Tensor | None]:
        total, step = len(edges), self.growth / max(layers - 1, 1)
        while True:
            rank = torch.randperm(total, generator=generator, device=edges.device)
            for layer in range(max(layers, 1)):
                count = round(total * (1 - self.drop_rate * (1 - layer * step)))
                yield rank < count if count < total else None
