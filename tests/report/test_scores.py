import numpy as np
import pytest
import torch
from sklearn import metrics

from dropedge_lab.predictions import Predicted
from dropedge_lab.report.compare.scores import SCORERS, score
from dropedge_lab.tasks import TASKS
from dropedge_lab.tasks.classes import Classes
from dropedge_lab.tasks.multilabel import Multilabel
from dropedge_lab.tasks.regression import Regression


def answers(classes, present, nodes=40):
    """Nodes share their scores with others, so that there are ties."""
    rng = np.random.default_rng(classes)
    kinds = torch.tensor(rng.normal(size=(12, classes))).log_softmax(1).numpy()
    labels = rng.choice(present, nodes)
    return Predicted(np.arange(nodes), labels, kinds[rng.integers(12, size=nodes)])


def scikit_learn(metric, predicted, weights):
    labels, scores = predicted.labels, predicted.scores
    if metric == "accuracy":
        return metrics.accuracy_score(labels, scores.argmax(1), sample_weight=weights)
    if metric.endswith("f1"):
        return metrics.f1_score(labels, scores.argmax(1), average=metric[:5], sample_weight=weights)
    classes, measure = np.unique(labels), getattr(metrics, f"{metric}_score")
    if metric == "average_precision" and scores.shape[1] == 2:
        classes = [np.bincount(labels).argmin()]
    return np.mean([measure(labels == c, scores[:, c], sample_weight=weights) for c in classes])


def as_in_training(metric, predicted):
    task = predicted.task.fitted((), predicted.labels, predicted.nodes)
    return task.score(metric, torch.tensor(predicted.scores), torch.tensor(predicted.labels))


def test_every_metric_of_training_can_score_stored_runs():
    assert SCORERS.keys() == {name for task in TASKS.values() for name in task.metrics}


@pytest.mark.parametrize("metric", Classes.metrics)
@pytest.mark.parametrize(("classes", "present"), [(2, [0, 0, 1]), (2, [0, 1, 1]), (4, [0, 1, 3])])
def test_a_score_and_its_derivatives_are_those_of_scikit_learn(metric, classes, present):
    predicted, weights = answers(classes, present), np.ones(40)
    value, influence = score(metric, predicted)
    assert value == pytest.approx(scikit_learn(metric, predicted, weights))
    trained = as_in_training(metric, predicted)
    assert value == pytest.approx(trained.item())
    for step in np.random.default_rng(0).normal(scale=1e-6, size=(3, 40)):
        moved = scikit_learn(metric, predicted, weights + step) - value
        assert influence @ step == pytest.approx(moved, rel=1e-3)


@pytest.mark.parametrize("metric", Classes.metrics)
@pytest.mark.parametrize("classes", [2, 3])
def test_nodes_of_one_class_score_as_in_training(metric, classes):
    predicted = answers(classes, [0])
    value, influence = score(metric, predicted)
    trained = as_in_training(metric, predicted)
    assert value == pytest.approx(trained.item(), nan_ok=True)
    assert np.isfinite(influence).all()


def several_labels(nodes, width=5):
    """No node has the first label. Of five, none is given it either, and all have the second."""
    rng = np.random.default_rng(0)
    labels = (rng.random((nodes, width)) < 0.4).astype(np.int8)
    labels[:, 0] = 0
    scores = (labels + rng.normal(-0.5, 1, labels.shape)).round(1)
    if width == 5:
        scores[:, 0], labels[:, 1] = -1, 1
    return Predicted(np.arange(nodes), labels, scores)


def numbers(nodes):
    rng = np.random.default_rng(0)
    labels = rng.normal(5e4, 1e4, nodes)
    return Predicted(np.arange(nodes), labels, (labels + rng.normal(0, 6e3, nodes))[:, None])


def oracle(metric, predicted, weights):
    labels, scores, given = predicted.labels, predicted.scores, {"sample_weight": weights}
    errors = {
        "r2": metrics.r2_score,
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
    }
    if metric in errors:
        return errors[metric](labels, scores[:, 0], **given)
    if metric.endswith("f1"):
        return metrics.f1_score(
            labels, scores > 0, average=metric[:5], zero_division=np.nan, **given
        )
    kept = labels.any(0) & ~(labels.all(0) & (metric == "roc_auc"))
    measure = getattr(metrics, f"{metric}_score")
    return np.mean([measure(labels[:, c], scores[:, c], **given) for c in np.flatnonzero(kept)])


OTHER_TASKS = [
    *((metric, several_labels) for metric in Multilabel.metrics),
    *((metric, lambda nodes: several_labels(nodes, 2)) for metric in Multilabel.metrics),
    *((metric, numbers) for metric in Regression.metrics),
]


@pytest.mark.parametrize(("metric", "make"), OTHER_TASKS)
def test_labels_and_numbers_are_scored_as_by_scikit_learn_and_in_training(metric, make):
    predicted, weights = make(40), np.ones(40)
    value, influence = score(metric, predicted)
    assert value == pytest.approx(oracle(metric, predicted, weights))
    tensors = torch.tensor(predicted.scores), torch.tensor(predicted.labels)
    assert value == pytest.approx(predicted.task.score(metric, *tensors).item())
    for step in np.random.default_rng(0).normal(scale=1e-6, size=(3, 40)):
        moved = oracle(metric, predicted, weights + step) - value
        assert influence @ step == pytest.approx(moved, rel=1e-3)


@pytest.mark.parametrize(("metric", "make"), OTHER_TASKS)
def test_an_influence_is_about_what_leaving_the_node_out_loses(metric, make):
    predicted, nodes = make(400), np.arange(400)
    value, influence = score(metric, predicted)
    lost = [value - oracle(metric, predicted, 1.0 * (nodes != node)) for node in range(8)]
    assert influence[:8] == pytest.approx(lost, rel=0.1, abs=0.05 * influence.std())


def test_a_perfect_or_undefined_score_moves_with_no_node():
    labels = np.full(4, 2.0)
    same = Predicted(np.arange(4), labels, labels[:, None])
    none = Predicted(np.arange(4), np.zeros((4, 2), np.int8), -np.ones((4, 2)))
    found = [score("rmse", same), score("r2", same), score("micro_f1", none)]
    assert [each.value for each in found] == pytest.approx([0, np.nan, np.nan], nan_ok=True)
    assert not np.any([each.influence for each in found])
