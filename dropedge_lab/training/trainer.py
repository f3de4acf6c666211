"""One epoch: sample, renormalise, forward, backward, step, validate."""

import numpy as np
import torch
from torch import Tensor

from dropedge_lab.graph import Graph
from dropedge_lab.methods.attached import ATTRIBUTE, methods_of, training_losses
from dropedge_lab.methods.method import DRAW_HOOKS
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.direction import as_read
from dropedge_lab.models.inputs import (
    evaluation_inputs,
    for_validation,
)
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.normalization import NORMALIZATIONS
from dropedge_lab.predictions import Predicted, Predictions
from dropedge_lab.training.class_weights import weighted
from dropedge_lab.training.draws import Draws
from dropedge_lab.training.optimizer import Adam
from dropedge_lab.training.replay import Replay, is_replayable
from dropedge_lab.training.run_inputs import RunInputs, labelled
from dropedge_lab.training.settings import TrainSettings


def class_scores(graph: Graph, model: Backbone, normalization: str, device: torch.device) -> Tensor:
    """A trained model's N×C scores, by the very operations that scored its test set."""
    features, matrix = evaluation_inputs(graph, model, normalization, device)
    adjacency = Adjacency.fixed(for_validation(matrix, features))
    with torch.no_grad():
        scores: Tensor = model.to(device).eval()(features, adjacency)
    return scores


def _held_out(graph: Graph, nodes: np.ndarray, device: torch.device) -> tuple[Tensor, ...]:
    """The nodes, their targets for the loss, and their labels for the score."""
    return *labelled(graph, nodes, device), torch.tensor(graph.labels[nodes], device=device)


class Trainer:
    """Holds one run's tensors on its device. The model must be built already."""

    def __init__(
        self,
        graph: Graph,
        model: Backbone,
        normalization: str,
        settings: TrainSettings,
        seed: int,
        device: torch.device,
    ) -> None:
        given, graph = graph, as_read(graph, model)
        seen, settings = graph.training_view(), settings.for_model(model)
        self.model, self._task = model, graph.task
        self.metric = graph.task.metric(settings.metric)
        chosen = model.normalization or NORMALIZATIONS[normalization]
        model.prepare(seen)
        model.to(device)
        validated = graph.validation_view()
        inputs = self._inputs = RunInputs(validated, seen, model, chosen, device)
        self._later = None if validated is graph else (given, model, normalization, device)
        is_balanced, labels = settings.class_weight == "balanced", inputs.training_data()[2]
        self._weights = graph.task.balanced(labels) if is_balanced else None
        self._split = graph.split
        self._held_out = {
            "val": _held_out(validated, validated.split.val, device),
            "test": _held_out(graph, graph.split.test, device),
        }
        for method in methods_of(model):
            method.on_edges(seen, inputs.edges())
        self._optimizer = Adam(model, settings.lr, settings.weight_decay)
        # A stream of its own, so that runs with and without DropEdge share weights and dropout.
        stream = int(np.random.SeedSequence(seed).generate_state(1)[0])
        generator = torch.Generator(device).manual_seed(stream)
        droppers = methods_of(model, *DRAW_HOOKS)
        products = getattr(model, ATTRIBUTE).products if droppers else 0
        self._sample = Draws(inputs.edges, chosen, inputs.undropped, droppers, generator, products)
        replayed = device.type == "cuda" and is_replayable(model)
        self._replay = Replay(generator) if replayed else None

    def epoch(self) -> Tensor:
        """Train, then validate: the training loss and `validate`'s measures, on the device."""
        if self._replay and self._inputs.were_changed:
            self._replay = None  # A recording would never restore them.
        return self._replay.run(self._epoch) if self._replay else self._epoch()

    def validate(self) -> Tensor:
        """The validation loss and score and, if the task has one, the accuracy."""
        return self._measures(self._scores(self._inputs.reach().adjacency()), "val")

    def test(self) -> tuple[Tensor, Predictions]:
        """The same on the test nodes, and the predictions of that very pass."""
        self._replay = None  # Training is over, and the recording holds an epoch's memory.
        early = self._scores(Adjacency.fixed(self._inputs.reach().whole))
        # Under a split by time, only now does the model meet the test period.
        late = class_scores(*self._later) if self._later else early

        def predicted(part: str, every_score: Tensor) -> Predicted:
            rows, _, labels = self._held_out[part]
            nodes = getattr(self._split, part).copy()
            arrays = labels, self._task.predicted(every_score.index_select(0, rows))
            return Predicted(nodes, *(each.cpu().numpy() for each in arrays))

        predictions = Predictions(predicted("val", early), predicted("test", late))
        return self._measures(late, "test"), predictions

    @torch.no_grad()
    def _scores(self, adjacency: Adjacency) -> Tensor:
        scores: Tensor = self.model.eval()(self._inputs.features(), adjacency)
        return scores

    def _measures(self, every_score: Tensor, part: str) -> Tensor:
        task, (nodes, targets, labels) = self._task, self._held_out[part]
        scores = every_score.index_select(0, nodes)
        loss = task.loss(scores, targets, self._weights)
        metrics = [self.metric, "accuracy"] if "accuracy" in task.metrics else [self.metric]
        found = {metric: task.score(metric, scores, labels) for metric in {*metrics}}
        return torch.stack([loss.double(), *(found[metric] for metric in metrics)])

    def _epoch(self) -> Tensor:
        return torch.cat([self._train_once()[None].double(), self.validate()])

    def _train_once(self) -> Tensor:
        self.model.train()
        losses = []
        steps = training_losses(self.model, self._inputs.training_data, self._sample)
        for loss in steps if self._weights is None else weighted(steps, self._weights, self._task):
            if loss.requires_grad:
                loss.backward()
                self._optimizer.step()
            losses.append(loss.detach())
        return torch.stack(losses).mean()
