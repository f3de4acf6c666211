"""What every model and method that reads labels or aggregates must do, on every kind of graph."""

from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import scipy.sparse as sp
import torch

import dropedge_lab as lab
from dropedge_lab.datasets.folds import ALL, fold_of
from dropedge_lab.methods import attach
from dropedge_lab.methods.attached import ATTRIBUTE
from dropedge_lab.models.direction import as_read
from dropedge_lab.tasks import TASKS
from dropedge_lab.training.trainer import class_scores
from dropedge_lab.training.transforms import rewired, transformed
from tests.graphs import CPU, VARIED, relabelled, small_graph, varied_graph, with_task


def sage():
    return lab.GraphSAGE(depth=2, hidden=8)


def everything():
    return [lab.Labels(), lab.GraphFeatures(hops=2), lab.CorrectSmooth()]


PARTS = {
    "trees": lambda: (lab.Trees(min_leaf=3), []),
    "trees+correct_smooth": lambda: (lab.Trees(min_leaf=3, graph=False), [lab.CorrectSmooth()]),
    "label_propagation": lambda: (lab.LabelPropagation(), []),
    "labels": lambda: (sage(), [lab.Labels()]),
    "correct_smooth": lambda: (lab.MLP(depth=2, hidden=8), [lab.CorrectSmooth()]),
    "graph_features": lambda: (sage(), [lab.GraphFeatures()]),
    "new graph": lambda: (sage(), [lab.Diffusion(), lab.LaplacianPE(), lab.VirtualNode()]),
    "trees+virtual_node": lambda: (lab.Trees(min_leaf=3), [lab.VirtualNode()]),
    "all+dropedge": lambda: (sage(), [*everything(), lab.DropEdge(drop_rate=0.3)]),
}
every_graph = pytest.mark.parametrize("kind", VARIED, ids="-".join)


@pytest.fixture(params=PARTS)
def part(request):
    if "trees" in request.param:
        pytest.importorskip("lightgbm")
    return PARTS[request.param]


def run(part, graph, device="cpu", **settings):
    model, methods = part()
    settings = lab.TrainSettings(**{"epochs": 3, "select_by": "last"} | settings)
    return lab.fit(graph, model, method=methods, settings=settings, device=device)


def train_losses(result):
    return [epoch.train_loss for epoch in result.history]


def every_score(result):
    return class_scores(result.graph, result.model, "aug_norm", CPU)


@every_graph
def test_no_held_out_label_reaches_a_score(part, kind):
    graph = varied_graph(*kind)
    honest = run(part, graph)
    changed = run(part, relabelled(graph, np.append(graph.split.val, graph.split.test)))
    assert honest.val_loss != changed.val_loss
    assert train_losses(honest) == train_losses(changed)
    for one, other in zip(honest.predictions, changed.predictions, strict=True):
        np.testing.assert_array_equal(one.scores, other.scores)


def without(graph, nodes):
    """These nodes get other features, and lose their edges."""
    stays = ~np.isin(np.arange(graph.num_nodes), nodes)
    kept, table = sp.diags_array(stays.astype(float)), graph.edge_table
    return replace(
        graph,
        adjacency=kept @ graph.adjacency @ kept,
        features=sp.diags_array(np.where(stays, 1.0, -7)) @ graph.features,
        edge_table=table.renumbered(np.where(stays, np.arange(graph.num_nodes), -1)),
    )


@pytest.mark.parametrize("kind", [each for each in VARIED if each[2] == "time"], ids="-".join)
def test_validation_sees_nothing_of_the_test_period(part, kind):
    graph = varied_graph(*kind)
    honest, changed = run(part, graph), run(part, without(graph, graph.split.test))
    assert honest.history == changed.history
    np.testing.assert_array_equal(honest.predictions.val.scores, changed.predictions.val.scores)
    assert (honest.predictions.test.scores != changed.predictions.test.scores).any()


@pytest.mark.parametrize("kind", [each for each in VARIED if each[2] != "random"], ids="-".join)
def test_training_sees_nothing_of_the_nodes_that_the_split_hides(part, kind):
    graph = varied_graph(*kind)
    hidden = np.append(graph.split.val, graph.split.test)
    honest, changed = (run(part, each).model for each in (graph, without(graph, hidden)))
    torch.testing.assert_close(honest.state_dict(), changed.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("kind", VARIED[::4], ids="-".join)
def test_saved_weights_give_the_scores_that_were_reported(part, kind):
    graph = varied_graph(*kind)
    result = run(part, graph, epochs=6, select_by="val_loss")
    state = safetensors.torch.load(safetensors.torch.save(result.model.state_dict()))
    model, methods = part()
    for index, method in enumerate(methods):
        own = {key.removeprefix(f"{ATTRIBUTE}.{index}."): value for key, value in state.items()}
        method.load_state_dict(own, strict=False)
    graph, _ = rewired(transformed(graph, methods), model, methods, 0)
    model.build_for(graph.num_features, graph.task)
    attach(model, methods)
    model.prepare(as_read(graph, model).training_view())
    model.load_state_dict(state)
    found = graph.task.predicted(class_scores(graph, model, "aug_norm", CPU))
    np.testing.assert_array_equal(found[graph.split.test], result.predictions.test.scores)


def odd_graphs():
    graph = small_graph()
    train, val, test = graph.split.train, graph.split.val, graph.split.test
    no_edges = replace(graph, adjacency=sp.csr_array((90, 90)))
    return {
        "no edges": no_edges,
        "constant features": replace(graph, features=np.ones((90, 2))),
        "nothing to learn from": replace(no_edges, features=np.zeros((90, 1))),
        "an absent class": replace(graph, split=lab.Split(train[train % 3 > 0], val, test)),
        "one training node": replace(graph, split=lab.Split(train[:1], val, test)),
        "two classes": replace(graph, labels=graph.labels % 2, class_names=()),
    }


@pytest.mark.parametrize("name", odd_graphs())
def test_scores_are_finite_on_an_odd_graph(part, name):
    result = run(part, odd_graphs()[name], class_weight="balanced", select_by="val_score")
    assert not result.diverged
    assert every_score(result).isfinite().all()


@pytest.mark.parametrize("task", TASKS)
def test_it_learns_from_every_label_with_no_validation(part, task):
    graph = with_task(small_graph(), task)
    result = run(part, replace(graph, split=fold_of(graph, ALL)))
    assert (result.best_epoch, result.predictions) == (2, None)
    assert every_score(result).isfinite().all()


@pytest.mark.gpu
@pytest.mark.parametrize("kind", VARIED[::4], ids="-".join)
def test_it_trains_on_a_gpu_the_same_way_every_time(part, kind):
    first, second = (run(part, varied_graph(*kind), "cuda", epochs=8) for _ in range(2))
    assert not first.diverged
    assert (first.history, first.test_score) == (second.history, second.test_score)
