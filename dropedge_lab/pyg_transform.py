"""Apply a PyTorch Geometric transform to a graph's matrices, for `Graph.with_pyg`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch_geometric.data import Data

from dropedge_lab.errors import InputError

_OF_EDGES = ("edge_index", "edge_attr", "edge_weight", "edge_type")


def applied(
    transform: Callable[[Any], Any], adjacency: sp.csr_array, features: np.ndarray | sp.csr_array
) -> tuple[sp.csr_array, np.ndarray | sp.csr_array]:
    """The new adjacency and features. Sparse features stay sparse."""
    entries, numbers = adjacency.tocoo(), torch.arange(adjacency.shape[0])
    given = Data(
        x=torch.tensor(features if isinstance(features, np.ndarray) else features.toarray()),
        edge_index=torch.tensor(np.stack(entries.coords), dtype=torch.int64),
        edge_weight=torch.tensor(entries.data) if (entries.data != 1).any() else None,
        n_id=numbers.clone(),
    )
    data = transform(given)
    if not data.get("n_id", numbers)[: len(numbers)].equal(numbers):
        raise InputError(
            f"{transform!r} removes or reorders nodes, but a transform may only append them. To "
            "leave a node out, remove its edges."
        )
    nodes = len(data.x)
    columns = [
        value.reshape(nodes, -1).float()
        for key, value in sorted(data.items())
        if key not in ("x", "n_id", *_OF_EDGES) and getattr(value, "shape", ())[:1] == (nodes,)
    ]
    x = torch.cat([data.x.float(), *columns], 1).numpy(force=True)
    return _adjacency(data, adjacency), x if isinstance(features, np.ndarray) else sp.csr_array(x)


def _adjacency(data: Any, before: sp.csr_array) -> sp.csr_array:
    """Some transforms, such as GDC, give their weights as `edge_attr`, and some give none."""
    ends, shape = tuple(data.edge_index.numpy()), (len(data.x), len(data.x))
    for weights in (data.edge_attr, data.edge_weight):
        if weights is not None and weights.numel() == len(ends[0]):
            return sp.csr_array((weights.numpy(force=True).ravel(), ends), shape)
    pattern, before = sp.csr_array((np.ones(len(ends[0])), ends), shape).sign(), before.copy()
    before.resize(shape)
    # An edge that stays keeps its weight, and a new one weighs 1.
    return pattern * before + (pattern - pattern * before.sign())
