"""GraphSAGE with the mean aggregator, in full batch (Hamilton, Ying and Leskovec 2017)."""

from dropedge_lab.models.gcn import GCNb
from dropedge_lab.ops.normalization import NEIGHBOUR_MEAN


class GraphSAGE(GCNb):
    """Hₗ₊₁ = σ(Hₗ·W_self + D⁻¹A·Hₗ·W + b)."""

    normalization = NEIGHBOUR_MEAN
    reads_neighbours_only = True
    cuda_graph_safe = True

    def __init__(
        self, *, depth: int, hidden: int = 128, dropout: float = 0.8, batch_norm: bool = False
    ) -> None:
        super().__init__(
            depth=depth, hidden=hidden, dropout=dropout, self_weight=True, batch_norm=batch_norm
        )
