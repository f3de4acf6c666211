"""Classifying by the Laplacian exponential diffusion kernel (Fouss et al. 2006)."""

import math
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from dropedge_lab.errors import InputError, check_number
from dropedge_lab.graph import Graph
from dropedge_lab.models.backbone import Backbone, TrainingDefaults
from dropedge_lab.models.hooks import observed
from dropedge_lab.ops import functional
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.entries import Entries, row_sums
from dropedge_lab.ops.normalization import NORMALIZATIONS
from dropedge_lab.ops.plain import Features
from dropedge_lab.ops.sparse import SparseMatrix

# The limit on α times the largest degree, which is about the number of sparse products needed.
MAX_RATE = 100_000
# Added before the logarithm, to keep the loss finite where no heat of a class reaches a node.
_LEAST_SHARE = 1e-6


class KLED(Backbone):
    """KLED: label propagation by heat diffusion, with no features, parameters or depth.

    The heat is exp(−αL)·Y, with L = D − A and Y the one-hot labels of the training nodes. A node's
    scores are the logarithms of each class's share of its heat or, if no heat reaches it, of the
    training set. The model stores the labels, so it predicts only on the graph it was trained on.

    alpha: α, the diffusion time. A larger one spreads the labels further.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> result = lab.fit(graph, lab.KLED(alpha=0.5), settings=lab.TrainSettings(epochs=1))
    """

    training_defaults = TrainingDefaults(epochs=1)
    sparse_input = True
    # A can be recovered from this Â, whose diagonal is 1/(d+1).
    normalization = NORMALIZATIONS["aug_rwalk"]
    labels: Tensor
    tied_to_graph = True
    reads_features = False
    tasks = ("classes",)

    def __init__(self, *, alpha: float = 0.1) -> None:
        super().__init__(depth=1)
        self.alpha = check_number("model.alpha", alpha)

    def build(self, features: int, classes: int) -> None:
        self.classes = classes
        self.register_buffer("labels", torch.empty(0, dtype=torch.int64))

    def prepare(self, graph: Graph) -> None:
        if graph.seen_in_training is not None:
            raise InputError(
                "KLED spreads labels within the graph that it was trained on, and an inductive "
                "graph or a time split hides other nodes from training. Choose a model that reads "
                "features."
            )
        self.labels = torch.tensor(graph.labels, device=self.labels.device)

    def forward(self, x: Features, adjacency: Adjacency) -> Tensor:
        matrix = adjacency.draw()
        if matrix.shape[0] != len(self.labels):
            raise InputError(
                f"This KLED holds the labels of a graph of {len(self.labels):,} nodes, and cannot "
                f"predict on one of {matrix.shape[0]:,}. Train it on the new graph."
            )
        classes = torch.arange(self.classes, device=self.labels.device)
        known = (self.labels[:, None] == classes).to(matrix.values.dtype)
        heat = _diffused(matrix, known, self.alpha)
        heat = torch.where(heat.sum(1, keepdim=True) > 0, heat, known.sum(0))
        return observed((heat / heat.sum(1, keepdim=True) + _LEAST_SHARE).log())

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *args: Any) -> None:
        # Resize the buffer first, since `build` does not know the number of nodes.
        self.labels = self.labels.new_empty(state.get(f"{prefix}labels", self.labels).shape)
        super()._load_from_state_dict(state, prefix, *args)


def _diffused(matrix: SparseMatrix, heat: Tensor, alpha: float) -> Tensor:
    """exp(−αL)·heat = Σₖ Poisson(k; αc)·(I − L/c)ᵏ·heat, with c the largest degree.

    No term is negative, so nothing cancels, as it would in Taylor's series of −αL.
    """
    step, largest = _lazy_walk(matrix)
    rate = alpha * largest
    if rate > MAX_RATE:
        raise InputError(
            f"model.alpha={alpha:g} times the largest weighted degree, {largest:g}, is over "
            f"KLED's limit of {MAX_RATE:,}. Lower model.alpha, or scale the edge weights down."
        )
    if not rate:
        return heat
    total = math.exp(-rate) * heat
    # The terms left out weigh less than 1e-10.
    for k in range(1, math.ceil(rate + 7 * math.sqrt(rate)) + 16):
        heat = functional.propagate(step, heat)
        total.add_(heat, alpha=math.exp(k * math.log(rate) - rate - math.lgamma(k + 1)))
    return total


def _lazy_walk(matrix: SparseMatrix) -> tuple[SparseMatrix, float]:
    """The lazy random walk I − L/c, and the largest degree c, from `matrix` = (D+I)⁻¹(A+I)."""
    nodes = matrix.shape[0]
    entries = Entries.of_rows(matrix, torch.arange(nodes, device=matrix.values.device))
    diagonal = entries.row == entries.column
    weights = entries.value / entries.value[diagonal][entries.row] * ~diagonal
    pattern = replace(entries, value=weights).matrix()
    degree = row_sums(pattern.rows, nodes)
    largest = float(degree.max())
    values = torch.where(diagonal, largest - degree[entries.row], weights) / (largest or 1)
    return pattern.with_values(values), largest
