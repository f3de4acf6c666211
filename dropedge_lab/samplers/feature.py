"""Feature-weighted dropping, as in §5.3.4 of Huang et al."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from dropedge_lab.errors import InputError, check_number
from dropedge_lab.graph import Graph
from dropedge_lab.ops.edges import Edges
from dropedge_lab.samplers.uniform import DropEdge, edge_of_entry

# Feature values compared at once, so that memory never grows with edges × features.
_BLOCK = 2**17


class FeatureDropEdge(DropEdge):
    """DropEdge that prefers to keep the edges between nodes with similar features.

    It keeps as many entries as `DropEdge`. They are drawn one after another without replacement,
    each with probability proportional to exp(−‖xᵢ−xⱼ‖²/2σ²).

    drop_rate, symmetric, layerwise: see `DropEdge`.
    sigma: σ. A smaller one prefers similar nodes more. Default: the edges' median ‖xᵢ−xⱼ‖.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> sampler = lab.FeatureDropEdge(drop_rate=0.5)
    >>> settings = lab.TrainSettings(epochs=5)
    >>> result = lab.fit(graph, lab.GCNb(depth=4), sampler=sampler, settings=settings)
    """

    cuda_graph_safe = True
    compares_features = True

    def __init__(
        self,
        *,
        drop_rate: float,
        sigma: float | None = None,
        symmetric: bool = False,
        layerwise: bool = False,
    ) -> None:
        super().__init__(drop_rate=drop_rate, symmetric=symmetric, layerwise=layerwise)
        self.sigma = None if sigma is None else check_number("sampler.sigma", sigma)
        if self.sigma == 0:
            raise InputError("sampler.sigma must be above 0; leave it out to use the median.")

    def prepare(self, graph: Graph, edges: Edges) -> None:  # type: ignore[override]
        if not self.drop_rate:
            return
        super().prepare(graph, edges)
        entries = graph.as_undirected().adjacency.tocoo()
        upper = entries.row < entries.col
        distances = _distances(graph.features, entries.row[upper], entries.col[upper])
        sigma = self.sigma or _default_sigma(distances)
        # Logarithms, since the weight of a far pair underflows and would tie with a farther one.
        of_edge = torch.as_tensor(-0.5 * (distances / sigma) ** 2, device=edges.device)
        self._log_weight = of_edge if self.symmetric else of_edge[edge_of_entry(edges)[0]]

    def choose(self, total: int, generator: torch.Generator) -> Tensor:
        # Adding Gumbel noise and taking the largest is the same as drawing one after another.
        uniform = torch.empty_like(self._log_weight).uniform_(generator=generator)
        keys = uniform.log_().neg_().log_().neg_().add_(self._log_weight)
        winners = keys.topk(self.kept_count(total), sorted=False).indices
        return torch.zeros_like(keys, dtype=torch.bool).index_fill_(0, winners, True)


def _distances(
    features: np.ndarray | sp.csr_array, source: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """‖xᵢ−xⱼ‖ for each pair."""
    width = features.shape[1]
    if not isinstance(features, np.ndarray):
        width = np.diff(features.indptr).max()
    step = max(1, _BLOCK // max(1, int(width)))
    squares = np.empty(source.size)
    for start in range(0, source.size, step):
        block = slice(start, start + step)
        gap = (features[source[block]] - features[target[block]]).astype(np.float64)
        squares[block] = gap.power(2).sum(axis=1) if sp.issparse(gap) else np.vecdot(gap, gap)
    return np.sqrt(squares)


def _default_sigma(distances: np.ndarray) -> float:
    """The median distance or, if that is 0, the median of the distances above 0."""
    if not distances.any():
        return 1.0
    return float(np.median(distances) or np.median(distances[distances > 0]))
