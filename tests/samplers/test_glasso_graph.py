import numpy as np
import pytest
import scipy.sparse as sp

from dropedge_lab import DropEdgeLabError, InputError, load_planetoid
from dropedge_lab.samplers import glasso_graph
from dropedge_lab.samplers.glasso_graph import learn_graph, node_covariance
from dropedge_lab.samplers.glasso_solver import solve
from tests.graphs import dense_features, small_graph


def pairs_of(learnt):
    return list(zip(learnt.source.tolist(), learnt.target.tolist(), strict=True))


@pytest.mark.parametrize("sparse", [False, True])
def test_the_covariance_is_between_nodes(sparse):
    graph = small_graph(sparse=sparse)
    wanted = np.cov(dense_features(graph).double().numpy(), bias=True)
    assert node_covariance(graph.features) == pytest.approx(wanted, abs=1e-12)


@pytest.mark.parametrize("count", [1, 30, 200])
def test_gives_the_edges_of_the_optimum_strongest_first(count):
    features = small_graph().features
    learnt = learn_graph(features, count)
    theta = solve(np.cov(features.astype(float), bias=True), learnt.alpha).toarray()
    assert set(pairs_of(learnt)) == set(zip(*np.nonzero(np.triu(theta, 1)), strict=True))
    assert count <= learnt.source.size <= count + 1
    partial = -theta / np.sqrt(np.outer(theta.diagonal(), theta.diagonal()))
    assert (np.diff(partial[learnt.source, learnt.target]) <= 1e-9).all()


def test_recovers_the_graph_that_the_features_were_drawn_from():
    ring = np.roll(np.eye(30), 1, axis=1)
    ring += ring.T
    truth = np.linalg.inv(np.eye(30) - 0.45 * ring)
    features = np.random.default_rng(0).multivariate_normal(np.zeros(30), truth, 3000).T
    found = pairs_of(learn_graph(features, 30))[:30]
    assert set(found) == set(zip(*np.nonzero(np.triu(ring)), strict=True))


def test_constant_rows_stay_isolated_and_equal_rows_are_joined():
    features = small_graph().features.copy()
    features[0], features[1:3], features[3:6] = 0, 1e4 / 3, features[6]
    pairs = pairs_of(learn_graph(features, 100))[:100]
    assert min(min(pair) for pair in pairs) == 3
    assert {(3, 4), (3, 5), (3, 6), (4, 5), (4, 6), (5, 6)} <= set(pairs)


def test_tied_edges_all_appear_together():
    features = np.eye(4)[np.arange(40) // 10]
    pairs = pairs_of(learn_graph(features, 50))
    assert len(pairs) == 4 * 45
    assert all(i // 10 == j // 10 for i, j in pairs)


@pytest.mark.parametrize(
    "features", [np.full((9, 7), 0.1), sp.eye_array(9, format="csr"), np.ones((9, 0))]
)
def test_features_without_a_positive_correlation_are_refused(features):
    with pytest.raises(InputError, match="only 0 pairs"):
        learn_graph(features, 5)


def test_a_choice_among_masses_of_ties_is_refused():
    with pytest.raises(InputError, match="equally alike"):
        learn_graph(np.eye(2)[np.arange(400) % 2], 500)


def test_a_solution_that_is_not_optimal_is_never_used(monkeypatch):
    monkeypatch.setattr(glasso_graph, "solve", lambda s, alpha: solve(s, 1.01 * alpha))
    with pytest.raises(DropEdgeLabError, match="optimality conditions"):
        learn_graph(small_graph().features, 50)


@pytest.mark.slow
def test_cora_is_solved_and_its_edges_join_like_classes_more_than_by_chance():
    cora = load_planetoid("cora")
    learnt = learn_graph(cora.features, 2639)
    assert 2639 <= learnt.source.size < 2700
    by_chance = ((np.bincount(cora.labels) / cora.num_nodes) ** 2).sum()
    assert (cora.labels[learnt.source] == cora.labels[learnt.target]).mean() > 1.5 * by_chance
