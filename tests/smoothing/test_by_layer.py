import math

import pytest
import torch

import dropedge_lab as lab
from dropedge_lab.smoothing.by_layer import smoothing_by_layer
from tests.graphs import small_graph

GRAPH = small_graph(weighted=True, sparse=True)


def built(model, gain=1.0):
    model.build(GRAPH.num_features, GRAPH.num_classes)
    for weight in model.parameters():
        weight.data *= gain
    return model


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("model", [lab.GCNb(depth=1), lab.GAT(depth=3), lab.APPNP(depth=4)])
def test_it_is_the_mad_of_diagnose(model, device):
    method, settings = lab.NodeNorm() if model.depth > 1 else None, lab.TrainSettings(epochs=2)
    model = lab.fit(GRAPH, model, method=method, settings=settings).model
    expected = [layer.mad for layer in lab.diagnose(GRAPH, model).layers]
    assert len(expected) == model.depth
    assert smoothing_by_layer(GRAPH, model, "aug_norm", device) == pytest.approx(expected, abs=1e-5)


def test_it_ignores_scale_and_falls_to_zero_with_depth():
    def measured(gain):
        torch.manual_seed(0)
        return smoothing_by_layer(GRAPH, built(lab.GCN(depth=24), gain), "aug_norm", "cpu")

    usual = measured(1)
    assert usual[0] > 0.05 and usual[-1] < 1e-3
    assert measured(16) == pytest.approx(usual, abs=1e-5)
    assert measured(0) == [0] * 24
    assert math.isnan(measured(1e4)[-1])


def test_it_is_empty_if_the_layers_cannot_be_seen():
    class Opaque(lab.Backbone):
        def build(self, features, classes):
            self.linear = torch.nn.Linear(features, classes)

        def forward(self, x, adjacency):
            return adjacency.draw().to_dense() @ self.linear(x)

    assert smoothing_by_layer(GRAPH, built(Opaque(depth=4)), "aug_norm", "cpu") == []
