import math
import tracemalloc
from dataclasses import astuple

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from scipy.spatial.distance import cosine

import dropedge_lab as lab
from tests.smoothing.shapes import SEEDS, dense, graph_of, random_graph, split_spectrum

GRAPH = random_graph(1)
SMOOTHING = lab.Smoothing(GRAPH)


@pytest.mark.parametrize("seed", SEEDS[:8])
def test_each_measure_is_its_dense_formula(seed):
    graph = random_graph(seed)
    h = graph.features.astype(float)
    h[0] = 0
    matrix, size = dense(graph), np.linalg.norm(h)
    basis = split_spectrum(matrix)[0]
    distance = np.linalg.norm(h - basis @ basis.T @ h)
    energy = np.trace(h.T @ (np.eye(len(h)) - matrix) @ h) / size**2
    edges = zip(*graph.adjacency.nonzero(), strict=True)
    mad = np.mean([cosine(h[i], h[j]) for i, j in edges if i and j])
    rank = size**2 / np.linalg.norm(h, 2) ** 2
    found = lab.Smoothing(graph).measure(h)
    assert astuple(found) == pytest.approx((size, distance, distance / size, energy, mad, rank))


def test_a_tiny_distance_does_not_cancel_and_no_scale_overflows():
    vectors = np.linalg.eigh(dense(GRAPH))[1]
    within = np.sqrt(GRAPH.adjacency.astype(float).sum(1) + 1)
    assert SMOOTHING.distance(within + 1e-11 * vectors[:, 0]) == pytest.approx(1e-11, 1e-3, 0)
    h = GRAPH.features.astype(float)
    for scale in (1e-200, 1e200):
        assert astuple(SMOOTHING.measure(scale * h))[2:] == pytest.approx(
            astuple(SMOOTHING.measure(h))[2:]
        )


def test_any_tensor_or_array_will_do():
    h = np.round(4 * GRAPH.features)
    tensor = torch.tensor(h, requires_grad=True)
    forms = [tensor, tensor.bfloat16(), tensor.long(), tensor.to_sparse(), tensor.view(-1, 2, 3)]
    for form in (*forms, sp.csr_matrix(h), sp.coo_array(h), h.tolist()):
        assert SMOOTHING.measure(form) == SMOOTHING.measure(h)
        assert SMOOTHING.distance(form) == pytest.approx(SMOOTHING.distance(h))


def test_zero_and_overflowed_matrices_and_a_graph_with_no_edges():
    ones = np.ones((GRAPH.num_nodes, 2))
    assert set(astuple(SMOOTHING.measure(0 * ones))) == {0}
    for bad in (math.inf, math.nan):
        assert np.isnan(astuple(SMOOTHING.measure(bad * ones))).all()
    empty = lab.Smoothing(graph_of(np.zeros((4, 4))))
    assert (empty.components, empty.lambda_, empty.distance(np.arange(4))) == (4, 1, 0)


def test_wrong_input_is_explained():
    with pytest.raises(lab.InputError, match="a row of numbers for each"):
        SMOOTHING.measure(GRAPH.features[1:])
    with pytest.raises(lab.InputError, match="from_pyg"):
        lab.Smoothing(GRAPH.adjacency)
    with pytest.raises(lab.InputError, match="drop_rate"):
        SMOOTHING.expected(1.5)
    with pytest.raises(lab.InputError, match="needs start"):
        SMOOTHING.contraction(teleport=0.1)


def test_memory_is_linear_even_with_thousands_of_components():
    nodes = 20_000
    graph = lab.make_sbm(nodes=nodes, edges=nodes // 3, features=4, classes=2)
    tracemalloc.start()
    smoothing = lab.Smoothing(graph)
    found = smoothing.lambda_, smoothing.bounds(0.5), smoothing.measure(graph.features)
    identity = smoothing.distance(sp.eye_array(nodes))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found[0] < 1
    assert identity**2 == pytest.approx(nodes - smoothing.components)
    assert smoothing.components > nodes // 2
    assert peak < 1000 * nodes


def test_a_pyg_models_hidden_layer():
    conv = pytest.importorskip("torch_geometric.nn").GCNConv(6, 4, bias=False)
    data = lab.to_pyg(GRAPH)
    h = conv(data.x, data.edge_index, data.edge_weight).relu()
    smoothing = lab.Smoothing(lab.from_pyg(data, split="random"))
    step = smoothing.contraction(s=torch.linalg.matrix_norm(conv.lin.weight, 2).item())
    assert 0 < smoothing.measure(h).distance <= step.bound(smoothing.distance(data.x))
