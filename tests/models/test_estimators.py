"""Trees and label propagation. tests/training/test_known_labels.py checks them for leaks."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import dropedge_lab as lab
from dropedge_lab.tasks import TASKS
from dropedge_lab.training.applicability import check_applicable
from tests.graphs import dense_normalized, small_graph, with_edge_table, with_task
from tests.test_contract import assert_learns

GRAPH = small_graph(weighted=True)
EVERY = np.arange(GRAPH.num_nodes)


@pytest.fixture
def lightgbm():
    return pytest.importorskip("lightgbm")


def fitted(graph, model, method=None, seed=0, **settings):
    settings = lab.TrainSettings(**{"epochs": 10} | settings)
    return lab.fit(graph, model, method=method, settings=settings, seed=seed)


@pytest.mark.parametrize("task", TASKS)
def test_label_propagation_is_the_closed_form(task):
    graph = with_task(GRAPH, task)
    train, s = graph.split.train, dense_normalized(torch.tensor(graph.adjacency.toarray()), "sym")
    reach = 0.4 * np.linalg.inv(np.eye(90) - 0.6 * s.numpy())[:, train]
    labels, mass = graph.task.as_columns(graph.labels[train]), reach.sum(1, keepdims=True)
    prior = 0.02 * mass.mean()
    wanted = (reach @ labels + prior * labels.mean(0)) / (mass + prior)
    model = lab.fit(graph, lab.LabelPropagation(depth=60, alpha=0.6)).model
    np.testing.assert_allclose(graph.task.expected(model.scores(graph, EVERY)), wanted, atol=1e-5)


def test_label_propagation_obeys_class_weights():
    graph = replace(GRAPH, labels=(EVERY % 6 == 0).astype(int), class_names=())
    lone = np.setdiff1d(EVERY[-3:], graph.split.train)
    model = fitted(graph, lab.LabelPropagation(), class_weight="balanced").model
    assert lone.size
    np.testing.assert_allclose(graph.task.expected(model.scores(graph, lone)), 0.5, atol=1e-6)


@pytest.mark.usefixtures("lightgbm")
@pytest.mark.parametrize("task", TASKS)
def test_trees_learn_every_task(task):
    assert_learns(with_task(GRAPH, task), lab.Trees(min_leaf=3))


def test_trees_without_the_graph_are_lightgbm(lightgbm):
    result = fitted(GRAPH, lab.Trees(graph=False, min_leaf=3), select_by="last", seed=4)
    options = {"objective": "multiclass", "num_class": 3, "learning_rate": 0.05, "num_leaves": 15}
    options |= {"min_data_in_leaf": 3, "feature_fraction": 0.3, "lambda_l2": 1, "max_bin": 127}
    options |= {"bagging_fraction": 0.8, "bagging_freq": 1, "seed": 4, "verbosity": -1}
    train, test = GRAPH.split.train, GRAPH.split.test
    data = lightgbm.Dataset(GRAPH.features[train], GRAPH.labels[train])
    wanted = lightgbm.train(options, data, 10).predict(GRAPH.features[test])
    np.testing.assert_allclose(np.exp(result.predictions.test.scores), wanted, atol=1e-6)


@pytest.mark.usefixtures("lightgbm")
@pytest.mark.parametrize("task", TASKS)
def test_the_kept_trees_are_those_that_were_validated(task):
    # Many of these rounds find no cut, and so add no tree.
    graph, model = with_task(GRAPH, task), lab.Trees(min_leaf=18, graph=False)
    noise = replace(graph, features=np.random.default_rng(0).random((90, 9)))
    for seed in range(4):
        result = fitted(noise, model, seed=seed, epochs=30)
        again = graph.task.predicted(torch.tensor(result.model.scores(noise, graph.split.val)))
        np.testing.assert_allclose(again, result.predictions.val.scores, rtol=1e-5)


@pytest.mark.usefixtures("lightgbm")
def test_trees_follow_the_seed_and_start_afresh():
    first = fitted(with_edge_table(GRAPH), lab.Trees(min_leaf=3))
    assert first.history != fitted(with_edge_table(GRAPH), lab.Trees(min_leaf=3), seed=1).history
    other = small_graph(features=5)
    assert fitted(other, first.model).history == fitted(other, lab.Trees(min_leaf=3)).history


@pytest.mark.usefixtures("lightgbm")
@pytest.mark.parametrize("graph", [True, False])
def test_trees_need_no_features(graph):
    bare = replace(GRAPH, features=np.empty((90, 0)))
    result = fitted(bare, lab.Trees(min_leaf=3, graph=graph), epochs=30)
    assert (result.val_acc > 0.8) == graph
    assert sum(result.model.importance().values()) == pytest.approx(float(graph))


@pytest.mark.usefixtures("lightgbm")
def test_trees_on_a_random_graph_know_nothing_of_the_real_edges():
    first, second = (
        fitted(with_edge_table(GRAPH, seed), lab.Trees(min_leaf=3), lab.ErdosRenyi(drop_rate=0.5))
        for seed in range(2)
    )
    assert first.history == second.history


@pytest.mark.usefixtures("lightgbm")
@pytest.mark.parametrize("sampler", [lab.DropEdge, lab.NestedDropEdge, lab.DropNode])
def test_a_sampler_that_drops_nothing_changes_nothing(sampler):
    plain = fitted(GRAPH, lab.Trees())
    assert fitted(GRAPH, lab.Trees(), sampler(drop_rate=0)).history == plain.history


@pytest.mark.parametrize("model", [lab.Trees(), lab.LabelPropagation()], ids=type)
@pytest.mark.parametrize(
    "method",
    [lab.DropEdge(drop_rate=0.5), lab.PairNorm(), lab.Consistency(), lab.Labels()],
    ids=type,
)
def test_a_method_for_networks_is_refused(model, method):
    with pytest.raises(lab.NotApplicableError, match="Choose a GNN"):
        check_applicable(model, [method])
    with pytest.raises(lab.NotApplicableError, match="Choose a GNN"):
        lab.fit(GRAPH, model, method=method)


def test_there_are_no_layers_to_diagnose():
    with pytest.raises(lab.NotApplicableError, match="has no layers"):
        lab.diagnose(GRAPH, lab.fit(GRAPH, lab.LabelPropagation()).model)
