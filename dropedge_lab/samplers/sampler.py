"""The base class of every sampler."""

from collections.abc import Iterator
from typing import Any, ClassVar

import scipy.sparse as sp
import torch
from torch import Tensor

from dropedge_lab.errors import check_flag, check_number
from dropedge_lab.graph import Graph
from dropedge_lab.ops.edges import Edges


class Sampler:
    """The base class of every sampler: it chooses the edges that training sees.

    A subclass overrides `keep` to drop edges anew in each epoch, or `rewire` to replace the graph
    for the whole run. The base class keeps every edge. A graph of E undirected edges has 2E
    entries in its adjacency A, one for each direction.

    drop_rate: p, the share of edges to drop, from 0 to 1.
    layerwise: draw anew for each layer, and not once an epoch.

    >>> import torch
    >>> import dropedge_lab as lab
    >>> class CoinFlip(lab.Sampler):
    ...     def keep(self, edges, generator):
    ...         chance = torch.rand(len(edges), generator=generator, device=edges.device)
    ...         return chance >= self.drop_rate
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> sampler, settings = CoinFlip(drop_rate=0.5), lab.TrainSettings(epochs=5)
    >>> result = lab.fit(graph, lab.GCNb(depth=4), sampler=sampler, settings=settings)
    """

    # A `rewire` that reuses a stored graph sets this to the time that making the graph took.
    rewire_seconds: float | None = None
    # `keep` runs the same operations in every epoch, and reads no value back from the device, so a
    # GPU may replay it as a CUDA graph. A subclass does not inherit this declaration.
    cuda_graph_safe: ClassVar[bool] = True

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.cuda_graph_safe = vars(cls).get("cuda_graph_safe", False)

    def __init__(self, *, drop_rate: float, layerwise: bool = False) -> None:
        self.drop_rate = check_number("drop_rate", drop_rate, 0, 1)
        self.layerwise = check_flag("sampler.layerwise", layerwise)

    def check(self, graph: Graph) -> None:
        """Raise InputError if this sampler cannot work on `graph`. It is called before training."""

    def rewire(self, graph: Graph, seed: int) -> sp.csr_array:
        """Return the symmetric N×N adjacency that the whole run uses, evaluation included."""
        return graph.adjacency

    @classmethod
    def replaces_graph(cls) -> bool:
        """Whether it overrides `rewire`, so that a run never sees the real edges."""
        return cls.rewire is not Sampler.rewire

    def prepare(self, graph: Graph, edges: Edges) -> None:
        """Compute once whatever `keep` needs. The graph has only the training labels."""

    def keep(self, edges: Edges, generator: torch.Generator) -> Tensor | None:
        """Draw the entries to keep: `len(edges)` booleans, or None to keep them all."""
        return None

    def keep_by_layer(
        self, edges: Edges, generator: torch.Generator, layers: int
    ) -> Iterator[Tensor | None]:
        """Yield what each of a pass's `layers` products keeps, if `layerwise`. It must not end."""
        while True:
            yield self.keep(edges, generator)

    @classmethod
    def counts_layers(cls) -> bool:
        """Whether it overrides `keep_by_layer`, and so needs the exact number of products."""
        return cls.keep_by_layer is not Sampler.keep_by_layer

    def kept_count(self, total: int) -> int:
        """How many of `total` items stay at this drop rate."""
        return round(total * (1 - self.drop_rate))
