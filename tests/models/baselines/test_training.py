"""What every baseline promises when `fit` trains it."""

import copy
import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from dropedge_lab import Adjacency, DivergedError, DropEdge, InputError, TrainSettings, fit
from dropedge_lab.models.baselines.asgcn import ASGCN
from dropedge_lab.models.baselines.dcnn import DCNN
from dropedge_lab.models.baselines.fastgcn import FastGCN
from dropedge_lab.models.baselines.graphsage_sampled import SampledGraphSAGE
from dropedge_lab.models.baselines.kled import KLED
from dropedge_lab.models.inputs import input_features
from dropedge_lab.ops.edges import Edges
from dropedge_lab.ops.normalization import NORMALIZATIONS
from tests.graphs import CPU, small_graph

SMALL = {"depth": 2, "hidden": 16, "batch_size": 16}
LEARNERS = {
    "graphsage_sampled": SampledGraphSAGE(input_fanout=3, fanout=2, **SMALL),
    "fastgcn": FastGCN(samples=60, **SMALL),
    "fastgcn-sampled-input": FastGCN(samples=60, exact_input=False, **SMALL),
    "asgcn": ASGCN(samples=60, **SMALL),
    "dcnn": DCNN(depth=2, batch_size=16),
}
MODELS = LEARNERS | {"kled": KLED()}


def trained(model, graph=None, *, epochs=2, device="cpu", **more):
    settings = TrainSettings(epochs=epochs)
    return fit(graph or small_graph(), model, settings=settings, device=device, **more)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("name", MODELS)
def test_learns(name, device):
    assert trained(MODELS[name], epochs=15, device=device).test_acc > 0.75


@pytest.mark.parametrize("name", LEARNERS)
def test_learns_on_an_inductive_graph(name):
    graph = replace(small_graph(), inductive=True)
    assert trained(LEARNERS[name], graph, epochs=15).test_acc > 0.75


@pytest.mark.parametrize("name", LEARNERS)
def test_seed_and_dropped_edges_decide_the_run(path, name):
    def history(seed, drop_rate=0.5):
        sampler = DropEdge(drop_rate=drop_rate, layerwise=True)
        return trained(LEARNERS[name], sampler=sampler, seed=seed).history

    first = history(0)
    assert first == history(0)
    assert first not in (history(1), history(0, drop_rate=0))


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("normalization", ["aug_norm", "sym"])
@pytest.mark.parametrize("name", MODELS)
def test_finite_with_no_edge_left(path, name, normalization, sparse):
    """With `sym` the matrix is all zeros, so there is no node to draw."""
    graph, sampler = small_graph(sparse=sparse), DropEdge(drop_rate=1)
    result = trained(MODELS[name], graph, sampler=sampler, normalization=normalization)
    assert not result.diverged
    assert all(math.isfinite(epoch.val_loss) for epoch in result.history)


@pytest.mark.parametrize("name", LEARNERS)
def test_overflow_is_reported_as_divergence(path, name):
    with pytest.raises(DivergedError):
        fit(small_graph(), LEARNERS[name], settings=TrainSettings(lr=3e38, epochs=3), device="cpu")


@pytest.mark.parametrize("name", MODELS)
def test_held_out_labels_are_not_used_and_the_state_restores_the_model(name):
    graph, model = small_graph(sparse=True), MODELS[name]
    in_training = np.isin(np.arange(90), graph.split.train)
    relabelled = replace(graph, labels=np.where(in_training, graph.labels, (graph.labels + 1) % 3))
    restored = copy.deepcopy(model)
    restored.build(graph.num_features, graph.num_classes)
    restored.load_state_dict(trained(model, relabelled, epochs=1).model.state_dict())

    normalization = model.normalization or NORMALIZATIONS["aug_norm"]
    adjacency = Adjacency.fixed(Edges(graph.adjacency, CPU).normalized(normalization))
    x, original = input_features(graph, model, CPU), trained(model, graph, epochs=1).model
    assert torch.equal(restored.eval()(x, adjacency), original.eval()(x, adjacency))


@pytest.mark.parametrize(
    ("backbone", "setting", "value"),
    [
        (SampledGraphSAGE, "fanout", 0),
        (SampledGraphSAGE, "input_fanout", 2.5),
        (FastGCN, "batch_size", 0),
        (FastGCN, "samples", 10**12),
        (FastGCN, "exact_input", "no"),
        (ASGCN, "samples", 1),
        (ASGCN, "variance_weight", -1),
        (DCNN, "batch_size", None),
    ],
)
def test_bad_setting_is_named(backbone, setting, value):
    with pytest.raises(InputError, match=f"model.{setting} must"):
        backbone(depth=2, **{setting: value})
