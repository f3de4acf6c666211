import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn import metrics
from torch.nn.functional import cross_entropy

import dropedge_lab as lab
from dropedge_lab.predictions import as_file, from_file
from dropedge_lab.tasks import TASKS, task_from, task_named
from dropedge_lab.training.trainer import class_scores
from tests.graphs import CPU, small_graph, with_task

GRAPHS = {name: with_task(small_graph(), name) for name in TASKS}
NUMBERS, LABELS = GRAPHS["regression"], GRAPHS["multilabel"]
MODEL = lab.GCNb(depth=2, hidden=16, dropout=0)
other_tasks = pytest.mark.parametrize("graph", [LABELS, NUMBERS], ids=lambda g: g.task.name)


def fit(graph, model=MODEL, method=None, **settings):
    settings = lab.TrainSettings(**{"epochs": 3} | settings)
    return lab.fit(graph, model, method=method, settings=settings)


@pytest.mark.parametrize(
    ("name", "values", "labels"),
    [
        ("classes", ["a", "b"], [1, -1, 0]),
        ("multilabel", ["10; 9", "2;10;"], [[1, 0, 1], [-1, -1, -1], [0, 1, 1]]),
        ("regression", ["-1e3", "0.5"], [0.5, np.nan, -1000]),
    ],
)
def test_a_column_is_encoded_alike_by_a_task_and_by_its_saved_copy(name, values, labels):
    task = task_named(name).named_by(values)
    for each in (task, task_from(json.loads(json.dumps(task.as_json())))):
        found = each.encode(np.array([1, -1, 0]), values, str)
        np.testing.assert_array_equal(found, labels)
        assert each.is_labelled(found).tolist() == [True, False, True]


@pytest.mark.parametrize("text", ["many", "inf", "1_2"])
def test_text_in_a_numeric_target_is_refused_with_its_place(text):
    with pytest.raises(lab.InputError, match=f"row 2: .* found '{text}'"):
        task_named("regression").encode(np.array([0, 0, 1]), ["1", text], "row {}".format)


@pytest.mark.parametrize(
    ("graph", "changes", "message"),
    [
        (NUMBERS, {"labels": np.ones(90)}, "Every training node's target is 1"),
        (NUMBERS, {"labels": np.full(90, np.nan)}, "has unlabelled nodes"),
        (NUMBERS, {"labels": np.full(90, np.inf)}, "must be finite"),
        (NUMBERS, {"labels": LABELS.labels}, "one number for each node"),
        (NUMBERS, {"task": "regresion"}, "Did you mean regression"),
        (LABELS, {"labels": 2 * LABELS.labels}, "0 or 1.* row 0"),
        (LABELS, {"labels": 0 * LABELS.labels}, "Every training node has the same labels"),
        (LABELS, {"class_names": ["a"]}, "4 labels need one name each"),
    ],
)
def test_labels_that_do_not_suit_the_task_are_refused(graph, changes, message):
    with pytest.raises(lab.InputError, match=message):
        fit(replace(graph, **changes))


def test_a_setting_that_does_not_fit_the_task_is_refused():
    with pytest.raises(lab.InputError, match="regression; choose one of r2, rmse, mae"):
        fit(NUMBERS, metric="accuracy")
    with pytest.raises(lab.InputError, match="class_weight=none"):
        fit(NUMBERS, class_weight="balanced")


@other_tasks
def test_no_label_outside_the_training_set_is_used_even_for_the_scale(graph):
    labels = 1 - graph.labels
    labels[graph.split.train] = graph.labels[graph.split.train]
    honest, changed = fit(graph).history, fit(replace(graph, labels=labels)).history
    assert [epoch.train_loss for epoch in honest] == [epoch.train_loss for epoch in changed]
    assert honest[0].val_loss != changed[0].val_loss


def test_the_best_epoch_has_the_least_error_and_its_predictions_have_the_targets_units():
    result = fit(NUMBERS, metric="mae", epochs=30, lr=0.003, patience=3, patience_by="either")
    assert result.val_score == min(epoch.val_score for epoch in result.history)
    assert result.epochs > 10 and result.val_score < result.majority_val_score / 2
    test = result.predictions.test
    error = metrics.mean_absolute_error(NUMBERS.labels[NUMBERS.split.test], test.scores)
    assert (result.test_score, result.test_acc) == (pytest.approx(error), None)
    other_units = fit(replace(NUMBERS, labels=NUMBERS.labels / 1e6), metric="mae", lr=0.003)
    assert other_units.history[2].val_score == pytest.approx(result.history[2].val_score / 1e6)


