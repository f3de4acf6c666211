"""The four theorems of Huang et al., for one graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from dropedge_lab.errors import InputError, check_count, check_number
from dropedge_lab.graph import Graph
from dropedge_lab.smoothing.measures import Measures, as_array, measure, node_rows
from dropedge_lab.smoothing.spectrum import extreme_eigenvalue, normalized
from dropedge_lab.smoothing.subspace import Subspace, norm


@dataclass(frozen=True)
class Contraction:
    """Theorem 2 for one layer: d_M(Hₗ₊₁) ≤ v·d_M(Hₗ) + c; v is `factor`, and c is `offset`."""

    factor: float
    offset: float

    @property
    def radius(self) -> float | None:
        """r = c/(1 − v), the limit of the bound over many such layers; None unless v < 1."""
        return self.offset / (1 - self.factor) if self.factor < 1 else None

    def bound(self, distance: float) -> float:
        """The most that d_M can be after the layer, given what it was before."""
        return self.factor * distance + self.offset


class Smoothing:
    """Measures how quickly graph convolutions over-smooth on a graph, with or without DropEdge.

    Repeated products with Â = (D+I)^-½ (A+I) (D+I)^-½ bring any N×C matrix H towards a subspace M,
    in which a node's row depends only on its degree and its connected component. Each product
    multiplies H's distance to M, d_M(H), by at most λ. Everything is sparse, and in float64.

    graph: the graph. Only its edges are used, and without their direction: the theorems need a
           symmetric Â.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> smoothing, h = lab.Smoothing(graph), graph.features
    >>> smoothing.distance(smoothing.propagate(h)) <= smoothing.lambda_ * smoothing.distance(h)
    True
    >>> smoothing.expected(drop_rate=0.5).lambda_ > smoothing.lambda_  # DropEdge slows it down.
    True
    """

    def __init__(self, graph: Graph) -> None:
        if not isinstance(graph, Graph):
            raise InputError(
                f"Smoothing takes a Graph; got {type(graph).__name__}. "
                "Make one with from_pyg, from_networkx or from_scipy."
            )
        self._adjacency = graph.as_undirected().adjacency.astype(np.float64)

    @property
    def components(self) -> int:
        """The dimension of M: the number of connected components, isolated nodes included."""
        return int(self._component.max()) + 1

    @property
    def component(self) -> np.ndarray:
        """Each node's component."""
        return self._component.copy()

    @cached_property
    def lambda_(self) -> float:
        """λ: Â's largest absolute eigenvalue outside M. With no edges it is 1, its limit."""
        return self._eigenvalue(absolute=True)

    @cached_property
    def signed_lambda(self) -> float:
        """Â's largest eigenvalue outside M. It is λ unless a negative one is greater in size."""
        return self._eigenvalue(absolute=False)

    def propagate(self, h: Any) -> np.ndarray:
        """Â·H."""
        return self._propagation @ self._rows(h)

    def distance(self, h: Any) -> float:
        """d_M(H), for any tensor or array with a row for each node."""
        if sp.issparse(h) and h.ndim == 2 and h.shape[0] == self._degree.size:
            return self._subspace.distance(sp.csr_array(h).astype(np.float64))
        return self._subspace.distance(self._rows(h))

    def measure(self, h: Any) -> Measures:
        """d_M(H) and the other measures of smoothness."""
        return measure(self._rows(h), self._subspace, self._propagation, self._adjacency)

    def contraction(
        self,
        *,
        s: float = 1.0,
        bias: Any = None,
        alpha: float = 0.0,
        teleport: float = 0.0,
        start: Any = None,
    ) -> Contraction:
        """Theorem 2 for H ← σ((1−β)·Â·H·W + b) + α·H + β·H₀, where σ is ReLU or nothing.

        s:        W's largest singular value.
        bias:     the vector b.
        alpha:    ResGCN's α.
        teleport: APPNP's β.
        start:    APPNP's H₀.
        """
        check_number("teleport", teleport, 0, 1)
        factor = (1 - teleport) * check_number("s", s) * self.lambda_ + check_number("alpha", alpha)
        offset = 0.0
        if teleport:
            if start is None:
                raise InputError("teleport needs start, the matrix H₀ that each step returns to.")
            offset += teleport * self.distance(start)
        if bias is not None:
            offset += norm(as_array(bias).astype(np.float64)) * self._distance_of_ones
        return Contraction(factor, offset)

    def expected(self, drop_rate: float) -> "Smoothing":
        """The expected graph under DropEdge, (1−p)·A, whose λ is Theorem 3's λ(p)."""
        kept = 1 - check_number("drop_rate", drop_rate, 0, 1)
        return self._with_adjacency(kept * self._adjacency) if drop_rate else self

    def sampled(self, drop_rate: float, seed: int = 0) -> "Smoothing":
        """The graph after one draw of DropEdge: round(E·(1−p)) edges, each in both directions.

        With the same seed, a higher rate keeps a subset of a lower rate's edges.
        """
        check_number("drop_rate", drop_rate, 0, 1)
        rng = np.random.default_rng(check_count("seed", seed, low=0))
        if not drop_rate:
            return self
        upper = sp.triu(self._adjacency, format="csr")
        upper.data *= rng.permutation(upper.nnz) < round(upper.nnz * (1 - drop_rate))
        return self._with_adjacency(upper + upper.T)

    def bounds(self, drop_rate: float) -> tuple[float, float]:
        """Theorem 3's lower and upper bounds on `expected(drop_rate).signed_lambda`."""
        kept = 1 - check_number("drop_rate", drop_rate, 0, 1)
        degree = kept * self._degree[self._degree > 0]
        if not degree.size:
            return 1.0, 1.0
        lower, upper = (1 - self._gap * d / (d + 1) for d in (degree.max(), degree.min()))
        return float(lower), float(upper)

    def _with_adjacency(self, adjacency: sp.csr_array) -> "Smoothing":
        other = object.__new__(Smoothing)
        adjacency.eliminate_zeros()
        other._adjacency = adjacency
        return other

    def _rows(self, h: Any) -> np.ndarray:
        return node_rows(h, self._degree.size)

    def _eigenvalue(self, *, absolute: bool) -> float:
        if not self._adjacency.nnz:
            return 1.0
        return extreme_eigenvalue(self._propagation, self._subspace, absolute=absolute)

    @cached_property
    def _degree(self) -> np.ndarray:
        return self._adjacency.sum(axis=1)

    @cached_property
    def _component(self) -> np.ndarray:
        # In a symmetric matrix, strong components equal weak ones, and need no transposed copy.
        return connected_components(self._adjacency, connection="strong")[1]

    @cached_property
    def _subspace(self) -> Subspace:
        return Subspace(self._component, self._degree + 1)

    @cached_property
    def _propagation(self) -> sp.csr_array:
        loops = sp.eye_array(self._degree.size, format="csr")
        return normalized(self._adjacency + loops, self._degree + 1)

    @cached_property
    def _distance_of_ones(self) -> float:
        """d_M of a constant column, such as a bias adds. It is in M only if degrees are equal."""
        return self.distance(np.ones(self._degree.size))

    @cached_property
    def _gap(self) -> float:
        """The least non-zero eigenvalue of I − D^-½ A D^-½."""
        matrix = normalized(self._adjacency, self._degree)
        subspace = Subspace(self._component, self._degree)
        return 1 - extreme_eigenvalue(matrix, subspace, absolute=False)
