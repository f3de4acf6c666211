"""How alike the nodes' rows of a matrix H have become."""

import math
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from dropedge_lab.errors import InputError
from dropedge_lab.smoothing.subspace import Subspace, norm


@dataclass(frozen=True)
class Measures:
    """Measures of how smooth an N×C matrix H is. All are 0 if H is zero, and NaN if not finite.

    norm:              ‖H‖, the Frobenius norm.
    distance:          d_M(H), the distance to the subspace M in which H is fully smoothed.
    relative_distance: d_M(H)/‖H‖.
    dirichlet_energy:  tr(Hᵀ(I − Â)H)/‖H‖².
    mad:               the mean cosine distance over the edges between non-zero rows.
    numerical_rank:    ‖H‖²/‖H‖₂².
    """

    norm: float
    distance: float
    relative_distance: float
    dirichlet_energy: float
    mad: float
    numerical_rank: float


def as_array(values: Any) -> np.ndarray:
    if isinstance(values, torch.Tensor):
        return values.detach().cpu().to_dense().double().numpy()
    return np.asarray(values.toarray() if sp.issparse(values) else values)


def node_rows(h: Any, nodes: int) -> np.ndarray:
    """Any tensor or array with a row for each node, as an N×C array of float64."""
    rows = as_array(h)
    if rows.shape[:1] != (nodes,) or rows.dtype.kind not in "biuf":
        raise InputError(
            f"H must have a row of numbers for each of the {nodes:,} nodes; "
            f"got {rows.dtype.name} of shape {rows.shape}."
        )
    return rows.astype(np.float64, copy=False).reshape(nodes, -1)


def measure(
    h: np.ndarray, subspace: Subspace, propagation: sp.csr_array, adjacency: sp.csr_array
) -> Measures:
    size = norm(h)
    if not 0 < size < math.inf:
        return Measures(*[math.nan if size else 0.0] * len(fields(Measures)))
    unit = h / size
    residual = subspace.residual(unit)
    relative = norm(residual)
    # I − Â is zero on M, so the residual has the same energy as H, with less rounding error.
    energy = max(float(np.vdot(residual, residual - propagation @ residual)), 0.0)
    rank = spectral_norm(unit) ** -2
    return Measures(size, size * relative, relative, energy, _mad(unit, adjacency), rank)


def spectral_norm(matrix: np.ndarray | torch.Tensor) -> float:
    """The largest singular value."""
    matrix = as_array(matrix)
    size = norm(matrix)
    if not 0 < size < math.inf:
        return size
    tall = (matrix if matrix.shape[0] >= matrix.shape[1] else matrix.T) / size
    return size * float(np.linalg.eigvalsh(tall.T @ tall)[-1]) ** 0.5


def _mad(h: np.ndarray, adjacency: sp.csr_array) -> float:
    lengths = np.linalg.norm(h, axis=1, keepdims=True)
    directions = np.divide(h, lengths, out=np.zeros_like(h), where=lengths > 0)
    edges = sp.csr_array(
        (np.ones(adjacency.nnz), adjacency.indices, adjacency.indptr), adjacency.shape
    )
    alive = (lengths > 0).astype(np.float64)
    pairs = float(np.vdot(alive, edges @ alive))
    return max(1 - float(np.vdot(directions, edges @ directions)) / pairs, 0.0) if pairs else 0.0
