"""Code that changes its inputs in place reaches neither the graph nor any other pass."""

import copy
from dataclasses import replace

import pytest
import scipy.sparse as sp
import torch
from torch import nn
from torch.nn.functional import dropout

import dropedge_lab as lab
from dropedge_lab.methods import attach
from dropedge_lab.models.inputs import input_features
from dropedge_lab.smoothing.by_layer import smoothing_by_layer
from dropedge_lab.training.trainer import class_scores
from tests.graphs import CPU, small_graph


def trained(graph, model, method=None):
    return lab.fit(graph, model, method=method, settings=lab.TrainSettings(epochs=4), device="cpu")


def contents(graph):
    return replace(copy.deepcopy(graph)).fingerprint


def spoil(graph):
    graph.adjacency.data[:] = 2
    (graph.features.data if sp.issparse(graph.features) else graph.features)[:] = 1
    graph.labels[:] = 0
    graph.split.train[:] = graph.split.train[::-1].copy()


class Model(lab.GCNb):
    """Each subclass computes the same with `in_place` and without."""

    sparse_input = False

    def __init__(self, *, in_place):
        super().__init__(depth=3, hidden=8)
        self.in_place = in_place


class Drops(Model):
    def forward(self, x, adjacency):
        return super().forward(dropout(x, 0.5, self.training, self.in_place), adjacency)


class Scales(Model):
    def forward(self, x, adjacency):
        with torch.no_grad():
            first = super().forward(x, adjacency)
        return first + super().forward(x.mul_(2) if self.in_place else 2 * x, adjacency)


class Zeroes(Model):
    """Clears what it has read: sparse or dense features, the matrix, the nodes and the labels."""

    sparse_input = True

    def forward(self, x, adjacency):
        matrix = adjacency.draw()
        scores = super().forward(x, lab.Adjacency.fixed(matrix))
        if self.in_place and not torch.is_grad_enabled():
            (x if torch.is_tensor(x) else x.values).zero_()
            matrix.values.zero_(), matrix.rows.indices.zero_()
        return scores

    def losses(self, x, adjacency, nodes, labels):
        yield from super().losses(x, adjacency, nodes, labels)
        if self.in_place:
            nodes.zero_(), labels.zero_()


class Prepares(Model):
    def prepare(self, graph):
        if self.in_place:
            spoil(graph)


class PyG(nn.Module):
    def __init__(self, in_channels, out_channels, in_place):
        super().__init__()
        self.linear, self.in_place = nn.Linear(in_channels, out_channels), in_place

    def forward(self, x, edge_index, edge_weight):
        x = dropout(x, 0.5, self.training, self.in_place)
        weight = edge_weight.div_(4) if self.in_place else edge_weight / 4
        return self.linear(x.index_add(0, edge_index[1], weight[:, None] * x[edge_index[0]]))


class Method(lab.Method):
    def __init__(self, *, in_place):
        super().__init__()
        self.in_place = in_place


class Weighs(Method):
    def prepare(self, graph):
        if self.in_place:
            spoil(graph)

    def weigh(self, matrix):
        if not self.in_place:
            return matrix.with_values(matrix.values / 2)
        matrix.values.div_(2)
        return matrix


class Samples(lab.DropEdge):
    def __init__(self, *, in_place):
        super().__init__(drop_rate=0.5)
        self.in_place = in_place

    def check(self, graph):
        if self.in_place:
            spoil(graph)

    def prepare(self, graph, edges):
        self.check(graph)
        if self.in_place:
            edges.weight.zero_()

    def rewire(self, graph, seed):
        adjacency = graph.adjacency.copy()
        self.check(graph)
        return adjacency

    def keep(self, edges, generator):
        rows = edges.row.clone()
        if self.in_place:
            edges.row.zero_(), edges.weight.zero_()
        return super().keep(edges, generator) & (rows % 5 > 0)


GCN = lab.GCNb(depth=3, hidden=8)
CASES = {
    "dropout": lambda flag: (Drops(in_place=flag), None),
    "dropout in each of two passes": lambda flag: (Drops(in_place=flag), lab.Consistency()),
    "scaling between two layers": lambda flag: (Scales(in_place=flag), None),
    "zeroing": lambda flag: (Zeroes(in_place=flag), None),
    "prepare": lambda flag: (Prepares(in_place=flag), None),
    "pyg": lambda flag: (lab.PyGModel(PyG, args={"in_place": flag}), None),
    "method": lambda flag: (GCN, Weighs(in_place=flag)),
    "sampler": lambda flag: (GCN, Samples(in_place=flag)),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("kind", ["dense", "sparse", "inductive"])
def test_it_trains_as_its_copying_twin_does_and_leaves_the_graph_alone(case, kind):
    graph = replace(small_graph(sparse=kind == "sparse"), inductive=kind == "inductive")
    before = contents(graph)
    wanted, found = (trained(graph, *CASES[case](flag)) for flag in (False, True))
    assert contents(graph) == before
    for key in ("train_loss", "val_loss"):
        losses = [[getattr(epoch, key) for epoch in run.history] for run in (found, wanted)]
        assert losses[0] == pytest.approx(losses[1], rel=1e-5)


@pytest.mark.parametrize("case", ["scaling between two layers", "zeroing", "prepare", "method"])
def test_reloading_predicting_and_diagnosing_leave_the_graph_alone(case):
    def measured(in_place):
        model, method = copy.deepcopy(CASES[case](in_place))
        torch.manual_seed(0)
        model.build(graph.num_features, graph.num_classes)
        attach(model, method)
        model.prepare(graph)
        scores = class_scores(graph, model, "aug_norm", CPU)
        norms = [layer.norm for layer in lab.diagnose(graph, model).layers]
        return [scores.sum().item(), *norms, *smoothing_by_layer(graph, model, "aug_norm", CPU)]

    graph = small_graph()
    before = contents(graph)
    assert measured(False) == pytest.approx(measured(True), rel=1e-4)
    assert contents(graph) == before


def test_a_write_that_pytorch_does_not_count_misses_the_graph_too():
    class Sly(lab.GCNb):
        def forward(self, x, adjacency):
            x.numpy()[:] = 1
            return super().forward(x, adjacency)

    graph = small_graph()
    before = contents(graph)
    trained(graph, Sly(depth=2))
    assert contents(graph) == before


def test_our_own_models_share_the_graphs_features():
    graph = small_graph()
    model = trained(graph, GCN, [lab.PairNorm(), Samples(in_place=False)]).model
    assert input_features(graph, model, CPU).data_ptr() == graph.features.ctypes.data