@other_tasks
def test_stored_predictions_keep_their_task(graph):
    made = fit(graph).predictions
    stored = from_file(as_file(made, exact=True)).test
    assert stored.task.name == graph.task.name
    assert np.array_equal(stored.labels, graph.labels[graph.split.test])
    assert np.array_equal(stored.scores, made.test.scores)


def test_balanced_weights_give_the_nodes_with_a_label_as_much_as_those_without():
    result = fit(LABELS, class_weight="balanced", epochs=1, lr=0)
    chances = class_scores(LABELS, result.model, "aug_norm", CPU)[LABELS.split.train].sigmoid()
    losses = []
    for has, chance in zip(LABELS.labels[LABELS.split.train].T, chances.double().T, strict=True):
        weights = np.where(has, (has == 0).sum() / has.sum(), 1)
        losses.append(metrics.log_loss(has, chance, sample_weight=weights) * weights.mean())
    assert result.history[0].train_loss == pytest.approx(sum(losses), rel=1e-5)


def test_consistency_takes_each_label_as_two_classes():
    passes = torch.randn(3, 20, 4)
    pairs = torch.stack([0 * passes, passes], 3).flatten(1, 2)
    expected = 4 * task_named("classes").disagreement(pairs, 0.5).item()
    assert LABELS.task.disagreement(passes, 0.5).item() == pytest.approx(expected, rel=1e-5)


class OwnLoss(lab.GCNb):
    def losses(self, x, adjacency, nodes, labels):
        yield self.task.loss(self(x, adjacency)[nodes], labels)


class SameLoss(lab.Method):
    def loss(self, run):
        return run.task.loss(run.scores[run.nodes], run.labels)


class ForClasses(lab.GCNb):
    def losses(self, x, adjacency, nodes, labels):
        yield cross_entropy(self(x, adjacency)[nodes], labels)


class LowEntropy(lab.Method):
    def loss(self, run):
        return run.loss - (run.scores.softmax(1) * run.scores.log_softmax(1)).mean()


def ending_in(function):
    class Net(torch.nn.Linear):
        def __init__(self, in_channels, out_channels):
            super().__init__(in_channels, out_channels)

        def forward(self, x, edge_index):
            return function(super().forward(x))

    return lab.PyGModel(Net)


@other_tasks
def test_a_users_own_loss_serves_any_task_through_the_task(graph):
    own = fit(graph, OwnLoss(depth=2, hidden=16, dropout=0), SameLoss())
    assert own.val_loss == pytest.approx(fit(graph).val_loss)


@other_tasks
@pytest.mark.parametrize(
    ("model", "method", "message"),
    [
        (ForClasses(depth=2), None, "calls cross_entropy"),
        (MODEL, LowEntropy(), "calls softmax"),
        (ending_in(torch.nn.LogSoftmax(1)), None, "ends in log_softmax"),
        (ending_in(torch.sigmoid), None, "ends in sigmoid"),
    ],
)
def test_a_users_code_for_classes_is_refused(graph, model, method, message):
    with pytest.raises(lab.NotApplicableError, match=message):
        fit(graph, model, method)


def test_a_pyg_models_numbers_are_not_taken_for_probabilities():
    predicted = fit(NUMBERS, ending_in(lambda h: 0 * h + 1)).predictions.test.scores
    known = NUMBERS.labels[NUMBERS.split.train]
    assert predicted == pytest.approx(known.mean() + known.std())


@other_tasks
def test_diagnose_judges_the_fit_by_the_tasks_own_metric(graph):
    blind = replace(graph, features=np.zeros((90, 1)))
    trained, untrained = (lab.diagnose(g, fit(g, lab.MLP(depth=2)).model) for g in (graph, blind))
    assert "under-fitted" in untrained.findings
    assert "accuracy" not in trained.findings["healthy"]
