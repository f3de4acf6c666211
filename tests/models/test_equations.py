"""Each backbone's outputs and gradients, against its dense equation and against PyG's layers."""

import copy
import math

import pytest
import torch
import torch_geometric.nn as pyg

from dropedge_lab import (
    APPNP,
    DAGNN,
    GAT,
    GCN,
    GCNII,
    MLP,
    Adjacency,
    GCNb,
    GCNIIStar,
    GraphSAGE,
    IncepGCN,
    JKNet,
    ResGCN,
)
from dropedge_lab.errors import DepthError, InputError
from dropedge_lab.models.inputs import input_features
from dropedge_lab.ops.edges import Edges
from dropedge_lab.ops.normalization import NORMALIZATIONS
from tests.graphs import (
    CPU,
    assert_same_gradients,
    dense_features,
    dense_kept,
    dense_normalized,
    small_graph,
)


def convolution(layer, a, h):
    out = a @ h @ layer.weight
    if layer.self_weight is not None:
        out = out + h @ layer.self_weight
    if layer.bias is not None:
        out = out + layer.bias
    return out if layer.norm is None else layer.norm(out)


def gcn(model, a, h):
    for layer in model.layers:
        h = convolution(layer, a, h).relu()
    return convolution(model.output, a, h)


def resgcn(model, a, x):
    h = first = convolution(model.layers[0], a, x).relu()
    for layer in model.layers[1:]:
        h = convolution(layer, a, h).relu() + (model.skip == "layer") * model.alpha * h
    return convolution(model.output, a, h + (model.skip == "stack") * model.alpha * first)


def jknet(model, a, x):
    outputs = [x]
    for layer in model.layers:
        outputs.append(convolution(layer, a, outputs[-1]).relu())
    return convolution(model.output, a, torch.cat(outputs[1:], 1))


def mlp(model, a, h):
    *hidden, last = model.perceptron[1:]
    for layer in hidden:
        h = (h @ layer.weight + layer.bias).relu()
    return h @ last.weight + last.bias


def appnp(model, a, x):
    h = start = mlp(model, a, x)
    for _ in range(model.depth):
        h = (1 - model.teleport) * a @ h + model.teleport * start
    return h


def incepgcn(model, a, x):
    outputs = [convolution(model.input, a, x).relu()]
    for length in range(1, model.depth - 1):
        h = outputs[0]
        for index in range(length):
            h = convolution(model.branches[length - 1][index], a, h).relu()
        outputs.append(h)
    return convolution(model.output, a, torch.cat(outputs, 1))


def dagnn(model, a, x):
    hops = [a.matrix_power(k) @ mlp(model, a, x) for k in range(model.depth + 1)]
    return sum(torch.sigmoid(h @ model.retain.weight + model.retain.bias) * h for h in hops)


def gcnii(model, a, x):
    h = start = (x @ model.input.weight + model.input.bias).relu()
    for number, weight in enumerate(model.weights, 1):
        beta = math.log(model.lamda / number + 1)
        support = (1 - model.alpha) * a @ h + model.alpha * start
        if isinstance(model, GCNIIStar):
            mapped = a @ h @ weight + start @ model.start_weights[number - 1]
        else:
            mapped = support @ weight
        h = (beta * mapped + (1 - beta) * support).relu()
    return h @ model.output.weight + model.output.bias


