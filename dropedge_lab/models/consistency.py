"""The consistency penalty (Feng et al. 2020), which GRAND and the `Consistency` method share."""

from collections.abc import Sequence

import torch
from torch import Tensor


def consistency_penalty(scores: Sequence[Tensor], temperature: float) -> Tensor:
    """The mean of ‖Pˢᵢ − Qᵢ‖² over passes and nodes, from each pass's N×C class scores.

    Pˢ is pass s's probabilities. Q is their mean to the power 1/T, renormalised, with no gradient.
    """
    probabilities = torch.stack(list(scores)).softmax(2)
    target = (probabilities.detach().mean(0).log() / temperature).softmax(1)
    return (probabilities - target).square().sum(2).mean()
