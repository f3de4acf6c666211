from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.metrics import log_loss
from sklearn.utils.class_weight import compute_sample_weight
from torch.nn.functional import cross_entropy, nll_loss

import dropedge_lab as lab
from dropedge_lab.tasks.classes import Classes
from dropedge_lab.training.loss_settings import weighted
from dropedge_lab.training.trainer import class_scores
from tests.graphs import CPU, small_graph
from tests.test_contract import METHODS, MODELS, configured, small_model

LABELS = torch.tensor([0] * 17 + [1] * 2 + [3])
TASK = Classes(tuple("abcd"))
BALANCED = lab.TrainSettings(epochs=1, class_weight="balanced")


def expected_loss(scores, labels, weights):
    chances = scores.detach().double().softmax(1)
    return log_loss(labels, chances, sample_weight=weights, labels=range(scores.shape[1]))


@pytest.mark.parametrize(
    "loss",
    [
        cross_entropy,
        torch.nn.CrossEntropyLoss(),
        lambda scores, labels: nll_loss(scores.log_softmax(1), labels),
        lambda scores, labels: cross_entropy(scores, labels, reduction="none").mean(),
    ],
)
@pytest.mark.parametrize("batch", [20, 1])
def test_any_way_to_write_the_loss_is_scikit_learns_in_batches_of_any_size(loss, batch):
    scores = torch.randn(20, 4)
    steps = map(loss, scores.split(batch), LABELS.split(batch))
    found = torch.stack([*weighted(steps, TASK.balanced(LABELS), TASK)]).mean().item()
    weights = compute_sample_weight("balanced", LABELS)
    assert found == pytest.approx(expected_loss(scores, LABELS, weights), rel=1e-5)


def test_a_loss_that_cannot_be_weighted_is_refused():
    with pytest.raises(lab.InputError, match="cross_entropy or nll_loss"):
        next(weighted(map(torch.sum, [torch.ones(2, 4)]), TASK.balanced(LABELS), TASK))


@pytest.fixture(scope="module")
def graph():
    whole = small_graph(sparse=True)
    return replace(whole, labels=(np.arange(whole.num_nodes) % 5 == 0), class_names=())


def test_training_and_validation_use_the_training_nodes_weights(graph):
    result = lab.fit(graph, lab.GCNb(depth=2, dropout=0), settings=replace(BALANCED, lr=0))
    scores, train = class_scores(graph, result.model, "aug_norm", CPU), graph.split.train
    weights = compute_sample_weight("balanced", graph.labels, indices=train)
    (epoch,) = result.history
    for nodes, loss in ((train, epoch.train_loss), (graph.split.val, epoch.val_loss)):
        expected = expected_loss(scores[nodes], graph.labels[nodes], weights[nodes])
        assert loss == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("model", "method"),
    [
        pytest.param(*case, marks=[pytest.mark.slow] * (case[0] not in ("grand", "fastgcn")))
        for case in [*((name, None) for name in MODELS), *(("gcn_b", name) for name in METHODS)]
    ],
)
def test_every_model_and_method_trains_on_the_weighted_loss(graph, model, method):
    built = small_model(model, depth=3), method and configured("method", method)[0]
    plain, heavy = (
        lab.fit(graph, built[0], method=built[1], settings=settings).history[0].train_loss
        for settings in (replace(BALANCED, class_weight="none"), BALANCED)
    )
    assert heavy != pytest.approx(plain, rel=1e-5)
