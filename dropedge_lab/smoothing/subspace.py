"""The subspace M that repeated products with Â converge to (Definition 1 of Huang et al.)."""

import numpy as np
import scipy.sparse as sp


class Subspace:
    """M, the span of Ê, which has a unit column for each component: ∝ √degree on it, else 0.

    component: each node's component, counted from 0.
    degree:    each node's degree, with its self-loop if the matrix has one. An isolated node's may
               be 0.
    """

    def __init__(self, component: np.ndarray, degree: np.ndarray) -> None:
        mass = np.where(degree > 0, degree, 1.0)
        entries = np.sqrt(mass / np.bincount(component, mass)[component])
        self.basis = sp.csr_array((entries, component, np.arange(component.size + 1)))
        self._transposed = self.basis.T.tocsr()

    def residual(self, h: np.ndarray) -> np.ndarray:
        """The part of H outside M: H − ÊÊᵀH."""
        return h - self.basis @ (self._transposed @ h)

    def distance(self, h: np.ndarray | sp.csr_array) -> float:
        """d_M(H), the residual's Frobenius norm."""
        if isinstance(h, np.ndarray):
            return norm(self.residual(h))
        # Use Pythagoras, since the residual would be dense. That is inexact below 1e-8·‖H‖, but
        # only input features are sparse, and they are far from M.
        whole, within = norm(h.data), norm((self._transposed @ h).data)
        return max((whole - within) * (whole + within), 0) ** 0.5


def norm(values: np.ndarray) -> float:
    """The Frobenius norm, even of values whose squares would overflow or vanish."""
    largest = float(np.abs(values).max(initial=0))
    return largest * float(np.linalg.norm(values / largest)) if 0 < largest < np.inf else largest
