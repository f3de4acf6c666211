import pytest
import torch
from torch.nn.functional import cross_entropy, logsigmoid, nll_loss

import dropedge_lab as lab
from dropedge_lab.tasks.multilabel import Multilabel
from dropedge_lab.training.loss_settings import smoothed, weighted
from tests.graphs import small_graph, with_task
from tests.training.test_class_weights import LABELS, TASK


@pytest.mark.parametrize("is_weighed", [False, True])
@pytest.mark.parametrize(
    "loss",
    [
        cross_entropy,
        lambda scores, labels: nll_loss(scores.log_softmax(1), labels),
        lambda scores, labels: cross_entropy(scores, labels, reduction="none").mean(),
    ],
)
def test_each_node_has_pytorchs_loss_and_the_weight_of_its_true_class(loss, is_weighed):
    scores, weights = torch.randn(20, 4), TASK.balanced(LABELS)
    steps = map(loss, scores.split(5), LABELS.split(5))
    steps = weighted(steps, weights, TASK) if is_weighed else steps
    each = cross_entropy(scores, LABELS, reduction="none", label_smoothing=0.2)
    wanted = (each * weights[LABELS] if is_weighed else each).mean()
    torch.testing.assert_close(torch.stack([*smoothed(steps, 0.2, TASK)]).mean(), wanted)


@pytest.mark.parametrize("is_weighed", [False, True])
def test_each_of_several_labels_is_smoothed_as_two_classes(is_weighed):
    task, scores, has = Multilabel(tuple("abc")), torch.randn(20, 3), torch.rand(20, 3) < 0.3
    steps, weights = map(task.loss, [scores], [has.float()]), task.balanced(has.float())
    steps = weighted(steps, weights, task) if is_weighed else steps
    right = torch.where(has, scores, -scores)
    each = -0.9 * logsigmoid(right) - 0.1 * logsigmoid(-right)
    wanted = (each * weights.where(has, 1) if is_weighed else each).sum(1).mean()
    torch.testing.assert_close(next(smoothed(steps, 0.2, task)), wanted)


def test_a_number_or_an_unknown_loss_cannot_be_smoothed():
    graph, settings = with_task(small_graph(), "regression"), lab.TrainSettings(label_smoothing=0.1)
    with pytest.raises(lab.InputError, match=r"has no classes; set train.label_smoothing=0"):
        lab.fit(graph, lab.MLP(depth=2), settings=settings)
    with pytest.raises(lab.InputError, match="cross_entropy or nll_loss"):
        next(smoothed(map(torch.sum, [torch.ones(2, 4)]), 0.1, TASK))
