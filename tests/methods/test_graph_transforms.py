"""The shipped transforms, against PyTorch Geometric and the dense formulas."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import laplacian

import dropedge_lab as lab
from dropedge_lab.methods import laplacian_pe
from dropedge_lab.models.direction import as_read, set_direction
from dropedge_lab.training.applicability import check_applicable
from dropedge_lab.training.transforms import transformed
from tests.graphs import dense_features, directed_graph, small_graph
from tests.training.test_optimizer import Batched

WEIGHTED = small_graph(weighted=True, sparse=True)
EXACT = {"tolerance": 1e-9, "teleport": 0.3}


@pytest.fixture
def pyg():
    return pytest.importorskip("torch_geometric.transforms")


def graph_of(adjacency):
    nodes = adjacency.shape[0]
    features = np.random.default_rng(0).normal(size=(nodes, 6))
    return lab.Graph(
        sp.csr_array(adjacency), features, np.arange(nodes) % 2, lab.Split([0], [], [])
    )


def ring(nodes):
    return lab.undirected(nodes, np.arange(nodes), np.roll(np.arange(nodes), 1))[0]


@pytest.mark.parametrize("graph", [WEIGHTED, directed_graph()], ids=["undirected", "directed"])
def test_the_virtual_node_is_pygs(pyg, graph):
    ours, theirs = lab.VirtualNode().transform(graph), pyg.VirtualNode()(lab.to_pyg(graph))
    wanted = sp.csr_array((theirs.edge_weight.numpy(), tuple(theirs.edge_index.numpy())))
    for each in (ours, graph.with_pyg(pyg.VirtualNode())):
        np.testing.assert_array_equal(each.adjacency.toarray(), wanted.toarray())
        np.testing.assert_array_equal(dense_features(each), theirs.x)
        assert (each.added, sp.issparse(each.features)) == (1, sp.issparse(graph.features))


def dense_pagerank(received, teleport):
    looped = received.toarray().astype(float) + np.eye(received.shape[0])
    normalized = looped / np.sqrt(np.outer(looped.sum(1), looped.sum(1)))
    return teleport * np.linalg.inv(np.eye(len(looped)) - (1 - teleport) * normalized)


@pytest.mark.parametrize(("neighbours", "threshold"), [(5, 0), (1000, 0.01)])
@pytest.mark.parametrize("direction", ["undirected", "forward", "reverse"])
def test_diffusion_is_the_dense_formula_as_the_model_reads(direction, neighbours, threshold):
    graph, model = directed_graph(), lab.GCNb(depth=2)
    method = lab.Diffusion(neighbours=neighbours, threshold=threshold, **EXACT)
    set_direction(model, direction)
    method.on_model(model)
    loaded = lab.Diffusion(neighbours=neighbours, threshold=threshold, **EXACT)
    loaded.load_state_dict(method.state_dict())
    s = dense_pagerank(as_read(graph, model).adjacency.T, 0.3)
    others = s - np.diag(s.diagonal())
    ranks = (-others).argsort(1).argsort(1)
    is_kept = (ranks < neighbours) & (others >= threshold)
    wanted = is_kept * others / np.sqrt(np.outer(s.diagonal(), s.diagonal()))
    wanted = np.maximum(wanted, wanted.T) if direction == "undirected" else wanted
    found = as_read(loaded.transform(graph), model).adjacency.T
    np.testing.assert_allclose(found.toarray(), wanted, atol=1e-6)


def test_diffusion_keeps_gdcs_edges(pyg):
    graph = small_graph()
    gdc = pyg.GDC(
        diffusion_kwargs={"method": "ppr", "alpha": 0.3},
        sparsification_kwargs={"method": "threshold", "eps": 0.01},
    )
    ours = lab.Diffusion(neighbours=90, threshold=0.01, **EXACT).transform(graph)
    assert not (ours.adjacency.sign() != graph.with_pyg(gdc).adjacency.sign()).nnz


def test_the_default_tolerance_is_close_and_a_hub_keeps_its_edges():
    s = dense_pagerank(WEIGHTED.adjacency, 0.15)
    wanted = s / np.sqrt(np.outer(s.diagonal(), s.diagonal())) - np.eye(90)
    found = lab.Diffusion(neighbours=90).transform(WEIGHTED).adjacency
    np.testing.assert_allclose(found.toarray(), wanted, atol=0.01)
    star = graph_of(lab.undirected(500, np.zeros(499, int), np.arange(1, 500))[0])
    assert lab.Diffusion(tolerance=0.01).transform(star).adjacency[[0]].nnz == 499


SHAPES = {
    "weighted, with isolated nodes": WEIGHTED.adjacency,
    "many components": sp.block_diag([WEIGHTED.adjacency, *[ring(2)] * 30, *[ring(25)] * 5]),
    "equal eigenvalues": ring(300),
    "complete": 1 - np.eye(12),
    "too small": sp.block_diag([ring(3), ring(2)]),
    "no edges": np.zeros((4, 4)),
}


@pytest.mark.parametrize("band", [-1, 200], ids=["lanczos", "factorised"])
@pytest.mark.parametrize("name", SHAPES)
def test_the_encodings_have_the_least_eigenvalues_above_zero(name, band, monkeypatch):
    monkeypatch.setattr(laplacian_pe, "_WIDEST_BAND", band)
    graph = graph_of(SHAPES[name])
    dense = laplacian(graph.adjacency.toarray().astype(float), normed=True)
    values = np.linalg.eigvalsh(dense)
    values = values[values > 1e-9][:8]
    found = lab.LaplacianPE(vectors=8, scale=2).transform(graph).features[:, 6:]
    vectors = found[:, : len(values)] / (2 * np.linalg.norm(graph.features) / np.sqrt(8))
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(len(values)), atol=1e-5)
    np.testing.assert_allclose(dense @ vectors, vectors * values, atol=1e-5)
    np.testing.assert_allclose(found[:, len(values) :], 0, atol=1e-6)
    np.testing.assert_array_equal(
        lab.LaplacianPE(vectors=8, scale=2).transform(graph).features[:, 6:], found
    )


def test_crowded_eigenvalues_give_smooth_vectors_in_a_bounded_time(monkeypatch):
    monkeypatch.setattr(laplacian_pe, "_WIDEST_BAND", -1)
    monkeypatch.setattr(laplacian_pe, "_MOST_RESTARTS", 2)
    found = lab.LaplacianPE(vectors=2).transform(graph_of(ring(2000))).features[:, 6:]
    assert np.linalg.norm(np.diff(found, axis=0)) < 0.05 * np.linalg.norm(found)


def test_the_encodings_are_pygs_but_for_sign_and_scale(pyg):
    graph = WEIGHTED.subgraph(np.arange(87))
    ours = lab.LaplacianPE(vectors=4).transform(graph)
    theirs = graph.with_pyg(pyg.AddLaplacianEigenvectorPE(4, is_undirected=True))
    assert sp.issparse(ours.features) and sp.issparse(theirs.features)
    ours, theirs = (dense_features(each)[:, 24:] for each in (ours, theirs))
    np.testing.assert_allclose(abs(theirs.T @ ours) / ours.norm(dim=0), np.eye(4), atol=1e-3)


def test_another_graphs_encodings_mean_what_they_did_in_training():
    method, first, second = lab.LaplacianPE(vectors=2), small_graph(0), small_graph(5)

    def by_class(graph, method):
        return method.transform(graph).features[:, 24:].reshape(30, 3, 2).mean(0).ravel()

    trained = by_class(first, method)
    assert np.corrcoef(trained, by_class(second, method))[0, 1] > 0.95
    assert np.corrcoef(trained, by_class(second, lab.LaplacianPE(vectors=2)))[0, 1] < 0.9


def test_a_graph_of_one_node_is_transformed():
    methods = [lab.Diffusion(), lab.LaplacianPE(vectors=3), lab.VirtualNode()]
    graph = transformed(graph_of(np.zeros((1, 1))), methods)
    assert (graph.num_nodes, graph.num_edges, graph.num_features) == (2, 1, 9)


def test_new_edges_are_refused_only_if_nothing_reads_them():
    mlp = lab.MLP(depth=2)
    for model in (mlp, lab.Trees(graph=False), Batched(depth=1)):
        for methods in ([lab.Diffusion()], [lab.LaplacianPE(), lab.VirtualNode()]):
            with pytest.raises(lab.NotApplicableError, match="changes only the edges"):
                check_applicable(model, methods)
    with pytest.raises(lab.NotApplicableError, match="changes only the features"):
        check_applicable(lab.LabelPropagation(), [lab.LaplacianPE()])
    check_applicable(mlp, [lab.Diffusion(), lab.LaplacianPE()])
    check_applicable(mlp, [lab.CorrectSmooth(), lab.Diffusion()])
    check_applicable(lab.APPNP(depth=2), [lab.Diffusion()], replace(WEIGHTED, inductive=True))
