from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

import dropedge_lab as lab
from dropedge_lab.models.inputs import input_features
from dropedge_lab.models.observation import observe
from tests.graphs import dense_features, small_graph
from tests.smoothing.shapes import dense
from tests.test_contract import MODELS, small_model

GRAPH = small_graph(sparse=True)


def trained(model, graph=GRAPH, **settings):
    return lab.fit(graph, model, settings=lab.TrainSettings(**settings), device="cpu")


def diagnosed(model, graph=GRAPH, **settings):
    result = trained(model, graph, **settings)
    return lab.diagnose(graph, result.model, history=result.history)


class Own(lab.Backbone):
    """Knows nothing of being observed, and changes a layer's output in place."""

    def build(self, features, classes):
        self.first, self.last = lab.GraphConv(features, 8), torch.nn.Linear(8, classes)

    def forward(self, x, adjacency):
        return self.last((adjacency @ self.first(x, adjacency)).relu_())


@pytest.mark.parametrize("name", MODELS)
def test_every_backbone_shows_its_layers_and_scores_as_it_does_unobserved(name):
    model = trained(small_model(name, depth=4), epochs=1).model
    x, adjacency, seen = (
        input_features(GRAPH, model, torch.device("cpu")),
        lab.Adjacency.of(GRAPH),
        [],
    )
    scores = observe(model, lambda: (x, adjacency.draw()), lambda h, _: seen.append(h))
    count = len(seen)
    assert seen[-1] is scores
    assert torch.equal(scores, model(x, adjacency))
    assert len(seen) == count == len(lab.diagnose(GRAPH, model).layers)
    if name not in ("dcnn", "kled"):
        has_head = name in ("gcnii", "gcnii_star", "dagnn", "dirgnn") or name.startswith("classic_")
        assert count == 4 + has_head + 2 * (name == "grand")


def test_a_users_backbone_shows_its_convolutions_and_products():
    found = diagnosed(Own(depth=2), epochs=2)
    assert [layer.singular_value is None for layer in found.layers] == [False, True, True]
    assert all(layer.gradient > 0 and layer.bound is None for layer in found.layers)
    assert "Own is none of" in found.notes[0]


def test_the_figures_of_a_resgcn_are_those_of_its_dense_equation():
    model = trained(lab.ResGCN(depth=4, hidden=8, alpha=0.5), epochs=3).model
    found = lab.diagnose(GRAPH, model).layers
    assert all(weight.grad is None for weight in model.parameters())
    matrix, smoothing = torch.as_tensor(dense(GRAPH)).float(), lab.Smoothing(GRAPH)
    convolutions, outputs = [*model.layers, model.output], [dense_features(GRAPH)]
    for number, each in enumerate(convolutions):
        h = matrix @ outputs[-1] @ each.weight + each.bias
        h = h if number == 3 else h.relu()
        outputs.append(h + 0.5 * outputs[-1] if number in (1, 2) else h)
        outputs[-1].retain_grad()
    train = GRAPH.split.train
    cross_entropy(outputs[-1][train], torch.as_tensor(GRAPH.labels[train])).backward()
    for number, (layer, each) in enumerate(zip(found, convolutions, strict=True)):
        s, h = torch.linalg.matrix_norm(each.weight, 2).item(), outputs[number + 1]
        v = s * smoothing.lambda_ + 0.5 * (number in (1, 2))
        bound = v * smoothing.distance(outputs[number])
        bound += smoothing.distance(each.bias.expand_as(h))
        gradients = h.grad.norm().item(), each.weight.grad.norm().item()
        wanted = smoothing.distance(h), s, v, bound, *gradients
        ours = layer.distance, layer.singular_value, layer.factor, layer.bound
        assert (*ours, layer.gradient, layer.weight_gradient) == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize(
    ("model", "normalization", "reason"),
    [
        (lab.GCNb(depth=2, batch_norm=True), "aug_norm", "batch norm"),
        (lab.GCN(depth=2, self_weight=True), "aug_norm", "self weights"),
        (lab.ResGCN(depth=4, skip="stack"), "aug_norm", "whole stack"),
        (lab.APPNP(depth=2), "bingge", "bingge"),
        (lab.GraphSAGE(depth=2), "aug_norm", "GraphSAGE"),
    ],
)
def test_a_model_outside_the_theorem_gets_a_note_and_no_bound(model, normalization, reason):
    found = lab.diagnose(GRAPH, trained(model, epochs=1).model, normalization=normalization)
    assert not found.covered
    assert reason in found.notes[0]
    assert {layer.bound for layer in found.layers} == {None}


def test_each_verdict():
    deep = diagnosed(lab.GCN(depth=24, hidden=32), epochs=2)
    assert list(deep.findings) == ["over-smoothed", "vanishing gradients", "under-fitted"]
    assert deep.layers[deep.from_layer - 1].mad < 1e-3 < deep.layers[deep.from_layer - 2].mad

    good = trained(lab.GCNb(depth=2, hidden=16), epochs=40)
    assert list(lab.diagnose(GRAPH, good.model, history=good.history).findings) == ["healthy"]
    late = [replace(good.history[-1], train_loss=0.0, val_loss=9.0)] * 10
    assert lab.diagnose(GRAPH, good.model, history=[*good.history, *late]).verdict == "over-fitted"
    unstable = [replace(epoch, train_loss=9.0) for epoch in late]
    assert lab.diagnose(GRAPH, good.model, history=[*good.history, *unstable]).verdict == "healthy"

    labels = GRAPH.labels.copy()
    labels[GRAPH.split.val] = (labels[GRAPH.split.val] + 1) % 3
    assert lab.diagnose(replace(GRAPH, labels=labels), good.model).verdict == "over-fitted"

    good.model.output.weight.data *= 1e-9
    good.model.output.bias.data.zero_()
    noise = replace(GRAPH, labels=np.random.default_rng(0).permutation(GRAPH.labels))
    assert lab.diagnose(noise, good.model).verdict == "vanishing gradients"
    good.model.output.weight.data.fill_(np.inf)
    assert lab.diagnose(GRAPH, good.model).verdict == "diverged"
    assert diagnosed(lab.MLP(depth=1), epochs=1, lr=0).verdict == "under-fitted"


def test_a_model_that_bypasses_its_smoothed_layers_is_not_blamed_for_them():
    model = trained(lab.JKNet(depth=5, hidden=16), epochs=40).model
    model.layers[-1].weight.data.zero_()
    found = lab.diagnose(GRAPH, model)
    assert (found.verdict, found.from_layer) == ("healthy", None)
    assert "alike in layer 4, yet" in found.notes[-1]


def test_neither_a_perceptron_nor_constant_scores_count_as_over_smoothing():
    assert diagnosed(lab.MLP(depth=24, hidden=16), epochs=1).verdict == "vanishing gradients"
    model = trained(lab.GCNb(depth=2), epochs=1).model
    model.output.bias.data[0] = 1e3
    found = lab.diagnose(GRAPH, model)
    assert found.layers[-1].mad < 1e-3
    assert found.verdict == "under-fitted"


def test_an_untrained_model_is_refused():
    with pytest.raises(lab.InputError, match="trained Backbone"):
        lab.diagnose(GRAPH, lab.GCN(depth=2))
