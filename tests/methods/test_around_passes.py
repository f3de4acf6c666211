"""The methods that act before or after a model's passes, and the hooks that they use."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
import torch

import dropedge_lab as lab
from dropedge_lab.models.inputs import input_features
from dropedge_lab.tasks import TASKS
from dropedge_lab.training.applicability import check_applicable
from dropedge_lab.training.run_inputs import labelled
from dropedge_lab.training.transforms import transformed
from tests.graphs import CPU, dense_features, relabelled, small_graph, varied_graph, with_task
from tests.test_contract import AROUND_PASSES, MODELS, configured

GRAPH = small_graph(sparse=True)
BRIEFLY = lab.TrainSettings(epochs=2)
REFUSED = {("mlp", name) for name in ("diffusion", "labels", "virtual_node")}
REFUSED |= {("kled", name) for name in ("graph_features", "labels", "laplacian_pe")}


@pytest.mark.parametrize("name", AROUND_PASSES)
@pytest.mark.parametrize("host", MODELS)
@pytest.mark.slow
def test_it_acts_on_every_network_or_refuses_it(host, name):
    # In a narrower GRAND, no ReLU fires on this graph.
    model, method = configured("model", host, hidden=64)[0], configured("method", name)[0]
    if (host, name) in REFUSED:
        with pytest.raises(lab.NotApplicableError, match="Choose a GNN"):
            check_applicable(model, [method])
    else:
        plain, changed = (lab.fit(GRAPH, model, method=m, settings=BRIEFLY) for m in (None, method))
        assert not changed.diverged
        assert changed.val_loss != plain.val_loss


@pytest.mark.parametrize("sampler", [lab.FeatureDropEdge, lab.Glasso])
def test_no_sampler_chooses_edges_by_the_labels(sampler):
    with pytest.raises(lab.NotApplicableError, match="Choose another sampler"):
        lab.fit(GRAPH, lab.GCNb(depth=2), method=lab.Labels(), sampler=sampler(drop_rate=0.5))


@pytest.mark.parametrize("form", ["dense", "sparse"])
@pytest.mark.parametrize("task", TASKS)
def test_an_epoch_shows_no_label_that_its_loss_is_on(task, form):
    graph, method = varied_graph(task, form), lab.Labels(shown=0.6)
    more = transformed(graph, [method, lab.GraphFeatures(hops=1)])
    x = dense_features(more)
    if form == "sparse":
        padded = replace(more, features=sp.hstack([more.features, sp.csr_array((90, 500))]))
        x = input_features(padded, lab.GCNb(depth=2), CPU)
    train, width = graph.split.train, graph.task.width + 1
    x, nodes, labels = method.examples(x, *labelled(graph, train, CPU))
    x = (x.to_dense() if form == "sparse" else x)[:, : more.num_features].numpy()
    shown, wanted = np.setdiff1d(train, nodes), np.zeros((90, width))
    wanted[shown] = np.column_stack([graph.known_labels(), np.ones(90)])[shown] / 0.6
    assert (len(shown), len(nodes)) == (27, 18)
    np.testing.assert_allclose(x[:, -width:], wanted, rtol=1e-6)
    np.testing.assert_array_equal(labels, graph.task.targets(graph.labels[nodes]))
    # The aggregates come first, and so hold no label.
    alone = transformed(relabelled(graph, train), [lab.GraphFeatures(hops=1)])
    np.testing.assert_array_equal(x[:, :-width], dense_features(alone))


def test_labels_let_a_network_learn_without_features():
    graph, model = replace(GRAPH, features=np.ones((90, 1))), lab.GraphSAGE(depth=2, dropout=0)
    result = lab.fit(graph, model, method=lab.Labels(), settings=lab.TrainSettings(epochs=40))
    assert result.test_acc > 0.8


def test_correct_and_smooth_is_pygs():
    pyg = pytest.importorskip("torch_geometric.nn")
    scores = torch.randn(90, 3, generator=torch.Generator().manual_seed(0))
    edges = torch.tensor(np.stack(GRAPH.adjacency.tocoo().coords)).long()
    train, labels = labelled(GRAPH, GRAPH.split.train, CPU)
    theirs = pyg.CorrectAndSmooth(20, 0.9, 20, 0.5, autoscale=False)
    wanted = theirs.correct(scores.softmax(1), labels, train, edges)
    wanted = theirs.smooth(wanted, labels, train, edges)
    found = lab.CorrectSmooth().correct(scores.numpy(), GRAPH.with_training_labels())
    np.testing.assert_allclose(np.exp(found), wanted / wanted.sum(1, keepdim=True), atol=1e-5)


@pytest.mark.parametrize("task", ["multilabel", "regression"])
def test_smoothing_is_a_weighted_mean_whatever_the_degree(task):
    graph = with_task(GRAPH, task)
    scores = np.random.default_rng(0).normal(size=(90, graph.task.width))
    answers, a = graph.task.expected(scores).copy(), graph.adjacency.toarray()
    answers[graph.split.train] = graph.known_labels()[graph.split.train]
    degree = np.maximum(a.sum(1), 1)
    reach = np.linalg.inv(np.eye(90) - 0.5 * a / np.sqrt(np.outer(degree, degree)))
    found = lab.CorrectSmooth(correction=0).correct(scores, graph)
    wanted = reach @ answers / reach.sum(1, keepdims=True)
    np.testing.assert_allclose(graph.task.expected(found), wanted, atol=1e-5)


def test_graph_features_are_standardised_as_in_training():
    method = lab.GraphFeatures(hops=0)
    degrees = np.log1p(np.diff(GRAPH.adjacency.indptr))
    for graph in (GRAPH, small_graph(seed=1)):
        wanted = (np.log1p(np.diff(graph.adjacency.indptr)) - degrees.mean()) / degrees.std()
        found = dense_features(method.transform(graph))[:, 24:]
        np.testing.assert_allclose(found, wanted[:, None], atol=1e-5)


def test_a_constant_aggregate_is_zero_on_a_large_graph():
    nodes = np.arange(50_000)
    ring, _ = lab.undirected(nodes.size, nodes, np.roll(nodes, 1))
    graph = lab.Graph(ring, np.full((nodes.size, 1), 0.7), nodes % 2, lab.Split([0], [1], [2]))
    assert not lab.GraphFeatures().transform(graph).features[:, 1:].any()
