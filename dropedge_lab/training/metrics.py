"""The metrics. Each takes n×C class scores and n labels, and returns a scalar on their device."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from dropedge_lab.graph import Graph

Scorer = Callable[[Tensor, Tensor], Tensor]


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


def average_precision(scores: Tensor, labels: Tensor, positive: int | None = None) -> Tensor:
    """The one-against-rest average precision, averaged over the classes that occur.

    Of two classes, only `positive` counts. By default it is the rarer one.
    """
    doubt = -scores.double().log_softmax(1).T.contiguous()
    actual = labels == torch.arange(scores.shape[1], device=scores.device)[:, None]
    ordered, order = doubt.sort(1)
    hits = actual.gather(1, order)
    # Tied nodes pass a threshold together.
    passed = torch.searchsorted(ordered, ordered, right=True)
    precision = hits.cumsum(1).gather(1, passed - 1).double() / passed
    members = actual.sum(1)
    each = (precision * hits).sum(1) / members
    if len(each) != 2:
        return each.nanmean()
    each = each.nan_to_num()
    if positive is None:
        return torch.where(members[0] < members[1], each[0], each[1])
    return each[positive]


SCORERS: dict[str, Scorer] = {
    "accuracy": accuracy,
    "macro_f1": macro_f1,
    "roc_auc": roc_auc,
    "average_precision": average_precision,
}


def scorer(metric: str, graph: Graph) -> Scorer:
    """The metric on this graph. The training nodes say which of two classes is the rare one."""
    if metric != "average_precision" or graph.num_classes != 2:
        return SCORERS[metric]
    counts = np.bincount(graph.labels[graph.split.train], minlength=2)
    return partial(average_precision, positive=int(counts[1] <= counts[0]))


def majority_score(metric: str, graph: Graph) -> float:
    """The validation score of always answering the validation set's commonest class."""
    labels = torch.as_tensor(graph.labels[graph.split.val])
    scores = torch.zeros(graph.num_classes)
    scores[labels.bincount().argmax()] = 1
    return scorer(metric, graph)(scores.expand(len(labels), -1), labels).item()
