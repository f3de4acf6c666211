"""Training a model that takes no gradient steps, such as trees."""

from collections.abc import Sequence

import torch
from torch import Tensor

from dropedge_lab.errors import NotApplicableError
from dropedge_lab.graph import Graph
from dropedge_lab.methods.attached import methods_of
from dropedge_lab.methods.method import DRAW_HOOKS, PASS_HOOKS, Method, overrides
from dropedge_lab.models.estimator import Estimator
from dropedge_lab.training.learner import Learner, corrected
from dropedge_lab.training.settings import TrainSettings


def check_methods(model: Estimator, methods: Sequence[Method]) -> None:
    for method in methods:
        if overrides(method, *DRAW_HOOKS, *PASS_HOOKS, "examples") and method.dropped_share() != 0:
            raise NotApplicableError(
                f"{type(method).__name__} acts on a neural network's passes, and "
                f"{type(model).__name__} makes none. Choose a GNN."
            )


class Estimating(Learner):
    """It runs on the CPU, whatever the device."""

    model: Estimator

    def __init__(self, graph: Graph, model: Estimator, settings: TrainSettings, seed: int) -> None:
        super().__init__(graph, model, settings, torch.device("cpu"))
        validated, whole = self._graphs["val"], graph.with_training_labels()
        early = whole if validated is graph else validated.with_training_labels()
        seen = whole if graph.seen_in_training is None else graph.training_view()
        self._known = {"val": early, "test": whole}
        model.prepare(seen)
        self._epochs = model.learn(seen, early, validated.split.val, self._weights, seed)
        self._done = self._kept = 0

    def epoch(self) -> Tensor:
        loss, self._latest = next(self._epochs)
        self._done += 1
        measures = self.measures(torch.tensor(self._latest), "val")
        return torch.cat([measures.new_tensor([loss]), measures])

    def keep(self) -> None:
        self._kept, self._validation = self._done, self._latest

    def restore(self) -> None:
        del self._epochs
        self.model.keep(self._kept)

    def scores(self, part: str) -> Tensor:
        graph = self._known[part]
        if methods_of(self.model, "correct"):
            every = torch.tensor(self.model.scores(graph, torch.arange(graph.num_nodes).numpy()))
            return self._of_part(corrected(every, graph, self.model), part)
        if part == "val":
            return torch.tensor(self._validation)
        return torch.tensor(self.model.scores(graph, self._held_out[part][0].numpy()))
