import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

from dropedge_lab import Split, from_scipy
from dropedge_lab.training.metrics import (
    average_precision,
    macro_f1,
    majority_score,
    roc_auc,
    scorer,
)


@pytest.mark.parametrize("classes", [2, 5])
def test_metrics_match_scikit_learn_with_tied_scores(classes):
    scores = torch.randn(40, classes)[torch.randint(40, (200,))]
    labels = torch.randint(classes, (200,))
    chances = scores.double().softmax(1)
    area = roc_auc_score(labels, chances[:, 1] if classes == 2 else chances, multi_class="ovr")
    assert roc_auc(scores, labels).item() == pytest.approx(area)
    f1 = f1_score(labels, scores.argmax(1), average="macro")
    assert macro_f1(scores, labels).item() == pytest.approx(f1)


def test_a_class_that_never_occurs_is_left_out_of_the_mean():
    scores, labels = torch.tensor([[2.0, 0, -9], [0, 2, -9]]), torch.tensor([0, 1])
    assert [each(scores, labels) for each in (macro_f1, roc_auc, average_precision)] == [1, 1, 1]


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
    assert average_precision(scores, labels).item() == pytest.approx(expected)


def test_the_rare_class_is_that_of_training_and_sets_the_majoritys_score():
    labels = [0, 1, 1, 0, 0, 0, 1, 1]
    graph = from_scipy(np.ones((8, 8)), labels=labels, split=Split([0, 1, 2], [3, 4, 5, 6], [7]))
    scores, val = torch.randn(4, 2), torch.tensor(labels[3:7])
    expected = average_precision_score(val, scores.softmax(1)[:, 0], pos_label=0)
    assert scorer("average_precision", graph)(scores, val).item() == pytest.approx(expected)
    metrics = ("accuracy", "macro_f1", "roc_auc", "average_precision")
    found = [majority_score(metric, graph) for metric in metrics]
    assert found == pytest.approx([0.75, f1_score(val, [0] * 4, average="macro"), 0.5, 0.75])
