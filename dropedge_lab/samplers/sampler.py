"""What a sampler is."""

from typing import Any, ClassVar

import scipy.sparse as sp
import torch
from torch import Tensor

from dropedge_lab.errors import check_flag, check_number
from dropedge_lab.graph import Graph
from dropedge_lab.ops.edges import Edges


class Sampler:
    """Chooses the edges that training sees. A subclass overrides `keep`, or `rewire`.

    drop_rate: p, the share of edges dropped.
    layerwise: draw anew for each layer, not once an epoch.
    """

    # A `rewire` that reuses a stored graph sets this to the time that making the graph took.
    rewire_seconds: float | None = None
    # `keep` runs the same operations in every epoch, and reads no value back from the device, so a
    # GPU may replay it without Python. Each class makes this promise itself: it is not inherited.
    cuda_graph_safe: ClassVar[bool] = True

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.cuda_graph_safe = vars(cls).get("cuda_graph_safe", False)

    def __init__(self, *, drop_rate: float, layerwise: bool = False) -> None:
        self.drop_rate = check_number("drop_rate", drop_rate, 0, 1)
        self.layerwise = check_flag("sampler.layerwise", layerwise)

    def check(self, graph: Graph) -> None:
        """Raise InputError if this sampler cannot work on `graph`. Quick: no training has begun."""

    def rewire(self, graph: Graph, seed: int) -> sp.csr_array:
        """The symmetric adjacency for the whole run, evaluation included."""
        return graph.adjacency

    @classmethod
    def replaces_graph(cls) -> bool:
        """Whether it overrides `rewire`, so that a run never sees the real edges."""
        return cls.rewire is not Sampler.rewire

    def prepare(self, graph: Graph, edges: Edges) -> None:
        """Compute once whatever `keep` needs. The graph has only the training labels."""

    def keep(self, edges: Edges, generator: torch.Generator) -> Tensor | None:
        """One draw: a boolean for each of the `len(edges)` entries, or None to keep them all."""
        return None

    def kept_count(self, total: int) -> int:
        """How many of `total` items stay at this drop rate."""
        return round(total * (1 - self.drop_rate))
