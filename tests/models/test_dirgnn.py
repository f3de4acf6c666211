import numpy as np
import pytest
import torch
import torch_geometric.nn as pyg
from torch.nn.functional import normalize

import dropedge_lab as lab
from dropedge_lab.errors import InputError
from dropedge_lab.models.inputs import evaluation_inputs
from tests.graphs import CPU, assert_same_gradients, dense_features, directed_graph, small_graph


class ScaledSum(pyg.MessagePassing):
    """The authors' convolution. `GCNConv` would scale both ends of an arc by their in-degrees."""

    def __init__(self, inputs, outputs):
        super().__init__(aggr="add")
        self.lin = torch.nn.Linear(inputs, outputs)

    def forward(self, x, edge_index):
        sent, received = (ends.bincount()[ends].double() for ends in edge_index)
        return self.lin(self.propagate(edge_index, x=x, scale=(sent * received).rsqrt()))

    def message(self, x_j, scale):
        return scale[:, None] * x_j


def pyg_twin(layer, pairs):
    """PyG's layer with the same weights. Each of ours and its stand-in are added to `pairs`."""
    twin = pyg.DirGNNConv(ScaledSum(*layer.main_weight.shape), layer.alpha, root_weight=False)
    bias = layer.bias.detach().double().requires_grad_()
    pairs.append((layer.bias, bias))
    for conv, ours in ((twin.conv_out, layer.from_targets), (twin.conv_in, layer.from_sources)):
        weight = conv.double().lin.weight.T
        if ours is not None:
            weight = ours.detach().double().requires_grad_()
            pairs.append((ours, weight))
        del conv.lin.weight, conv.lin.bias
        conv.lin.weight, conv.lin.bias = weight.T, bias
    return twin


@pytest.mark.parametrize("alpha", [0, 0.3, 1])
@pytest.mark.parametrize(
    ("jumps", "unit_rows", "sparse"),
    [(True, True, True), (False, True, False), (True, False, False)],
)
def test_scores_and_gradients_are_those_of_pyg(path, alpha, jumps, unit_rows, sparse):
    graph = directed_graph(sparse=sparse)
    graph.adjacency.data[:] = 1
    torch.manual_seed(0)
    model = lab.DirGNN(
        depth=3, hidden=16, alpha=alpha, jumping_knowledge=jumps, unit_rows=unit_rows
    )
    model.build(graph.num_features, graph.num_classes)
    x, matrix = evaluation_inputs(graph, model, "aug_norm", CPU)

    index = torch.as_tensor(np.stack(graph.adjacency.tocoo().coords)).long()
    h, outputs, pairs = dense_features(graph).double(), [], []
    for layer in model.layers:
        h = pyg_twin(layer, pairs)(h, index).relu()
        h = normalize(h) if unit_rows else h
        outputs.append(h)
    if jumps:
        expected = pyg.JumpingKnowledge("max")(outputs) @ model.output.weight.double()
        expected = expected + model.output.bias
    else:
        expected = pyg_twin(model.output, pairs)(h, index)
    assert len(outputs) == (3 if jumps else 2)
    assert_same_gradients(model.eval()(x, lab.Adjacency.fixed(matrix)), expected, pairs, 1e-4)


def test_an_undirected_edge_is_two_arcs_that_are_dropped_singly():
    graph = small_graph()
    arcs = lab.Graph(graph.adjacency, graph.features, graph.labels, graph.split, directed=True)
    options = {"method": lab.DropEdge(drop_rate=0.5), "settings": lab.TrainSettings(epochs=3)}
    first, second = (lab.fit(each, lab.DirGNN(depth=2), **options) for each in (graph, arcs))
    assert first.history == second.history


def test_nodenorm_is_refused_where_unit_rows_would_undo_it():
    with pytest.raises(InputError, match="would undo"):
        lab.fit(directed_graph(), lab.DirGNN(depth=2, unit_rows=True), method=lab.NodeNorm())


def test_it_takes_no_direction():
    with pytest.raises(InputError, match="both ways"):
        lab.fit(directed_graph(), lab.DirGNN(depth=2), direction="reverse")
