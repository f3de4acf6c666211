"""The known labels as input (Shi et al. 2021)."""

import numpy as np
import torch
from torch import Tensor

from dropedge_lab.errors import NotApplicableError, check_number
from dropedge_lab.graph import Graph
from dropedge_lab.methods.method import Method
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.estimator import Estimator
from dropedge_lab.ops.plain import Features


class Labels(Method):
    """Adds the training labels to the features, so that a model can read its neighbours'.

    Each epoch shows some of them, and takes the loss on the others: no node is ever trained or
    scored with its own label in sight. Evaluation shows them all.

    shown: the share that an epoch shows.

    >>> import dropedge_lab as lab
    >>> graph, settings = lab.make_sbm(nodes=200, edges=500), lab.TrainSettings(epochs=5)
    >>> result = lab.fit(graph, lab.GraphSAGE(depth=2), method=lab.Labels(), settings=settings)
    """

    row_by_row = True
    caches_transform = False
    _columns: range

    def __init__(self, *, shown: float = 0.6) -> None:
        super().__init__()
        self.shown = check_number("method.shown", shown, 0.01, 0.99)

    def check(self, model: Backbone) -> None:
        if isinstance(model, Estimator) or type(model).prepare is not Backbone.prepare:
            raise NotApplicableError(
                f"Labels hides other labels in each epoch, but {type(model).__name__} reads the "
                "graph once, before training. Choose a GNN; trees read the labels as they are."
            )
        if not model.reads_edges:
            raise NotApplicableError(
                f"Labels shows a node its neighbours' labels, but {type(model).__name__} reads no "
                "edges. Choose a GNN, or method=correct_smooth."
            )

    def transform(self, graph: Graph) -> Graph:
        is_known = np.zeros(graph.num_nodes, np.float32)
        is_known[graph.split.train] = 1
        more = graph.with_features(np.column_stack([graph.known_labels(), is_known]))
        self._columns = range(graph.num_features, more.num_features)
        return more

    def examples(
        self, x: Features, nodes: Tensor, labels: Tensor
    ) -> tuple[Features, Tensor, Tensor]:
        count = min(round(self.shown * len(nodes)), len(nodes) - 1)
        order = torch.randperm(len(nodes), device=nodes.device)
        shown, hidden = order[:count], order[count:]
        # Scaled as in dropout, so that a mean over neighbours is the same as in evaluation.
        scale = torch.zeros(x.shape[0], device=nodes.device)
        scale[nodes[shown]] = len(nodes) / max(count, 1)
        first, end = self._columns.start, self._columns.stop
        if isinstance(x, Tensor):
            x = x.clone()
            x[:, first:end] *= scale[:, None]
        else:
            is_label = (x.rows.indices >= first) & (x.rows.indices < end)
            x = x.with_values(x.values * scale[x.rows.entry_rows()].where(is_label, 1))
        return x, nodes[hidden], labels[hidden]
