import numpy as np
import pytest
import torch
from sklearn import metrics

from dropedge_lab.predictions import Predicted
from dropedge_lab.report.compare.scores import METRICS, score
from dropedge_lab.tasks.classes import Classes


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
    if metric == "macro_f1":
        return metrics.f1_score(labels, scores.argmax(1), average="macro", sample_weight=weights)
    classes, measure = np.unique(labels), getattr(metrics, f"{metric}_score")
    if metric == "average_precision" and scores.shape[1] == 2:
        classes = [np.bincount(labels).argmin()]
    return np.mean([measure(labels == c, scores[:, c], sample_weight=weights) for c in classes])


def as_in_training(metric, predicted):
    task = predicted.task.fitted((), predicted.labels, predicted.nodes)
    return task.score(metric, torch.tensor(predicted.scores), torch.tensor(predicted.labels))


def test_every_metric_of_training_can_score_stored_runs():
    assert METRICS.keys() == {*Classes.metrics} - {"micro_f1"}


@pytest.mark.parametrize("metric", METRICS)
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


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("classes", [2, 3])
def test_nodes_of_one_class_score_as_in_training(metric, classes):
    predicted = answers(classes, [0])
    value, influence = score(metric, predicted)
    trained = as_in_training(metric, predicted)
    assert value == pytest.approx(trained.item(), nan_ok=True)
    assert np.isfinite(influence).all()
