"""What `fit` asks of any kind of training, and the scoring that all kinds share."""

import numpy as np
import torch
from torch import Tensor

from dropedge_lab.graph import Graph
from dropedge_lab.methods.attached import methods_of
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.predictions import Predicted
from dropedge_lab.training.run_inputs import labelled
from dropedge_lab.training.settings import TrainSettings


def corrected(scores: Tensor, graph: Graph, model: Backbone) -> Tensor:
    """Every node's scores, after the model's methods that `correct` them."""
    for method in methods_of(model, "correct"):
        found = method.correct(scores.cpu().numpy(), graph.with_training_labels())
        scores = torch.as_tensor(found).to(scores)
    return scores


class Learner:
    """One run of a model that is built already. A part is `val` or `test`."""

    # The first epochs, which try no patience.
    warmup = 0

    def __init__(
        self, graph: Graph, model: Backbone, settings: TrainSettings, device: torch.device
    ) -> None:
        self.model, self.metric = model, graph.task.metric(settings.metric)
        self._task, self._device = graph.task, device
        # Under a split by time, validation sees no node of the test period.
        self._graphs = {"val": graph.validation_view(), "test": graph}
        self._held_out = {
            part: _held_out(each, getattr(each.split, part), device)
            for part, each in self._graphs.items()
        }
        self._weights = None
        if settings.class_weight == "balanced":
            self._weights = graph.task.balanced(labelled(graph, graph.split.train, device)[1])

    def epoch(self) -> Tensor:
        """Train, then validate: the training loss and the validation `measures`."""
        raise NotImplementedError

    def keep(self) -> None:
        """The latest epoch is the best so far."""
        raise NotImplementedError

    def restore(self) -> None:
        """Training is over: go back to the epoch that was kept."""
        raise NotImplementedError

    def scores(self, part: str) -> Tensor:
        """The restored model's, with a row for each of the part's nodes."""
        raise NotImplementedError

    def measures(self, scores: Tensor, part: str) -> Tensor:
        """The loss, the score and, if the task has one, the accuracy. NaN if the part is empty."""
        task, (_, targets, labels) = self._task, self._held_out[part]
        metrics = [self.metric, "accuracy"] if "accuracy" in task.metrics else [self.metric]
        if not len(labels):
            return torch.full([1 + len(metrics)], torch.nan, device=self._device).double()
        loss = task.loss(scores, targets, self._weights)
        found = {metric: task.score(metric, scores, labels) for metric in {*metrics}}
        return torch.stack([loss.double(), *(found[metric] for metric in metrics)])

    def predicted(self, scores: Tensor, part: str) -> Predicted:
        nodes = getattr(self._graphs["test"].split, part).copy()
        arrays = self._held_out[part][2], self._task.predicted(scores)
        return Predicted(nodes, *(each.cpu().numpy() for each in arrays))

    def _of_part(self, every_score: Tensor, part: str) -> Tensor:
        return every_score.index_select(0, self._held_out[part][0])


def _held_out(graph: Graph, nodes: np.ndarray, device: torch.device) -> tuple[Tensor, ...]:
    """The nodes, their targets for the loss, and their labels for the score."""
    return *labelled(graph, nodes, device), torch.tensor(graph.labels[nodes], device=device)
