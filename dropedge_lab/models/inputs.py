"""A graph's features and edges in the form that a model takes them."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp
import torch

from dropedge_lab.graph import Graph
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.direction import as_read
from dropedge_lab.ops.edges import Edges
from dropedge_lab.ops.normalization import NORMALIZATIONS
from dropedge_lab.ops.plain import Features
from dropedge_lab.ops.sparse import KnownProduct, SparseMatrix

# Below this share of non-zeros, features are multiplied as a sparse matrix.
_SPARSE_BELOW = 0.25


def input_features(graph: Graph, model: Backbone, device: torch.device) -> Features:
    """The features on the device: sparse if they are mostly zeros and the model accepts that."""
    features = graph.features
    stored = np.count_nonzero(features) if isinstance(features, np.ndarray) else features.nnz
    if model.sparse_input and stored < _SPARSE_BELOW * graph.num_nodes * graph.num_features:
        return SparseMatrix.from_scipy(sp.csr_array(features, copy=model.runs_user_code), device)
    if not isinstance(features, np.ndarray):
        return torch.as_tensor(features.toarray(), device=device)
    return torch.asarray(features, device=device, copy=model.runs_user_code or None)


def input_edges(graph: Graph, device: torch.device, is_lent: bool) -> Edges:
    """The edges on the device. If they are lent to the user's code, they share no memory."""
    if not is_lent:
        return Edges(graph.adjacency, device, graph.directed)
    edges = Edges(graph.adjacency.copy(), device, graph.directed)
    _ = edges.row  # It is made on first use, which would be too late for `Pristine` to watch it.
    return edges


def evaluation_inputs(
    graph: Graph, model: Backbone, normalization: str, device: torch.device
) -> tuple[Features, SparseMatrix]:
    """The features, and Â of the whole graph."""
    edges = input_edges(as_read(graph, model), device, model.runs_user_code)
    matrix = edges.normalized(model.normalization or NORMALIZATIONS[normalization])
    return input_features(graph, model, device), matrix


def for_validation(matrix: SparseMatrix, features: Features) -> SparseMatrix:
    """Â·X is the same in every validation, but is worth keeping only if X is dense anyway."""
    known = KnownProduct(features) if isinstance(features, torch.Tensor) else None
    return replace(matrix, known=known)
