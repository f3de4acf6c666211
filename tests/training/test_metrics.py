import pytest
import torch
from sklearn.metrics import f1_score, roc_auc_score

from dropedge_lab.training.metrics import macro_f1, roc_auc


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
    assert (macro_f1(scores, labels), roc_auc(scores, labels)) == (1, 1)
