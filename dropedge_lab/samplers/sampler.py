"""The base class of every sampler."""

from typing import Any

from dropedge_lab.errors import check_flag, check_number
from dropedge_lab.graph import Graph
from dropedge_lab.methods.method import Method
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.user_code import lent
from dropedge_lab.ops.edges import Edges


class Sampler(Method):
    """The base class of every sampler: a `Method` that drops a share of the edges.

    A subclass overrides `keep` to drop edges anew in each epoch, or `rewire` to replace the graph
    for the whole run. A graph of E undirected edges has 2E entries in its adjacency A, one
    for each direction. For a model that reads direction, each arc is one entry.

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

    def __init__(self, *, drop_rate: float, layerwise: bool = False) -> None:
        super().__init__()
        self.drop_rate = check_number("drop_rate", drop_rate, 0, 1)
        self.layerwise = check_flag("sampler.layerwise", layerwise)

    def __setattr__(self, name: str, value: Any) -> None:
        # A sampler learns nothing, so a module that it holds is neither trained nor saved.
        object.__setattr__(self, name, value)

    def check(self, graph: Graph) -> None:  # type: ignore[override]
        """Raise InputError if this sampler cannot work on `graph`. It is called before training."""

    def prepare(self, graph: Graph, edges: Edges) -> None:  # type: ignore[override]
        """Compute once whatever `keep` needs. The graph has only the training labels."""

    def kept_count(self, total: int) -> int:
        """How many of `total` items stay at this drop rate."""
        return round(total * (1 - self.drop_rate))

    def draws_by_layer(self) -> bool:
        return self.layerwise

    def dropped_share(self) -> float:
        return self.drop_rate

    def on_model(self, model: Backbone) -> None:
        pass

    def on_graph(self, graph: Graph) -> None:
        super().on_graph(graph)
        self.check(lent(graph, self.check))

    def on_attach(self, graph: Graph) -> None:
        pass

    def on_edges(self, graph: Graph, edges: Edges) -> None:
        self.prepare(lent(graph, self.prepare), edges)
