"""A trained model, rebuilt from its weights for one graph, and what it computes there."""

from collections import deque
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from dropedge_lab.errors import InputError, NotApplicableError
from dropedge_lab.graph import Graph
from dropedge_lab.lab.execution.trial import Trial
from dropedge_lab.methods.attached import ATTRIBUTE, attach, methods_of
from dropedge_lab.methods.method import overrides
from dropedge_lab.models.direction import as_read
from dropedge_lab.models.estimator import Estimator
from dropedge_lab.models.inputs import evaluation_inputs
from dropedge_lab.models.label_propagation import LabelPropagation
from dropedge_lab.models.observation import observe
from dropedge_lab.ops.device import seeded, tuned_cpu
from dropedge_lab.training.trainer import class_scores
from dropedge_lab.training.transforms import rewired, transformed

# A model that reads labels answers for the labelled nodes in this many passes.
_HIDDEN_PARTS = 5


class Restored:
    """The kept epoch's `model`, in evaluation mode, and the `graph` as its methods changed it.

    Results have a row for each node of the given graph, and none for those that methods added.
    """

    def __init__(
        self, trial: Trial, weights: Mapping[str, Tensor], graph: Graph, *, is_from_0_2: bool
    ) -> None:
        self._trial, self._nodes = trial, graph.num_nodes
        model = self.model = trial.build_model()
        model.is_from_0_2 = is_from_0_2
        methods = self._methods = trial.build_methods()
        # A transform needs what it fitted in training, and the model's size follows from it.
        for index, method in enumerate(methods):
            if overrides(method, "transform"):
                own = {k.removeprefix(f"{ATTRIBUTE}.{index}."): v for k, v in weights.items()}
                self._load(method, own, strict=False)
        # Those that pick examples put the labels among the features, and come last.
        self._pickers = [method for method in methods if overrides(method, "examples")]
        self._without_labels = transformed(graph, [m for m in methods if m not in self._pickers])
        self.graph = self._with_labels(self._without_labels)
        model.build_for(self.graph.num_features, graph.task)
        attach(model, methods)
        model.prepare(as_read(self.graph, model).training_view())
        self._load(model, weights, strict=True)
        model.eval()

    def scores(self, device: torch.device, *, for_labelled: bool = True) -> Tensor:
        """`for_labelled` is whether the answers for the training nodes will be read."""
        model = self.model
        reads_own = isinstance(model, LabelPropagation) or methods_of(model, "examples", "correct")
        return self._rows(
            lambda graph: class_scores(graph, model, self._trial.normalization, device),
            device,
            hides=bool(reads_own and for_labelled),
        )

    def embeddings(self, device: torch.device) -> Tensor:
        """The output of the last layer before the scores or, if there is only one, the scores."""
        if isinstance(self.model, Estimator):
            raise NotApplicableError(
                f"{type(self.model).__name__} has no layers, and so no embeddings. Choose a "
                'neural network, as in load("best", model="gcn_b").'
            )
        return self._rows(partial(self._last_hidden, device), device, hides=bool(self._pickers))

    def _rows(self, run: Callable[[Graph], Tensor], device: torch.device, *, hides: bool) -> Tensor:
        """If it `hides`, no node's row comes from a pass that was shown its own label."""

        def one_pass(graph: Graph) -> Tensor:
            tuned = tuned_cpu() if device.type == "cpu" else nullcontext()
            with tuned, seeded(self._trial.seed, device):
                return run(graph)[: self._nodes].cpu()

        rows = one_pass(self.graph)
        shuffled = np.random.default_rng(0).permutation(self.graph.split.train)
        for hidden in filter(len, np.array_split(shuffled, _HIDDEN_PARTS) if hides else []):
            rows[hidden] = one_pass(self._hiding(hidden))[hidden]
        return rows

    def _hiding(self, nodes: np.ndarray) -> Graph:
        graph = self._without_labels if self._pickers else self.graph
        split = replace(graph.split, train=np.setdiff1d(graph.split.train, nodes))
        graph = replace(graph, split=split, views=())  # Only the whole graph is scored.
        return self._with_labels(graph) if self._pickers else graph

    def _with_labels(self, graph: Graph) -> Graph:
        graph = transformed(graph, self._pickers)
        return rewired(graph, self.model, self._methods, self._trial.seed)[0]

    @torch.no_grad()
    def _last_hidden(self, device: torch.device, graph: Graph) -> Tensor:
        model, last = self.model.to(device), deque[Tensor](maxlen=2)
        inputs = partial(evaluation_inputs, graph, model, self._trial.normalization, device)
        # A copy, since the next step may change it in place.
        observe(model, inputs, lambda h, _: last.append(h.flatten(1).clone()))
        if not last:
            raise NotApplicableError(
                f"The layers of {type(model).__name__} cannot be seen. Pass the output of each "
                "through dropedge_lab.models.hooks.observed."
            )
        return last[0]

    def _load(self, module: torch.nn.Module, state: Mapping[str, Tensor], *, strict: bool) -> None:
        try:
            module.load_state_dict(state, strict)
        except RuntimeError as error:
            raise InputError(
                f"The run's weights do not fit {type(module).__name__} as it is now; restore the "
                "class, or train again."
            ) from error
