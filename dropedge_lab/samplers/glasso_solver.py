"""The graphical lasso with a sign constraint: Problem 1 of Egilmez, Pavez and Ortega (2017).

    minimise tr(ΘS) − log det Θ + α·‖Θ‖₁ over positive definite Θ with Θᵢⱼ ≤ 0 for i ≠ j.

The signs make the penalty linear: the objective is tr(ΘK) − log det Θ, with K = S + α(2I − 11ᵀ).
Θ is optimal exactly when W = Θ⁻¹ has W ≥ K, with equality wherever Θ is not 0.

W has no negative entry, so only pairs with Sᵢⱼ > α can be edges. The solver maximises log det W
over W ≥ K one row at a time. A row costs about N times its degree, since Θ is sparse.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numba import njit
from scipy.linalg import lapack

from dropedge_lab.errors import DropEdgeLabError
from dropedge_lab.ops.compiling import compiled

# These three are on the scale of correlations, where W's diagonal is 1.
KKT_TOLERANCE = 1e-5
_FIRST_CHECK = 1e-6
_ROUNDING = 1e-12
_MAX_SWEEPS = 2_000
_BAND = 32


def solve(covariance: np.ndarray, alpha: float) -> sp.csr_array:
    """The optimal Θ for an N×N covariance S and α > 0. S may be singular, or have zero rows."""
    candidate = covariance > alpha
    np.fill_diagonal(candidate, False)
    has_candidate = candidate.any(axis=1)
    alone = sp.diags_array(~has_candidate / (covariance.diagonal() + alpha), format="csr")
    if not has_candidate.any():
        return alone
    linked = np.flatnonzero(has_candidate)
    block = _coordinate_ascent(covariance[np.ix_(linked, linked)], alpha).tocoo()
    return alone + sp.csr_array((block.data, (linked[block.row], linked[block.col])), alone.shape)


def _coordinate_ascent(covariance: np.ndarray, alpha: float) -> sp.csr_array:
    # W starts as S + αI, which is positive definite and at least K; every step keeps it both.
    inverse, bound = covariance.copy(), covariance - alpha
    scale = (covariance.diagonal() + alpha) ** -0.5
    for matrix in (inverse, bound):
        matrix *= scale
        matrix *= scale[:, None]
        np.fill_diagonal(matrix, 1)
    coefficients, check_below = np.zeros(inverse.shape), _FIRST_CHECK
    for _ in range(_MAX_SWEEPS):
        change = _sweep(bound, inverse, coefficients)
        if change >= check_below:
            continue
        # Row j of Θ is (1, −β) over the variance that regressing node j on its neighbours leaves.
        diagonal = 1 / (1 - np.vecdot(coefficients, inverse))
        weights = sp.csr_array(coefficients) * (diagonal * scale)[:, None] * scale
        precision = sp.csr_array(sp.diags_array(diagonal * scale**2) - weights.minimum(weights.T))
        # Stop on the optimality conditions: a small step proves little if S is ill-conditioned.
        if kkt_violation(covariance, alpha, precision) <= KKT_TOLERANCE / 2:
            return precision
        check_below = change / 10
    raise DropEdgeLabError(
        f"GLASSO did not converge in {_MAX_SWEEPS:,} sweeps at α = {alpha:.3g}: the nodes' "
        "features are too nearly collinear. Raise drop_rate, or use another sampler."
    )


def kkt_violation(covariance: np.ndarray, alpha: float, precision: sp.csr_array) -> float:
    """How far Θ is from optimal: the largest breach of a condition on Wᵢⱼ, over √(Kᵢᵢ·Kⱼⱼ).

    It inverts Θ afresh, and is infinite if Θ is not feasible.
    """
    if (precision != precision.T).nnz or (sp.triu(precision, 1).data > 0).any():
        return np.inf
    factor, indefinite = lapack.dpotrf(precision.toarray(order="F"), overwrite_a=True)
    if indefinite:
        return np.inf
    slack = lapack.dpotri(factor, overwrite_c=True)[0]  # Only W's upper triangle.
    slack -= covariance
    slack += alpha
    slack[np.diag_indices_from(slack)] -= 2 * alpha
    scale = (covariance.diagonal() + alpha) ** -0.5
    slack *= scale
    slack *= scale[:, None]
    slack = np.triu(slack)
    return float(max(-slack.min(), np.abs(slack[precision.nonzero()]).max()))


@compiled
def _sweep(bound: Any, inverse: Any, coefficients: Any) -> float:
    """Give each row of W its best value, given the others, and return the largest change."""
    size, change = len(bound), 0.0
    row, members = np.empty(size), np.empty(size, np.int64)
    # Columns are written _BAND at a time, since writing one alone misses the cache at every entry.
    for first in range(0, size, _BAND):
        end = min(first + _BAND, size)
        for node in range(first, end):
            _best_row(inverse, bound[node], coefficients[node], row, members, first, node)
            for other in range(size):
                change = max(change, abs(row[other] - inverse[node, other]))
                inverse[node, other] = row[other]
            for other in range(first, end):
                inverse[other, node] = row[other]
        for other in range(size):
            for node in range(first, end):
                inverse[other, node] = inverse[node, other]
    return change


@njit
def _best_row(
    inverse: Any, target: Any, beta: Any, row: Any, members: Any, first: int, node: int
) -> None:
    """Set `row` to Wβ, where β ≥ 0 minimises ½βᵀWβ − βᵀk for the node's row k of K, `target`.

    `members` is the active set: the nodes whose β may be positive. W's columns from `first` to
    `node` are not yet up to date.
    """
    size = len(row)
    count = 0
    for other in range(size):
        if beta[other] > 0:
            members[count] = other
            count += 1
    for _ in range(size):
        for member in members[:count]:
            for other in range(first, node):
                inverse[member, other] = inverse[other, member]
        count = _solve_nonnegative(inverse, target, beta, members, count)
        for other in range(size):
            row[other] = 0
        for member in members[:count]:
            weight, source = beta[member], inverse[member]
            for other in range(size):
                row[other] += weight * source[other]
        row[node] = 1
        before, count = count, _grow_active_set(target, row, beta, members, count)
        if count == before:
            break


@njit
def _grow_active_set(target: Any, row: Any, beta: Any, members: Any, count: int) -> int:
    """Add the nodes where `row` falls furthest below `target`, at most doubling the members."""
    end = count
    for other in range(len(row)):
        if target[other] - row[other] > _ROUNDING and beta[other] == 0:
            members[end] = other
            end += 1
    limit = min(end, 2 * count + 4)
    if limit < end:
        for place in range(count, limit):
            for later in range(place + 1, end):
                first, second = members[place], members[later]
                if target[second] - row[second] > target[first] - row[first]:
                    members[place], members[later] = second, first
    return limit


@njit
def _solve_nonnegative(inverse: Any, target: Any, beta: Any, members: Any, count: int) -> int:
    """Move β to its optimum over the members, dropping each that reaches 0 (Lawson and Hanson)."""
    while count:
        free = _solve_unconstrained(inverse, target, members[:count])
        # The share of the way to `free` at which each coefficient would turn negative.
        room, step = np.empty(count), 1.0
        for i in range(count):
            now = beta[members[i]]
            room[i] = now / (now - free[i]) if free[i] < 0 else np.inf
            step = min(step, room[i])
        kept = 0
        for i in range(count):
            member = members[i]
            if room[i] > step:
                beta[member] += step * (free[i] - beta[member])
                members[kept] = member
                kept += 1
            else:
                beta[member] = 0
        if kept == count:
            break
        count = kept
    return count


@njit(fastmath={"reassoc", "contract"}, error_model="numpy")
def _solve_unconstrained(inverse: Any, target: Any, members: Any) -> Any:
    """Solve Wβ = k on the members, by Cholesky. Numba's own solver takes seconds to compile."""
    count = len(members)
    factor, solution = np.empty((count, count)), np.empty(count)
    for i in range(count):
        rest = target[members[i]]
        for j in range(i + 1):
            value = inverse[members[i], members[j]]
            for k in range(j):
                value -= factor[i, k] * factor[j, k]
            if j < i:
                factor[i, j] = value / factor[j, j]
                rest -= factor[i, j] * solution[j]
            else:
                factor[i, i] = np.sqrt(value)
        solution[i] = rest / factor[i, i]
    for i in range(count - 1, -1, -1):
        solution[i] /= factor[i, i]
        for j in range(i):
            solution[j] -= factor[i, j] * solution[i]
    return solution
