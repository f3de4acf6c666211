"""The Laplacian's eigenvectors as positional encodings (Dwivedi et al. 2020)."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import orthogonal_procrustes
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh, splu

from dropedge_lab.aggregates.fitted import Fitted
from dropedge_lab.errors import check_count, check_number
from dropedge_lab.graph import Graph
from dropedge_lab.methods.method import Method

_MOST_VECTORS = 256
# L is factorised if that takes no more than about this many entries for each node.
_WIDEST_BAND = 200
# Makes L invertible, and is below the eigenvalues of any graph but a chain of 100,000 nodes.
_SHIFT = 1e-10
# Eigenvalues that these restarts cannot part are all but equal, so a mix of their vectors will do.
_MOST_RESTARTS, _TOLERANCE, _LOOSE_TOLERANCE = 200, 1e-9, 1e-4

Product = Callable[[np.ndarray], np.ndarray]


class LaplacianPE(Method):
    """Adds to the features the eigenvectors of L = I − D^−½·A·D^−½ with the least eigenvalues.

    Each component has an eigenvalue 0, whose vector only marks it, so those are passed over. An
    isolated node gets zeros, and so do the last columns if the graph has too few eigenvectors.
    Direction is ignored. Another graph's vectors have their own signs and order, so they are
    rotated until they relate to the features as those of the first graph did.

    vectors: the number of eigenvectors.
    scale:   the root mean square length of a node's encoding, as a share of its features'.

    >>> import dropedge_lab as lab
    >>> graph, settings = lab.make_sbm(nodes=200, edges=500), lab.TrainSettings(epochs=5)
    >>> result = lab.fit(graph, lab.GCNb(depth=2), method=lab.LaplacianPE(), settings=settings)
    """

    row_by_row = True
    cuda_graph_safe = True
    changes_only = "features"

    def __init__(self, *, vectors: int = 16, scale: float = 0.3) -> None:
        super().__init__()
        self.vectors = check_count("method.vectors", vectors, 1, _MOST_VECTORS)
        self.scale = check_number("method.scale", scale, 1e-6, 1e6)
        self.first = Fitted()

    def transform(self, graph: Graph) -> Graph:
        x, first = graph.features, self.first.arrays
        vectors = _eigenvectors(graph.as_undirected().adjacency.astype(np.float64), self.vectors)
        vectors = np.pad(vectors, ((0, 0), (0, self.vectors - vectors.shape[1])))
        loadings = x.T @ vectors
        loadings /= np.linalg.norm(loadings) or 1
        if not first:
            squares = np.square(x.data if sp.issparse(x) else x).sum(dtype=np.float64)
            first["length"] = np.array(np.sqrt(squares / graph.num_nodes) or 1.0)
            first["loadings"] = loadings
        # Where the features say nothing, these rows keep the vectors as they are.
        stay = 1e-3 * np.eye(self.vectors)
        rotation, _ = orthogonal_procrustes(np.r_[loadings, stay], np.r_[first["loadings"], stay])
        factor = self.scale * first["length"] * np.sqrt(graph.num_nodes / self.vectors)
        return graph.with_features((factor * vectors @ rotation).astype(np.float32))


def _eigenvectors(adjacency: sp.csr_array, wanted: int) -> np.ndarray:
    """Of L's least eigenvalues above 0, in order. Each one's largest entry is positive."""
    nodes, root = adjacency.shape[0], np.sqrt(adjacency.sum(1))
    components, component = connected_components(adjacency, directed=False)
    if not (wanted := min(wanted, nodes - components)):
        return np.empty((nodes, 0))
    is_isolated = root == 0
    root[is_isolated] = 1
    inverse = sp.diags_array(1 / root)
    laplacian = sp.csr_array(sp.eye_array(nodes) - inverse @ adjacency @ inverse)
    # An orthonormal basis of the eigenvalue 0.
    lengths = np.sqrt(np.bincount(component, root**2))
    null = sp.csr_array((root / lengths[component], (np.arange(nodes), component)))
    product = _steepest(laplacian)
    try:
        vectors = _leading(product, null, wanted, _TOLERANCE, _MOST_RESTARTS)
    except ArpackNoConvergence:
        vectors = _leading(product, null, wanted, _LOOSE_TOLERANCE, None)
    vectors[is_isolated] = 0
    return np.asarray(vectors * np.sign(vectors[abs(vectors).argmax(0), np.arange(wanted)]))


def _steepest(laplacian: sp.csr_array) -> Product:
    """A positive operator with L's eigenvectors, and their eigenvalues in the opposite order.

    On a chain or a mesh L's least eigenvalues crowd together, and only its inverse parts them. Such
    a graph can be numbered so that neighbours are close, which keeps L's factors sparse.
    """
    nodes, place = laplacian.shape[0], reverse_cuthill_mckee(laplacian, True).argsort()
    earliest = np.minimum.reduceat(place[laplacian.indices], laplacian.indptr[:-1])
    if (place - earliest).mean() > _WIDEST_BAND:
        return lambda vector: 3 * vector - laplacian @ vector
    shifted = (laplacian + _SHIFT * sp.eye_array(nodes)).tocsc()
    solve: Product = splu(shifted, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve
    return solve


def _leading(
    product: Product, null: sp.csr_array, wanted: int, tolerance: float, restarts: int | None
) -> np.ndarray:
    """The eigenvectors outside `null` of a positive operator's largest eigenvalues."""
    nodes, across, rng = null.shape[0], null.T.tocsr(), np.random.default_rng(0)
    options: dict[str, Any] = {"which": "LA", "maxiter": restarts, "tol": tolerance}
    options |= {"rng": rng} if "rng" in signature(eigsh).parameters else {}  # From SciPy 1.17.

    def beyond(known: np.ndarray, count: int) -> Any:
        def outside(vector: np.ndarray) -> np.ndarray:
            return np.asarray(vector - null @ (across @ vector) - known @ (vector @ known))

        operator = LinearOperator((nodes,) * 2, lambda v: outside(product(outside(v))), dtype=float)
        start, room = outside(rng.standard_normal(nodes)), min(nodes, 2 * count + 24)
        return eigsh(operator, count, v0=start, ncv=room, **options)

    values, vectors = beyond(np.empty((nodes, 0)), wanted)
    # Lanczos's iteration can miss the copies of a repeated eigenvalue, as a grid has.
    for _ in range(wanted if wanted + null.shape[1] < nodes else 0):
        (value,), vector = beyond(vectors, 1)
        if value <= values.min() * (1 + 10 * tolerance):
            break
        weakest = values.argmin()
        values[weakest], vectors[:, weakest] = value, vector[:, 0]
    return np.asarray(vectors[:, np.argsort(-values, kind="stable")])
