"""DCNN and KLED against their dense formulas."""

from dataclasses import replace

import pytest
import torch
from torch.nn.functional import cross_entropy, one_hot

from dropedge_lab import Adjacency, InputError, TrainSettings, fit
from dropedge_lab.models.baselines.dcnn import DCNN
from dropedge_lab.models.baselines.kled import KLED
from dropedge_lab.ops.edges import Edges
from tests.graphs import (
    CPU,
    assert_close,
    assert_same_gradients,
    dense_features,
    dense_kept,
    dense_normalized,
    small_graph,
)

ONCE = TrainSettings(epochs=1)


def drawn(model, graph, drop_rate):
    """Builds the model. One unsymmetric draw, as the model sees it and as a dense A."""
    model.build(graph.num_features, graph.num_classes)
    model.prepare(graph.training_view())
    edges = Edges(graph.adjacency, CPU)
    keep = torch.rand(len(edges)) >= drop_rate
    matrix = edges.normalized(model.normalization, keep)
    return Adjacency.fixed(matrix), dense_kept(graph, keep).double()


@pytest.mark.parametrize(("depth", "drop_rate"), [(1, 0), (2, 0.5), (4, 0), (2, 1)])
def test_dcnn_follows_its_equation(path, depth, drop_rate):
    graph, model = small_graph(weighted=True), DCNN(depth=depth, dropout=0.0)
    adjacency, a = drawn(model, graph, drop_rate)
    torch.nn.init.normal_(model.gain)
    x, p = dense_features(graph), dense_normalized(a, "mean")
    hops = torch.stack([p.matrix_power(k) @ x.double() for k in range(depth + 1)], 1)
    expected = (hops * model.gain).tanh().flatten(1) @ model.weight.flatten(0, 1).double()
    expected = expected + model.bias

    nodes = torch.as_tensor(graph.split.train)
    labels = torch.as_tensor(graph.labels)[nodes]
    (loss,) = model.losses(x, adjacency, nodes, labels)
    assert_close(loss, cross_entropy(expected[nodes], labels))
    assert_same_gradients(model(x, adjacency), expected, [(w, w) for w in model.parameters()])


@pytest.mark.parametrize("alpha", [0, 0.01, 1, 12])
@pytest.mark.parametrize("drop_rate", [0, 0.5, 1])
def test_kled_is_the_matrix_exponential(path, alpha, drop_rate):
    graph, model = small_graph(weighted=True), KLED(alpha=alpha)
    adjacency, a = drawn(model, graph, drop_rate)
    known = torch.zeros(90, 3, dtype=torch.float64)
    known[graph.split.train] = one_hot(torch.as_tensor(graph.labels[graph.split.train])).double()
    heat = torch.linalg.matrix_exp(-alpha * (a.sum(1).diag() - a)) @ known
    unreached = heat.sum(1) == 0
    assert unreached.any()
    heat[unreached] = known.sum(0)
    assert_close(model(None, adjacency).softmax(1), heat / heat.sum(1, keepdim=True), 1e-4)


def test_kled_refuses_what_it_cannot_do():
    graph = small_graph()
    with pytest.raises(InputError, match="inductive"):
        fit(replace(graph, inductive=True), KLED(), settings=ONCE)
    with pytest.raises(InputError, match=r"Lower model\.alpha"):
        fit(graph, KLED(alpha=1e6), settings=ONCE)
    trained = fit(graph, KLED(), settings=ONCE, device="cpu").model
    with pytest.raises(InputError, match=r"90 nodes.*one of 60"):
        trained(None, Adjacency.of(small_graph(nodes=60), "aug_rwalk"))
