"""Learn a graph with a given number of edges from node features, by searching GLASSO's α."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from dropedge_lab.errors import DropEdgeLabError, InputError
from dropedge_lab.ops.compiling import clock
from dropedge_lab.samplers.glasso_solver import KKT_TOLERANCE, kkt_violation, solve

# α falls from its upper bound by these factors until there are enough edges. It is then refined
# until it is known to within _RESOLUTION, or the extra edges are at most the share _SURPLUS.
_DESCENT = (0.999, 0.9, 0.8, 0.65, 0.5, 0.3, 0.1, 0.01, 0.001)
_RESOLUTION = 1e-3
_SURPLUS = 0.002
# Equal feature rows give a clique of equally good edges, and any choice among them is arbitrary.
_MAX_TIES_PER_NODE = 20


@dataclass(frozen=True)
class LearntGraph:
    """The edges of the precision matrix Θ at `alpha`, strongest partial correlation first.

    violation: how far Θ is from optimal; see `kkt_violation`.
    seconds:   the time to learn and check the graph, without compiling the solver.
    """

    source: np.ndarray
    target: np.ndarray
    alpha: float
    violation: float
    seconds: float


def learn_graph(features: np.ndarray | sp.csr_array, count: int) -> LearntGraph:
    """Learn a graph with `count` ≥ 1 edges or just over, or with fewer if no α gives so many."""
    started = clock()
    covariance = node_covariance(features)
    alpha, precision = _search_alpha(covariance, count)
    violation = kkt_violation(covariance, alpha, precision)
    if not violation <= KKT_TOLERANCE:
        raise DropEdgeLabError(
            f"GLASSO's solution misses its optimality conditions by {violation:.1e}, and is not "
            "used. Raise drop_rate, or use another sampler."
        )
    upper, diagonal = sp.triu(precision, 1, format="coo"), precision.diagonal()
    order = np.argsort(upper.data / np.sqrt(diagonal[upper.row] * diagonal[upper.col]), stable=True)
    seconds = clock() - started
    return LearntGraph(upper.row[order], upper.col[order], alpha, violation, seconds)


def node_covariance(features: np.ndarray | sp.csr_array) -> np.ndarray:
    """The N×N covariance of the nodes, with each of the F features as one observation."""
    values, width = features.astype(np.float64), max(1, features.shape[1])
    products = values @ values.T
    covariance = products if isinstance(products, np.ndarray) else products.toarray()
    covariance /= width
    mean = values.sum(axis=1) / width
    size = np.sqrt(covariance.diagonal())
    covariance -= np.outer(mean, mean)
    # Zero the rounding errors, as of a constant row, so that they do not become edges.
    covariance[np.abs(covariance) < np.outer(1e-12 * size, size)] = 0
    return covariance


def _search_alpha(covariance: np.ndarray, count: int) -> tuple[float, sp.csr_array]:
    """An α that gives `count` edges or just over, and its Θ."""

    def edges(precision: sp.csr_array) -> int:
        return (precision.nnz - len(covariance)) // 2

    # α = `low` gives enough edges. α = `high` gives `at_high` edges, which is too few.
    high, *descent = _penalties(covariance, count)
    at_high = 0
    for low in descent:
        best = solve(covariance, low)
        if edges(best) >= count:
            break
        high, at_high = low, edges(best)
    most = count * (1 + _SURPLUS)
    while edges(best) > most and high > low * (1 + _RESOLUTION):
        share = (edges(best) - (count + most) / 2) / (edges(best) - at_high)
        # Clamp the interpolation, which converges slowly where ties make the count jump.
        middle = low * (high / low) ** min(max(share, 0.2), 0.8)
        precision = solve(covariance, middle)
        if edges(precision) >= count:
            low, best = middle, precision
        else:
            high, at_high = middle, edges(precision)
    return low, best


def _penalties(covariance: np.ndarray, count: int) -> list[float]:
    """Falling values of α, from a ceiling that gives too few edges.

    An edge needs a covariance above α, so the ceiling is the `count`-th largest.
    """
    positive = np.sort(covariance[np.triu(covariance > 0, 1)])[::-1]
    if positive.size < count:
        raise InputError(
            f"sampler=glasso needs {count:,} edges, but only {positive.size:,} pairs of nodes have "
            "positively correlated features. Raise drop_rate, or use another sampler."
        )
    ceiling = float(positive[count - 1])
    tied = np.count_nonzero(positive > ceiling * _DESCENT[0])
    if tied > 2 * count + _MAX_TIES_PER_NODE * len(covariance):
        raise InputError(
            f"sampler=glasso cannot choose {count:,} edges among {tied:,} pairs of nodes whose "
            "features are about equally alike. Give more telling features, or use another sampler."
        )
    steps = {ceiling * factor for factor in _DESCENT}
    # Where covariances lie close together, a fixed step would overshoot to a dense, slow solution.
    rank, floor = count, min(steps)
    while (rank := rank * 4) < positive.size:
        steps.add(max(floor, float(positive[rank]) * _DESCENT[0]))
    return [ceiling, *sorted(steps, reverse=True)]
