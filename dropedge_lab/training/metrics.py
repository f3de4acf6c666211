"""The metrics. Each takes n×C class scores and n labels, and returns a scalar on their device."""

import torch
from torch import Tensor


def accuracy(scores: Tensor, labels: Tensor) -> Tensor:
    return (scores.argmax(1) == labels).double().mean()


def macro_f1(scores: Tensor, labels: Tensor) -> Tensor:
    """The mean F1 of the classes that occur among the labels or the predictions."""
    classes = torch.arange(scores.shape[1], device=scores.device)
    predicted, actual = scores.argmax(1)[:, None] == classes, labels[:, None] == classes
    mentions = (predicted.sum(0) + actual.sum(0)).double()
    return (2 * (predicted & actual).sum(0) / mentions).nanmean()


def roc_auc(scores: Tensor, labels: Tensor) -> Tensor:
    """The one-against-rest area under the ROC curve, averaged over the classes that occur."""
    # Log-probabilities rank as probabilities do, and saturate later.
    confidence = scores.double().log_softmax(1).T.contiguous()
    ordered = confidence.sort(1).values
    below, not_above = (
        torch.searchsorted(ordered, confidence, right=side) for side in (False, True)
    )
    ranks = (below + not_above + 1).double() / 2
    actual = labels == torch.arange(scores.shape[1], device=scores.device)[:, None]
    members = actual.sum(1).double()
    pairs_won = (ranks * actual).sum(1) - members * (members + 1) / 2
    return (pairs_won / (members * (len(labels) - members))).nanmean()


SCORERS = {"accuracy": accuracy, "macro_f1": macro_f1, "roc_auc": roc_auc}
