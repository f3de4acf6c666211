import math

import numpy as np
import pytest
import torch
from sklearn import metrics
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

from dropedge_lab import Split, from_scipy
from dropedge_lab.tasks import TASKS
from dropedge_lab.tasks.classes import Classes
from dropedge_lab.tasks.metrics import METRICS
from dropedge_lab.tasks.multilabel import Multilabel
from dropedge_lab.tasks.regression import Regression


def scores_by(task, names, scores, labels):
    return [task.score(name, scores, labels).item() for name in names]


def test_every_metric_serves_a_task():
    assert {name for task in TASKS.values() for name in task.metrics} == METRICS.keys()


@pytest.mark.parametrize("classes", [2, 5])
def test_metrics_match_scikit_learn_with_tied_scores(classes):
    scores = torch.randn(40, classes)[torch.randint(40, (200,))]
    labels = torch.randint(classes, (200,))
    chances = scores.double().softmax(1)
    area = roc_auc_score(labels, chances[:, 1] if classes == 2 else chances, multi_class="ovr")
    f1 = [f1_score(labels, scores.argmax(1), average=mean) for mean in ("macro", "micro")]
    found = scores_by(Classes(), ["roc_auc", "macro_f1", "micro_f1"], scores, labels)
    assert found == pytest.approx([area, *f1])


def test_a_class_that_never_occurs_is_left_out_of_the_mean():
    scores, labels = torch.tensor([[2.0, 0, -9], [0, 2, -9]]), torch.tensor([0, 1])
    assert scores_by(Classes(), Classes.metrics, scores, labels) == [1] * 5


@pytest.mark.parametrize("shares", [[9, 1], [1, 9], [5, 1, 3, 2]])
def test_average_precision_matches_scikit_learn_with_tied_scores(shares):
    scores = torch.randn(40, len(shares))[torch.randint(40, (200,))]
    labels = torch.multinomial(torch.tensor(shares).float(), 200, replacement=True)
    chances, rare = scores.double().softmax(1), int(np.argmin(shares))
    expected = (
        average_precision_score(labels, chances[:, rare], pos_label=rare)
        if len(shares) == 2
        else average_precision_score(labels, chances, average="macro")
    )
    task = Classes().fitted((), labels.numpy(), np.arange(200))
    assert task.score("average_precision", scores, labels).item() == pytest.approx(expected)


def test_the_rare_class_is_that_of_training_and_sets_the_majoritys_score():
    labels = [0, 1, 1, 0, 0, 0, 1, 1]
    split = Split([0, 1, 2], [3, 4, 5, 6], [7])
    task = from_scipy(np.ones((8, 8)), labels=labels, split=split).task
    scores, val = torch.randn(4, 2), torch.tensor(labels[3:7])
    expected = average_precision_score(val, scores.softmax(1)[:, 0], pos_label=0)
    assert task.score("average_precision", scores, val).item() == pytest.approx(expected)
    names = ("accuracy", "macro_f1", "roc_auc", "average_precision")
    found = [task.trivial_score(name, val.numpy()) for name in names]
    assert found == pytest.approx([0.75, f1_score(val, [0] * 4, average="macro"), 0.5, 0.75])


@pytest.mark.parametrize("usual", [2, 4])
def test_several_labels_match_scikit_learn_on_those_that_have_a_score(usual):
    """Of the last three, one is always true, one is wrongly answered, and one never occurs."""
    scores = torch.randn(40, usual + 3)[torch.randint(40, (200,))]
    labels = (torch.randn_like(scores) + scores > 1).to(torch.int8)
    labels[:, -3], labels[:, -2:], scores[:, -1] = 1, 0, -5
    assert scores_by(Multilabel(), Multilabel.metrics, scores, labels) == pytest.approx(
        [
            average_precision_score(labels[:, :-2], scores[:, :-2]),
            roc_auc_score(labels[:, :-3], scores[:, :-3]),
            f1_score(labels, scores > 0, average="macro", zero_division=np.nan),
            f1_score(labels, scores > 0, average="micro"),
        ]
    )
    chance = labels[:, :-2].double().mean().item()
    assert Multilabel().trivial_score("average_precision", labels.numpy()) == pytest.approx(chance)


@pytest.mark.parametrize("noise", [0.5, 3])
def test_regression_matches_scikit_learn_in_the_targets_units(noise):
    task, scaled = Regression(mean=1.7e9, scale=40.0), torch.randn(200, 1)
    labels = 1.7e9 + 40 * scaled[:, 0].double()
    scores = scaled + noise * torch.randn(200, 1)
    oracles = metrics.r2_score, metrics.root_mean_squared_error, metrics.mean_absolute_error
    expected = [each(labels, 1.7e9 + 40 * scores.double()) for each in oracles]
    assert scores_by(task, task.metrics, scores, labels) == pytest.approx(expected)
    assert task.trivial_score("r2", labels.numpy()) == pytest.approx(0, abs=1e-9)
    assert task.score("r2", scores, torch.ones(200).double()).isnan()


def test_a_merit_rises_from_0_to_1_whatever_the_metric_and_its_units():
    errors = [math.nan, 1e6, 3, 1, 0.5, 0]
    merits = [METRICS["r2"].merit(1 - error**2, 0) for error in errors]
    assert merits == sorted({*merits}) and merits[::5] == [0, 1]
    for unit in (1e-9, 1e9):
        assert [METRICS["rmse"].merit(unit * e, unit) for e in errors] == pytest.approx(merits)
    assert METRICS["accuracy"].merit(0.81, 0.3) == 0.81


def test_only_a_score_with_no_unit_is_printed_as_a_percentage():
    assert METRICS["r2"].text(0.713) == "71.3%"
    assert [*map(METRICS["rmse"].text, (0.713, 12.5, 12345.6))] == ["0.7130", "12.50", "12,346"]
