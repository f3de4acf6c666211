"""The tensors that a run's passes read, on its device."""

import numpy as np
import torch
from torch import Tensor

from dropedge_lab.graph import Graph
from dropedge_lab.methods.attached import methods_of
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.inputs import for_validation, input_edges, input_features
from dropedge_lab.models.user_code import Pristine, is_user_code
from dropedge_lab.ops.normalization import Normalization
from dropedge_lab.ops.plain import Features
from dropedge_lab.training.reach import Reach


class RunInputs:
    """Each member is called for its value, which is the graph's whatever an earlier pass did.

    graph, seen: the graphs that validation and training see. The model is prepared, and has its
                 methods.

    features, reach:  all of `graph`'s features and Â, for evaluation.
    edges, undropped: the seen graph's edges, and its Â with all of them.
    """

    def __init__(
        self,
        graph: Graph,
        seen: Graph,
        model: Backbone,
        normalization: Normalization,
        device: torch.device,
    ) -> None:
        is_lent, inductive = model.runs_user_code, graph.seen_in_training is not None
        lends_edges = is_lent or any(is_user_code(type(each)) for each in methods_of(model))
        features = Pristine(lambda: input_features(graph, model, device), is_lent)
        edges = Pristine(lambda: input_edges(seen, device, lends_edges), lends_edges)

        def whole_graph() -> Reach:
            all_edges = input_edges(graph, device, is_lent) if inductive else edges()
            matrix = for_validation(all_edges.normalized(normalization), features())
            return Reach(model, matrix, torch.tensor(graph.split.val, device=device))

        reach = Pristine(whole_graph, is_lent)
        self.features, self.edges, self.reach = features, edges, reach
        self._labelled = Pristine(lambda: labelled(seen, seen.split.train, device), is_lent)
        if inductive:
            self._seen_features = Pristine(lambda: input_features(seen, model, device), is_lent)
            self.undropped = Pristine(lambda: edges().normalized(normalization), is_lent)
        else:
            self._seen_features = features
            self.undropped = Pristine(lambda: reach().whole, is_lent)

    def training_data(self) -> tuple[Features, Tensor, Tensor]:
        """The seen features, the training nodes and their labels."""
        return self._seen_features(), *self._labelled()

    @property
    def were_changed(self) -> bool:
        return any(each.was_changed for each in vars(self).values())


def labelled(graph: Graph, nodes: np.ndarray, device: torch.device) -> tuple[Tensor, Tensor]:
    """The nodes, and their labels as a loss takes them."""
    targets = graph.task.targets(graph.labels[nodes])
    return torch.tensor(nodes, device=device), torch.tensor(targets, device=device)
