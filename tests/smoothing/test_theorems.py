"""Theorems 1 to 4 of Huang et al., and where their statements fail as written."""

from itertools import pairwise

import numpy as np
import pytest
import scipy.sparse as sp
import torch

import dropedge_lab as lab
from dropedge_lab.models.observation import observe
from dropedge_lab.ops.sparse import SparseMatrix
from dropedge_lab.smoothing.bounds import contractions
from tests.graphs import CPU
from tests.smoothing.shapes import SEEDS, bipartite, dense, graph_of, random_graph, split_spectrum

RATES = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99)
every_graph = pytest.mark.parametrize("seed", SEEDS)


def exact_adjacency(graph):
    return lab.Adjacency.fixed(SparseMatrix.from_scipy(sp.csr_array(dense(graph)), CPU))


def distances(model, graph, smoothing):
    """d_M of each of the real model's layers, in float64."""
    found = []
    inputs = torch.as_tensor(graph.features).double(), exact_adjacency(graph).draw()
    observe(model.double(), lambda: inputs, lambda h, _: found.append(smoothing.distance(h)))
    return found


@every_graph
def test_theorem_1_the_spectrum_and_the_subspace_are_a_dense_solvers(seed):
    graph = random_graph(seed)
    smoothing, (basis, others) = lab.Smoothing(graph), split_spectrum(dense(graph))
    assert smoothing.components == basis.shape[1]
    assert smoothing.lambda_ == pytest.approx(np.abs(others).max(), abs=1e-8)
    assert smoothing.signed_lambda == pytest.approx(others[-1], abs=1e-8)
    assert smoothing.lambda_ < 1
    h = graph.features.astype(float)
    assert smoothing.distance(h) == pytest.approx(np.linalg.norm(h - basis @ basis.T @ h))
    assert smoothing.distance(basis) < 1e-9
    np.testing.assert_allclose(smoothing.propagate(h), dense(graph) @ h, atol=1e-12)


def test_lambda_of_a_long_ring_whose_eigenvalues_crowd_towards_one():
    ring = lab.from_scipy(sp.eye_array(2000, k=1) + sp.eye_array(2000, k=-1999))
    exact = (1 + 2 * np.cos(2 * np.pi / 2000)) / 3
    assert lab.Smoothing(ring).lambda_ == pytest.approx(exact, abs=1e-10)


@pytest.mark.parametrize(
    ("name", "components", "value"),
    [("cora", 78, 0.996379), ("citeseer", 438, 0.998744), ("pubmed", 1, 0.990520)],
)
def test_the_citation_graphs(name, components, value):
    smoothing = lab.Smoothing(lab.load_planetoid(name))
    assert (smoothing.components, round(smoothing.lambda_, 6)) == (components, value)


@every_graph
@pytest.mark.parametrize("kind", [lab.GCN, lab.GCNb, lab.ResGCN, lab.APPNP])
def test_theorem_2_holds_at_every_layer_of_the_real_models(seed, kind):
    graph, rng = random_graph(seed), np.random.default_rng(seed)
    own = {lab.ResGCN: {"alpha": rng.random()}, lab.APPNP: {"teleport": rng.random()}}
    torch.manual_seed(seed)
    model = kind(depth=8, hidden=int(rng.integers(2, 9)), **own.get(kind, {}))
    model.build(graph.num_features, 3)
    for weight in model.eval().parameters():
        weight.data *= rng.uniform(0.3, 3)
    smoothing = lab.Smoothing(graph)
    first, steps = contractions(model, graph, smoothing)
    found = [first, *distances(model, graph, smoothing)]
    assert found[1] > 0
    for (before, after), step in zip(pairwise(found), steps, strict=True):
        # APPNP's H₀ is in float32 for the bound.
        assert after <= step.bound(before) * (1 + 1e-6) + 1e-12