SMALL = {"hidden": 20, "dropout": 0.0}
CASES = {
    "gcn-1": (GCN(depth=1, **SMALL), gcn),
    "gcn-3": (GCN(depth=3, **SMALL), gcn),
    "gcn_b-4": (GCNb(depth=4, **SMALL), gcn),
    "gcn_b-self-norm": (GCNb(depth=3, self_weight=True, batch_norm=True, **SMALL), gcn),
    "resgcn-layer": (ResGCN(depth=5, alpha=0.5, **SMALL), resgcn),
    "resgcn-stack": (ResGCN(depth=5, alpha=0.5, skip="stack", **SMALL), resgcn),
    "jknet": (JKNet(depth=4, **SMALL), jknet),
    "jknet-self": (JKNet(depth=4, self_weight=True, **SMALL), jknet),
    "mlp": (MLP(depth=3, **SMALL), mlp),
    "appnp": (APPNP(depth=6, teleport=0.2, **SMALL), appnp),
    "incepgcn": (IncepGCN(depth=5, **SMALL), incepgcn),
    "dagnn": (DAGNN(depth=3, input_dropout=0.0, **SMALL), dagnn),
    "gcnii": (GCNII(depth=4, alpha=0.2, **SMALL), gcnii),
    "gcnii_star": (GCNIIStar(depth=4, alpha=0.2, **SMALL), gcnii),
    "graphsage": (GraphSAGE(depth=3, **SMALL), gcn),
}


class Draw:
    """A built model, and one unsymmetric draw of a weighted graph in every form."""

    def __init__(self, model, drop_rate, *, sparse=False, name="aug_norm", weighted=True):
        graph = small_graph(weighted=weighted, sparse=sparse)
        self.model = copy.deepcopy(model)
        self.model.build(graph.num_features, graph.num_classes)
        self.twin = copy.deepcopy(self.model).double()
        self.pairs = list(zip(self.model.parameters(), self.twin.parameters(), strict=True))
        edges = Edges(graph.adjacency, CPU)
        keep = torch.rand(len(edges)) >= drop_rate
        matrix = edges.normalized(model.normalization or NORMALIZATIONS[name], keep)
        self.out = self.model(input_features(graph, model, CPU), Adjacency.fixed(matrix))
        self.x = dense_features(graph).double()
        self.a = dense_normalized(dense_kept(graph, keep), "mean" if model.normalization else name)
        self.index = torch.stack([edges.column, edges.row]).long()[:, keep]
        self.weight = edges.weight[keep].double()


def call(layer, parameters, *inputs):
    """Run a PyG layer with our parameters in place of its own."""
    return torch.func.functional_call(layer, parameters, inputs, strict=True)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    ("drop_rate", "sparse", "name"),
    [(0, False, "aug_norm"), (0.5, True, "aug_rwalk"), (1, True, "bingge")],
)
def test_backbone_follows_its_equation(path, case, drop_rate, sparse, name):
    model, equation = CASES[case]
    draw = Draw(model, drop_rate, sparse=sparse, name=name)
    assert_same_gradients(draw.out, equation(draw.twin, draw.a, draw.x), draw.pairs, 1e-4)


def pyg_convolution(layer, draw, h):
    parameters = {"lin.weight": layer.weight.T, "bias": layer.bias}
    return call(pyg.GCNConv(*layer.weight.shape), parameters, h, draw.index, draw.weight)


