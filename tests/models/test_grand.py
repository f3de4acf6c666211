"""GRAND against its dense equations, which take the powers of Â one by one."""

import copy

import pytest
import torch
from torch.nn.functional import cross_entropy

from dropedge_lab import GRAND, Adjacency, InputError
from dropedge_lab.models.inputs import input_features
from tests.graphs import (
    CPU,
    assert_close,
    assert_same_gradients,
    dense_features,
    dense_normalized,
    small_graph,
)

GRAPH = small_graph(sparse=True)
A = dense_normalized(torch.tensor(GRAPH.adjacency.toarray()), "aug_norm")


def built(**settings):
    model = GRAND(**{"depth": 3, "hidden": 16, "dropout": 0} | settings)
    model.build(GRAPH.num_features, GRAPH.num_classes)
    # Few units are active at the authors' negative start.
    torch.nn.init.normal_(model.first.bias)
    return model, copy.deepcopy(model).double(), input_features(GRAPH, model, CPU)


def dense(model, kept):
    x = kept * dense_features(GRAPH).double()
    h = torch.stack([A.matrix_power(k) @ x for k in range(model.depth + 1)]).mean(0)
    h = model.input_norm(h) if model.batch_norm else h
    h = (h @ model.first.weight + model.first.bias).relu()
    h = model.hidden_norm(h) if model.batch_norm else h
    return h @ model.output.weight + model.output.bias


@pytest.mark.parametrize(
    "settings", [{"depth": 1}, {"dropout": 0.5}, {"input_dropout": 0.5}, {"batch_norm": True}]
)
def test_evaluation_scales_the_features_and_averages_the_hops(path, settings):
    model, twin, x = built(node_dropout=0.3, **settings)
    scores = model.eval()(x, Adjacency.of(GRAPH))
    pairs = zip(model.parameters(), twin.parameters(), strict=True)
    assert_same_gradients(scores, dense(twin.eval(), 0.7), pairs)


def test_features_that_are_propagated_a_few_columns_at_a_time_give_the_same(path, monkeypatch):
    monkeypatch.setattr("dropedge_lab.models.grand._CACHED", 1)
    monkeypatch.setattr("dropedge_lab.models.grand._LINE", GRAPH.num_features // 2 - 1)
    model, twin, x = built(input_dropout=0.5)
    assert_close(model.eval()(x, Adjacency.of(GRAPH)), dense(twin.eval(), 0.5).float())


@pytest.mark.parametrize("batch_norm", [False, True])
def test_the_loss_is_the_papers_on_passes_that_drop_whole_rows(path, batch_norm, monkeypatch):
    model, twin, x = built(
        node_dropout=0.3, batch_norm=batch_norm, passes=3, strength=0.7, temperature=0.2
    )
    masks = []

    def bernoulli(chances):
        masks.append(torch.bernoulli(chances))
        return masks[-1]

    monkeypatch.setattr(torch.Tensor, "bernoulli", bernoulli)
    nodes = torch.tensor(GRAPH.split.train)
    labels = torch.tensor(GRAPH.labels)[nodes]
    (loss,) = model.losses(x, Adjacency.of(GRAPH), nodes, labels)

    assert len({tuple(mask.flatten().tolist()) for mask in masks}) == 3
    assert_close(torch.stack(masks).mean(), torch.tensor(0.7), 0.1)
    scores = [dense(twin, mask) for mask in masks]
    sharpened = (sum(each.softmax(1) for each in scores) / 3).detach() ** (1 / 0.2)
    target = sharpened / sharpened.sum(1, keepdim=True)
    expected = sum(
        cross_entropy(each[nodes], labels) + 0.7 * (each.softmax(1) - target).square().sum(1).mean()
        for each in scores
    )
    pairs = zip(model.parameters(), twin.parameters(), strict=True)
    assert_same_gradients(loss, expected / 3, pairs, 1e-4)


@pytest.mark.parametrize("wrong", [{"passes": 0}, {"temperature": 0}, {"node_dropout": 1}])
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(InputError, match=f"model.{next(iter(wrong))}"):
        GRAND(depth=2, **wrong)