@pytest.mark.parametrize("kind", [lab.GCN, lab.ResGCN])
def test_theorem_2_is_tight_on_the_slowest_eigenvector_where_relu_cuts_nothing(kind):
    path = np.eye(9, k=1) + np.eye(9, k=-1)
    vectors = np.linalg.eigh(dense(graph_of(path)))[1]
    graph = graph_of(path, (10 * np.abs(vectors[:, -1]) + vectors[:, -2])[:, None])
    model, smoothing = kind(depth=6, hidden=1).eval(), lab.Smoothing(graph)
    model.build(1, 1)
    for name, parameter in model.eval().named_parameters():
        parameter.data.fill_(0.8 if "weight" in name else 0)
    first, steps = contractions(model, graph, smoothing)
    found = [first, *distances(model, graph, smoothing)]
    bounds = [step.bound(before) for step, before in zip(steps, found, strict=False)]
    assert found[1:] == pytest.approx(bounds, rel=1e-6)


def test_appnp_settles_exactly_at_its_radius_and_a_bias_has_the_distance_of_its_rows():
    graph = graph_of(np.eye(9, k=1) + np.eye(9, k=-1))
    smoothing, start = lab.Smoothing(graph), np.linalg.eigh(dense(graph))[1][:, -2:-1]
    h = start
    for _ in range(200):
        h = 0.7 * smoothing.propagate(h) + 0.3 * start
    step = smoothing.contraction(teleport=0.3, start=start)
    assert smoothing.distance(h) == pytest.approx(step.radius)
    bias = np.array([0.5, -2])
    rows = smoothing.distance(np.tile(bias, (9, 1)))
    assert smoothing.contraction(s=0.5, bias=bias).offset == pytest.approx(rows)
    assert smoothing.contraction(s=2, bias=bias).radius is None


@every_graph
def test_theorem_3_bounds_the_signed_eigenvalue_and_the_bounds_rise_to_one(seed):
    graph = random_graph(seed)
    smoothing = lab.Smoothing(graph)
    for rate in RATES:
        others, expected = split_spectrum(dense(graph, 1 - rate))[1], smoothing.expected(rate)
        assert expected.lambda_ == pytest.approx(np.abs(others).max(), abs=1e-8)
        lower, upper = smoothing.bounds(rate)
        assert lower - 1e-8 <= others[-1] <= upper + 1e-8
    bounds = np.array([smoothing.bounds(rate) for rate in (*RATES, 1)])
    assert (np.diff(bounds, axis=0) > 0).all()
    assert [*bounds[-1], smoothing.expected(1).lambda_] == [1, 1, 1]


def test_theorem_3_fails_for_absolute_eigenvalues_and_is_exact_on_a_regular_graph():
    smoothing = lab.Smoothing(graph_of(bipartite(np.ones((10, 10)))))
    dropped = smoothing.expected(0.7)
    assert (smoothing.lambda_, dropped.lambda_) == pytest.approx((9 / 11, 0.5))
    assert smoothing.bounds(0.7) == pytest.approx([dropped.signed_lambda] * 2)


def test_the_gap_between_theorem_3s_bounds_grows_before_it_shrinks():
    star = lab.Smoothing(graph_of(bipartite(np.ones((1, 16)))))
    rates = np.arange(21) / 20
    gaps = [np.ptp(star.bounds(rate)) for rate in rates]
    assert rates[np.argmax(gaps)] == 1 - 1 / np.sqrt(1 * 16)
    assert (gaps[0], max(gaps)) == pytest.approx((15 / 34, 0.6))


def test_on_cora_the_expected_graphs_lambda_rises_and_a_samples_falls():
    cora = lab.Smoothing(lab.load_planetoid("cora"))
    found = [round(cora.expected(rate).lambda_, 6) for rate in (0.3, 0.5, 0.7, 0.9)]
    assert found == [0.996722, 0.997089, 0.997693, 0.998868]
    assert all(0.95 < cora.sampled(0.9, seed).lambda_ < cora.lambda_ for seed in range(3))


@every_graph
def test_theorem_4_dropping_more_never_lowers_the_number_of_components(seed):
    graph = random_graph(seed)
    smoothing, eye = lab.Smoothing(graph), np.eye(graph.num_nodes)
    samples = [smoothing.sampled(rate, seed) for rate in (*RATES, 1)]
    for rate, sample in zip((*RATES, 1), samples, strict=True):
        matrix = sample.propagate(eye)
        assert np.count_nonzero(np.triu(matrix, 1)) == round(graph.num_edges * (1 - rate))
        assert sample.components == split_spectrum(matrix)[0].shape[1]
    counts = [sample.components for sample in samples]
    assert counts == sorted(counts)
    assert counts[-1] == graph.num_nodes
