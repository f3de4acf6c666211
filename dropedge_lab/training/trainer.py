"""One epoch: sample, renormalise, forward, backward, step, validate."""

from collections.abc import Callable
from functools import cached_property
from itertools import count

import numpy as np
import torch
from torch import Tensor

from dropedge_lab.graph import Graph
from dropedge_lab.methods.attached import ATTRIBUTE, methods_of, training_losses
from dropedge_lab.methods.method import DRAW_HOOKS
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.direction import as_read
from dropedge_lab.models.estimator import Estimator
from dropedge_lab.models.inputs import (
    evaluation_inputs,
    for_validation,
)
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.fused import backward_to_weights
from dropedge_lab.ops.normalization import NORMALIZATIONS
from dropedge_lab.ops.plain import Features
from dropedge_lab.training.draws import Draws
from dropedge_lab.training.learner import Learner, corrected
from dropedge_lab.training.loss_settings import smoothed, weighted
from dropedge_lab.training.optimizer import Adam
from dropedge_lab.training.replay import Replay, is_replayable
from dropedge_lab.training.run_inputs import RunInputs
from dropedge_lab.training.settings import TrainSettings


def class_scores(graph: Graph, model: Backbone, normalization: str, device: torch.device) -> Tensor:
    """A trained model's N×C scores, by the very operations that scored its test set."""
    if isinstance(model, Estimator):
        every = np.arange(graph.num_nodes)
        scores = torch.tensor(model.scores(graph.with_training_labels(), every))
    else:
        features, matrix = evaluation_inputs(graph, model, normalization, device)
        adjacency = Adjacency.fixed(for_validation(matrix, features))
        with torch.no_grad():
            scores = model.to(device).eval()(features, adjacency)
    return corrected(scores, graph, model)


class Trainer(Learner):
    """Holds a neural network's tensors on its device."""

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
        super().__init__(graph, model, settings, device)
        seen, settings = graph.training_view(), settings.for_model(model)
        chosen = model.normalization or NORMALIZATIONS[normalization]
        model.prepare(seen)
        model.to(device)
        validated = self._graphs["val"]
        inputs = self._inputs = RunInputs(validated, seen, model, chosen, device)
        self._later = None if validated is graph else (given, model, normalization, device)
        for method in methods_of(model):
            method.on_edges(seen, inputs.edges())
        self._optimizer = Adam(model, settings)
        self._rates, self._smoothing = map(settings.lr_at, count()), settings.label_smoothing
        self.warmup = settings.warmup
        # A stream of its own, so that runs with and without DropEdge share weights and dropout.
        stream = int(np.random.SeedSequence(seed).generate_state(1)[0])
        generator = torch.Generator(device).manual_seed(stream)
        droppers = methods_of(model, *DRAW_HOOKS)
        products = getattr(model, ATTRIBUTE).products if droppers else 0
        self._sample = Draws(inputs.edges, chosen, inputs.undropped, droppers, generator, products)
        replayed = device.type == "cuda" and is_replayable(model, settings)
        self._replay = Replay(generator) if replayed else None
        self._backward = Tensor.backward if model.runs_user_code else backward_to_weights
        self._pickers = methods_of(model, "examples")
        self._live = list(model.state_dict().values())
        self._kept = [tensor.clone() for tensor in self._live]

    def epoch(self) -> Tensor:
        self._optimizer.lr = next(self._rates)
        if self._replay and self._inputs.were_changed:
            self._replay = None  # A recording would never restore them.
        return self._replay.run(self._epoch) if self._replay else self._epoch()

    def validate(self) -> Tensor:
        """The validation `measures`, on the device."""
        if not self._graphs["val"].split.val.size:
            return self.measures(torch.empty(0), "val")
        every_score = self._scores(self._inputs.reach().adjacency())
        return self.measures(self._of_part(every_score, "val"), "val")

    def keep(self) -> None:
        _copy(self._kept, self._live)

    def restore(self) -> None:
        self._replay = None  # The recording holds an epoch's memory.
        _copy(self._live, self._kept)

    def scores(self, part: str) -> Tensor:
        # Under a split by time, only now does the model meet the test period.
        if part == "test" and self._later:
            return self._of_part(class_scores(*self._later), part)
        return self._of_part(self._every_score, part)

    @cached_property
    def _every_score(self) -> Tensor:
        scores = self._scores(Adjacency.fixed(self._inputs.reach().whole))
        return corrected(scores, self._graphs["val"], self.model)

    @torch.no_grad()
    def _scores(self, adjacency: Adjacency) -> Tensor:
        scores: Tensor = self.model.eval()(self._inputs.features(), adjacency)
        return scores

    def _epoch(self) -> Tensor:
        return torch.cat([self._train_once()[None].double(), self.validate()])

    def _examples(self) -> Callable[[], tuple[Features, Tensor, Tensor]]:
        if not self._pickers:
            return self._inputs.training_data
        data = self._inputs.training_data()
        for method in self._pickers:
            data = method.examples(*data)
        return lambda: data

    def _train_once(self) -> Tensor:
        self.model.train()
        losses = []
        steps = training_losses(self.model, self._examples(), self._sample)
        if self._weights is not None:
            steps = weighted(steps, self._weights, self._task)
        if self._smoothing:
            steps = smoothed(steps, self._smoothing, self._task)
        for loss in steps:
            if loss.requires_grad:
                self._backward(loss)
                self._optimizer.step()
            losses.append(loss.detach())
        return torch.stack(losses).mean()


def _copy(targets: list[Tensor], sources: list[Tensor]) -> None:
    for target, source in zip(targets, sources, strict=True):
        target.copy_(source)
