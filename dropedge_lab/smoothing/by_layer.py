"""One measure of smoothing for each layer, cheap enough to take after every training."""

import math
from functools import partial

import torch
from torch import Tensor

from dropedge_lab.graph import Graph
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.inputs import evaluation_inputs
from dropedge_lab.models.observation import observe
from dropedge_lab.models.user_code import Pristine
from dropedge_lab.ops.sparse import Csr


def smoothing_by_layer(
    graph: Graph, model: Backbone, normalization: str, device: str | torch.device
) -> list[float]:
    """The mean cosine distance between neighbours in each layer, the class scores last.

    This is the `mad` of `diagnose`. It is 0 once neighbours' rows point the same way, whatever
    their lengths, and NaN if a layer overflows. The list is empty if only the scores can be seen.
    """
    device = torch.device(device)
    adjacency = graph.without_added().as_undirected().adjacency
    pattern = adjacency.indptr, adjacency.indices
    indptr, indices = (torch.as_tensor(part, dtype=torch.int32, device=device) for part in pattern)
    neighbours = Csr(indptr, indices, torch.ones(len(indices), device=device))
    distances: list[float] = []

    def see(h: Tensor, weight: Tensor | None) -> None:
        distances.append(_distance(h.reshape(len(h), -1)[: adjacency.shape[0]], neighbours))

    with torch.no_grad():
        inputs = partial(evaluation_inputs, graph, model, normalization, device)
        observe(model.to(device).eval(), Pristine(inputs, model.runs_user_code), see)
    return distances if len(distances) > 1 or model.depth == 1 else []


def _distance(h: Tensor, neighbours: Csr) -> float:
    """The mean over the edges between non-zero rows."""
    largest = h.abs().amax(1, keepdim=True)
    if not largest.isfinite().all():
        return math.nan
    # Dividing by the largest value first keeps the squares in range. Doubles keep 1 − cos exact.
    directions = torch.nn.functional.normalize((h / largest.where(largest > 0, 1)).double())
    alive = (largest > 0).double()
    pairs = float((alive * neighbours.times(alive)).sum())
    cosines = float(directions.flatten() @ neighbours.times(directions).flatten())
    return max(1 - cosines / pairs, 0.0) if pairs else 0.0
