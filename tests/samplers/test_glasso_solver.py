import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import minimize

from dropedge_lab import DropEdgeLabError
from dropedge_lab.samplers import glasso_solver
from dropedge_lab.samplers.glasso_solver import kkt_violation, solve


def random_covariance(seed, nodes, width):
    """Singular if there are more nodes than features, with a constant row and two equal ones."""
    rng = np.random.default_rng(seed)
    x = (rng.normal(size=(nodes, width)) + rng.normal(size=width)) * rng.uniform(0.3, 3, (nodes, 1))
    x[0], x[1] = 2, x[2]
    return np.cov(x, bias=True)


def test_two_nodes_have_the_closed_form():
    s = np.array([[2, 0.9], [0.9, 1]])
    assert solve(s, 0.2).toarray() == pytest.approx(np.linalg.inv([[2.2, 0.7], [0.7, 1.2]]))


@pytest.mark.parametrize("covariance", [-0.9, 0.1])
def test_a_negative_or_weak_covariance_gives_no_edge(covariance):
    s = np.array([[2, covariance], [covariance, 1]])
    assert solve(s, 0.2).toarray() == pytest.approx(np.diag([1 / 2.2, 1 / 1.2]))


@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_a_general_optimiser_on_the_stated_objective(seed):
    s, alpha, upper = random_covariance(seed, 6, 5), 0.3, np.triu_indices(6)

    def matrix(entries):
        theta = np.zeros((6, 6))
        theta[upper] = theta.T[upper] = entries
        return theta

    def objective(entries):
        theta = matrix(entries)
        spectrum = np.linalg.eigvalsh(theta)
        if spectrum[0] <= 0:
            return 1e6
        return (theta * s).sum() - np.log(spectrum).sum() + alpha * np.abs(theta).sum()

    bounds = [(1e-6, None) if i == j else (None, 0) for i, j in zip(*upper, strict=True)]
    best = minimize(objective, np.eye(6)[upper], method="SLSQP", bounds=bounds, tol=1e-12)
    assert solve(s, alpha).toarray() == pytest.approx(matrix(best.x), abs=1e-3)


@pytest.mark.parametrize("alpha", [0.05, 0.5, 3])
@pytest.mark.parametrize(("nodes", "width"), [(20, 200), (70, 6), (100, 30)])
def test_meets_the_optimality_conditions(nodes, width, alpha):
    s = random_covariance(nodes, nodes, width)
    theta = solve(s, alpha).toarray()
    off_diagonal = theta[~np.eye(nodes, dtype=bool)]
    assert off_diagonal.max() <= 0 and off_diagonal.min() < 0
    assert np.linalg.eigvalsh(theta)[0] > 0
    gradient = s + alpha * (2 * np.eye(nodes) - 1) - np.linalg.inv(theta)
    gradient /= np.sqrt(np.outer(s.diagonal() + alpha, s.diagonal() + alpha))
    assert gradient.max() < 1e-5
    assert np.abs(gradient[theta != 0]).max() < 1e-5
    assert kkt_violation(s, alpha, sp.csr_array(theta)) < glasso_solver.KKT_TOLERANCE


def test_the_check_measures_each_kind_of_breach():
    s = np.array([[0.8, 0.6], [0.6, 0.8]])

    def violation(w):
        inverse = np.linalg.inv(w)
        return kkt_violation(s, 0.2, sp.csr_array((inverse + inverse.T) / 2))

    assert violation([[1, 0.4], [0.4, 1]]) == pytest.approx(0, abs=1e-12)
    assert violation([[1, 0], [0, 1]]) == pytest.approx(0.4), "a missing edge"
    assert violation([[1, 0.5], [0.5, 1]]) == pytest.approx(0.1), "too strong an edge"
    assert violation([[1, 0.4], [0.4, 1.3]]) == pytest.approx(0.3), "a wrong diagonal"
    assert violation([[1, -0.4], [-0.4, 1]]) == np.inf, "a wrong sign"
    assert violation([[-1, -2], [-2, -1]]) == np.inf, "not positive definite"


def test_running_out_of_sweeps_is_an_error(monkeypatch):
    monkeypatch.setattr(glasso_solver, "_MAX_SWEEPS", 2)
    with pytest.raises(DropEdgeLabError, match="did not converge"):
        solve(random_covariance(0, 30, 10), 0.05)
