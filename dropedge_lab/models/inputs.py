"""A graph's features in the form that a model takes them."""

import numpy as np
import scipy.sparse as sp
import torch

from dropedge_lab.graph import Graph
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.ops.plain import Features
from dropedge_lab.ops.sparse import SparseMatrix

# Below this share of non-zeros, features are multiplied as a sparse matrix.
_SPARSE_BELOW = 0.25


def input_features(graph: Graph, model: Backbone, device: torch.device) -> Features:
    """The features on the device: sparse if they are mostly zeros and the model accepts that."""
    features = graph.features
    stored = np.count_nonzero(features) if isinstance(features, np.ndarray) else features.nnz
    if model.sparse_input and stored < _SPARSE_BELOW * graph.num_nodes * graph.num_features:
        return SparseMatrix.from_scipy(sp.csr_array(features), device)
    dense = features if isinstance(features, np.ndarray) else features.toarray()
    return torch.as_tensor(dense, device=device)