@pytest.mark.parametrize("drop_rate", [0, 0.5, 1])
class TestAgainstPyg:
    def test_gcn_b(self, path, drop_rate):
        draw = Draw(GCNb(depth=3, **SMALL), drop_rate)
        h = draw.x
        for layer in draw.twin.layers:
            h = pyg_convolution(layer, draw, h).relu()
        assert_same_gradients(draw.out, pyg_convolution(draw.twin.output, draw, h), draw.pairs)

    def test_jknet(self, path, drop_rate):
        draw = Draw(JKNet(depth=4, **SMALL), drop_rate, sparse=True)
        outputs = [draw.x]
        for layer in draw.twin.layers:
            outputs.append(pyg_convolution(layer, draw, outputs[-1]).relu())
        joined = pyg.JumpingKnowledge("cat")(outputs[1:])
        assert_same_gradients(draw.out, pyg_convolution(draw.twin.output, draw, joined), draw.pairs)

    def test_appnp(self, path, drop_rate):
        draw = Draw(APPNP(depth=5, teleport=0.2, **SMALL), drop_rate)
        expected = pyg.APPNP(5, 0.2)(mlp(draw.twin, None, draw.x), draw.index, draw.weight)
        assert_same_gradients(draw.out, expected, draw.pairs)

    def test_gcnii(self, path, drop_rate):
        draw = Draw(GCNII(depth=3, alpha=0.2, **SMALL), drop_rate, sparse=True)
        first, last = draw.twin.input, draw.twin.output
        h = start = (draw.x @ first.weight + first.bias).relu()
        for number, weight in enumerate(draw.twin.weights, 1):
            peer = pyg.GCN2Conv(20, alpha=0.2, theta=0.5, layer=number)
            h = call(peer, {"weight1": weight}, h, start, draw.index, draw.weight).relu()
        assert_same_gradients(draw.out, h @ last.weight + last.bias, draw.pairs)

    def test_graphsage(self, path, drop_rate):
        draw = Draw(GraphSAGE(depth=2, **SMALL), drop_rate, weighted=False)

        def sage(layer, h):
            weights = {"lin_l.weight": layer.weight.T, "lin_r.weight": layer.self_weight.T}
            peer = pyg.SAGEConv(*layer.weight.shape)
            return call(peer, weights | {"lin_l.bias": layer.bias}, h, draw.index)

        expected = sage(draw.twin.output, sage(draw.twin.layers[0], draw.x).relu())
        assert_same_gradients(draw.out, expected, draw.pairs)

    @pytest.mark.parametrize("sparse", [False, True])
    def test_gat(self, path, drop_rate, sparse):
        draw = Draw(GAT(depth=3, heads=4, **SMALL), drop_rate, sparse=sparse)

        def attention(layer, h):
            heads, width = layer.sender.shape
            parameters = {"lin.weight": layer.weight.T, "bias": layer.bias}
            parameters |= {"att_src": layer.sender[None], "att_dst": layer.receiver[None]}
            return call(pyg.GATConv(h.shape[1], width, heads), parameters, h, draw.index)

        h = draw.x
        for layer in draw.twin.layers:
            h = torch.nn.functional.elu(attention(layer, h))
        assert_same_gradients(draw.out, attention(draw.twin.output, h), draw.pairs)


def test_gcnii_decays_its_convolutions_apart_from_its_linear_layers():
    model = GCNIIStar(depth=2, conv_weight_decay=0.3)
    model.build(8, 3)
    decays = [model.weight_decay(name, 0.1) for name, _ in model.named_parameters()]
    assert decays == [0.3] * 2 + [0.1] * 4


@pytest.mark.parametrize("backbone", [GCN, GCNb, ResGCN, JKNet])
def test_depth_counts_every_convolution(backbone):
    model = backbone(depth=5)
    model.build(8, 3)
    names = [name.rpartition(".")[2] for name, _ in model.named_parameters()]
    assert (names.count("weight"), names.count("bias")) == (5, 0 if backbone is GCN else 5)


def test_resgcn_dropout_spares_the_skip():
    graph = small_graph()
    model = ResGCN(depth=3, hidden=16, dropout=0.9)
    model.build(graph.num_features, graph.num_classes)
    seen = {}
    model.layers[0].register_forward_hook(lambda _, given, out: seen.update(skip=out))
    model.output.register_forward_hook(lambda _, given, out: seen.update(total=given[0]))
    model(dense_features(graph), Adjacency.of(graph))
    assert seen["skip"].any()
    assert (seen["total"] >= seen["skip"]).all()


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: GCN(depth=0), InputError, "depth must be"),
        (lambda: JKNet(depth=2), DepthError, "at least 3"),
        (lambda: ResGCN(depth=4, skip="stak"), InputError, "Did you mean stack"),
        (lambda: GCNb(depth=2, dropout=1), InputError, "below 1"),
        (lambda: GCNb(depth=2, batch_norm="no"), InputError, "true or false"),
        (lambda: APPNP(depth=2, teleport=1.5), InputError, "model.teleport"),
    ],
)
def test_bad_settings_are_named(make, error, words):
    with pytest.raises(error, match=words):
        make()
