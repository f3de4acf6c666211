"""The classic GNNs against the same network made of PyG's layers."""

import copy

import pytest
import torch
import torch_geometric.nn as pyg

from dropedge_lab import Adjacency, ClassicGNN, InputError
from dropedge_lab.models.inputs import input_features
from dropedge_lab.ops.edges import Edges
from dropedge_lab.ops.normalization import NORMALIZATIONS
from dropedge_lab.training.reach import Reach
from tests.graphs import CPU, assert_close, assert_same_gradients, dense_features, small_graph


def built(graph, **settings):
    model = ClassicGNN(**{"depth": 3, "hidden": 16, "dropout": 0} | settings)
    model.build(graph.num_features, graph.num_classes)
    for layer in model.layers:
        torch.nn.init.normal_(layer.bias)
    normalization = model.normalization or NORMALIZATIONS["aug_norm"]
    return model, Edges(graph.adjacency, CPU).normalized(normalization)


def convolution(kind, layer, h, edge_index):
    """PyG's layer, with our weights."""
    sizes, weight = layer.weight.shape, layer.weight.T
    if kind == "gcn":
        conv, weights = pyg.GCNConv(*sizes, bias=False), {"lin.weight": weight}
    elif kind == "sage":
        conv = pyg.SAGEConv(*sizes, bias=False)
        weights = {"lin_l.weight": weight, "lin_r.weight": layer.root.T}
    else:
        conv, (receiver, sender) = pyg.GATConv(*sizes, bias=False), layer.attention[:, None, None]
        weights = {"lin.weight": weight, "att_dst": receiver, "att_src": sender}
    return torch.func.functional_call(conv, weights, (h, edge_index), strict=True)


def in_pyg(model, graph):
    h = dense_features(graph).double()
    edge_index = (torch.tensor(graph.adjacency.toarray()) + torch.eye(len(h))).nonzero().T
    if model.pre_linear:
        h = h @ model.input.weight + model.input.bias
    for layer in model.layers:
        skipped = h @ layer.residual if model.residual else 0
        h = layer.norm(convolution(model.conv, layer, h, edge_index) + skipped + layer.bias).relu()
    return h @ model.output.weight + model.output.bias


@pytest.mark.parametrize("conv", ["gcn", "sage", "gat"])
@pytest.mark.parametrize(
    ("sparse", "settings"),
    [
        (True, {}),
        (False, {"depth": 1}),
        (True, {"norm": "layer", "pre_linear": True}),
        (False, {"norm": "none", "residual": False}),
    ],
)
def test_scores_and_gradients_are_those_of_pygs_layers(path, conv, sparse, settings):
    graph = small_graph(sparse=sparse)
    model, matrix = built(graph, conv=conv, **settings)
    twin = copy.deepcopy(model).double()
    scores = model(input_features(graph, model, CPU), Adjacency.fixed(matrix))
    pairs = zip(model.parameters(), twin.parameters(), strict=True)
    assert_same_gradients(scores, in_pyg(twin, graph), pairs, 1e-4)


@pytest.mark.parametrize("conv", ["gcn", "sage", "gat"])
def test_validation_on_fewer_rows_scores_its_nodes_alike(conv):
    graph = small_graph()
    model, matrix = built(graph, conv=conv, dropout=0.5)
    x, nodes = input_features(graph, model.eval(), CPU), torch.tensor([0, 89])
    reach = Reach(model, matrix, nodes)
    with torch.no_grad():
        whole, fewer = (model(x, reach.adjacency())[nodes] for _ in range(2))
    assert_close(fewer, whole)


@pytest.mark.parametrize("wrong", [{"conv": "gin"}, {"norm": None}, {"residual": "yes"}])
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(InputError, match=f"model.{next(iter(wrong))}"):
        ClassicGNN(depth=2, **wrong)
