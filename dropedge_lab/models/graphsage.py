"""GraphSAGE with the mean aggregator, in full batch (Hamilton, Ying and Leskovec 2017)."""

from dropedge_lab.models.backbone import TrainingDefaults
from dropedge_lab.models.gcn import GCNb
from dropedge_lab.ops.normalization import NEIGHBOUR_MEAN


class GraphSAGE(GCNb):
    """GraphSAGE in full batch: each layer combines a node with the mean of all its neighbours.

    Hₗ₊₁ = σ(Hₗ·W_self + D⁻¹A·Hₗ·W + b), whatever the run's normalisation. `SampledGraphSAGE` trains
    on mini-batches instead.

    depth, hidden, dropout, batch_norm: see `Convolutional`.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> model = lab.GraphSAGE(depth=2)
    >>> result = lab.fit(graph, model, settings=lab.TrainSettings(epochs=5))
    """

    training_defaults = TrainingDefaults(weight_decay=1e-4)
    normalization = NEIGHBOUR_MEAN
    reads_neighbours_only = True
    cuda_graph_safe = True

    def __init__(
        self, *, depth: int, hidden: int = 128, dropout: float = 0.8, batch_norm: bool = False
    ) -> None:
        super().__init__(
            depth=depth, hidden=hidden, dropout=dropout, self_weight=True, batch_norm=batch_norm
        )
