"""The extreme eigenvalues of a normalised adjacency, once its eigenvalue 1 is projected out."""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import eigh_tridiagonal

from dropedge_lab.smoothing.subspace import Subspace

# The tolerance on the residual. The eigenvalue's error is about its square over the spectral gap.
_TOLERANCE = 1e-8
# Only chain-like graphs, whose eigenvalues crowd towards 1, need so many; the error is about 1e-7.
_MAX_STEPS = 4000
_STEPS_BETWEEN_CHECKS = 10


def normalized(adjacency: sp.csr_array, degree: np.ndarray) -> sp.csr_array:
    """D^-½ A D^-½ in float64, with 1/0 = 0."""
    scale = np.divide(1, np.sqrt(degree), out=np.zeros_like(degree), where=degree > 0)
    values = np.repeat(scale, np.diff(adjacency.indptr)) * adjacency.data
    values *= scale[adjacency.indices]
    return sp.csr_array((values, adjacency.indices, adjacency.indptr), adjacency.shape)


def extreme_eigenvalue(matrix: sp.csr_array, subspace: Subspace, *, absolute: bool) -> float:
    """The largest eigenvalue, or absolute eigenvalue, of a symmetric matrix outside `subspace`.

    This is Lanczos's iteration with no restarts, and so three vectors in memory. ARPACK's restarts
    stall on long chains, and it would count the projected-out directions as eigenvalues of 0.
    """
    vector = subspace.residual(np.random.default_rng(0).standard_normal(matrix.shape[0]))
    vector /= _dot(vector, vector) ** 0.5
    previous, diagonal, off_diagonal = np.zeros_like(vector), list[float](), [0.0]
    for step in range(1, _MAX_STEPS + 1):
        product = matrix @ vector - off_diagonal[-1] * previous
        diagonal.append(_dot(product, vector))
        product = subspace.residual(product - diagonal[-1] * vector)
        off_diagonal.append(_dot(product, product) ** 0.5)
        if off_diagonal[-1] < _TOLERANCE or step % _STEPS_BETWEEN_CHECKS == 0:
            ends = [_ritz(diagonal, off_diagonal, end) for end in [step - 1, 0][: 1 + absolute]]
            ends = [(abs(value) if absolute else value, error) for value, error in ends]
            found = max(value for value, _ in ends)
            if all(value + error <= found + _TOLERANCE for value, error in ends):
                break
        previous, vector = vector, product / off_diagonal[-1]
    return min(found, 1.0)


def _ritz(diagonal: list[float], off_diagonal: list[float], index: int) -> tuple[float, float]:
    """An eigenvalue of the tridiagonal matrix, and how far it may be from one of the whole."""
    values, vectors = eigh_tridiagonal(
        diagonal, off_diagonal[1:-1], select="i", select_range=(index, index)
    )
    return float(values[0]), off_diagonal[-1] * abs(float(vectors[-1, 0]))


def _dot(one: np.ndarray, other: np.ndarray) -> float:
    # Not BLAS: on a busy machine, waking its threads for each product is tens of times slower.
    return float(np.einsum("i,i", one, other))
