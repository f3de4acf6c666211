"""Consistency regularisation (Feng et al. 2020)."""

import torch
from torch import Tensor

from dropedge_lab.errors import check_count, check_number
from dropedge_lab.methods.method import Method, Pass


class Consistency(Method):
    """Consistency: several random passes should agree on every node, labelled or not.

    Pass s gives the probabilities Pˢ, and Q is their mean to the power 1/T, renormalised, with no
    gradient. The loss is the passes' mean loss, plus λ times the mean of ‖Pˢᵢ − Qᵢ‖². Of several
    labels, each counts as two classes. In regression Pˢ is the number, and Q their plain mean.

    passes:      S, the number of passes in an epoch. Each has its own dropout and edges.
    strength:    λ, the weight of the penalty.
    temperature: T, at most 1. A lower one makes Q more confident.

    >>> import dropedge_lab as lab
    >>> graph, settings = lab.make_sbm(nodes=200, edges=500), lab.TrainSettings(epochs=5)
    >>> result = lab.fit(graph, lab.APPNP(depth=8), method=lab.Consistency(), settings=settings)
    """

    cuda_graph_safe = True

    def __init__(self, *, passes: int = 2, strength: float = 1.0, temperature: float = 0.5) -> None:
        super().__init__()
        self.passes = check_count("method.passes", passes, 1, 64)
        self.strength = check_number("method.strength", strength)
        self.temperature = check_number("method.temperature", temperature, 0.01, 1)

    def loss(self, run: Pass) -> Tensor:
        runs = [run, *(run.again() for _ in range(self.passes - 1))]
        scores = torch.stack([each.scores for each in runs])
        penalty = run.task.disagreement(scores, self.temperature)
        return torch.stack([each.loss for each in runs]).mean() + self.strength * penalty
