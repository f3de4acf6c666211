"""The metrics of answers, on their device. `actual` is n×C: whether a node has a class or label."""

import torch
from torch import Tensor


def macro_f1(answered: Tensor, actual: Tensor) -> Tensor:
    """The mean F1 of the columns that occur among the labels or the answers."""
    mentions = (answered.sum(0) + actual.sum(0)).double()
    return (2 * (answered & actual).sum(0) / mentions).nanmean()


def micro_f1(answered: Tensor, actual: Tensor) -> Tensor:
    return 2 * (answered & actual).sum() / (answered.sum() + actual.sum()).double()


def roc_auc(confidence: Tensor, actual: Tensor) -> Tensor:
    """Each column's area under the ROC curve; NaN if no node has it, or every node does."""
    confidence, actual = confidence.T.contiguous(), actual.T
    ordered = confidence.sort(1).values
    below, not_above = (
        torch.searchsorted(ordered, confidence, right=side) for side in (False, True)
    )
    ranks = (below + not_above + 1).double() / 2
    members = actual.sum(1).double()
    pairs_won = (ranks * actual).sum(1) - members * (members + 1) / 2
    return pairs_won / (members * (actual.shape[1] - members))


def average_precision(confidence: Tensor, actual: Tensor) -> Tensor:
    """Each column's average precision; NaN if no node has it."""
    ordered, order = (-confidence.T.contiguous()).sort(1)
    hits = actual.T.gather(1, order)
    # Tied nodes pass a threshold together.
    passed = torch.searchsorted(ordered, ordered, right=True)
    precision = hits.cumsum(1).gather(1, passed - 1).double() / passed
    return (precision * hits).sum(1) / actual.sum(0)


OF_ANSWERS = {"macro_f1": macro_f1, "micro_f1": micro_f1}
OF_RANKINGS = {"roc_auc": roc_auc, "average_precision": average_precision}
