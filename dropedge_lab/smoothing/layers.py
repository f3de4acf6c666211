"""One forward and backward pass of a model, measured layer by layer."""

from dataclasses import asdict, dataclass, field
from functools import partial

import torch
from torch import Tensor

from dropedge_lab.graph import Graph
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.inputs import evaluation_inputs
from dropedge_lab.models.observation import observe
from dropedge_lab.models.user_code import Pristine
from dropedge_lab.smoothing.measures import Measures, spectral_norm
from dropedge_lab.smoothing.theory import Smoothing

_CPU = torch.device("cpu")


@dataclass(frozen=True)
class MeasuredLayer(Measures):
    """The measures of one layer's output H. Layers count from 1, and the last gives the scores.

    singular_value:  s, the largest singular value of the layer's W.
    gradient:        the norm of the training loss's gradient with respect to H.
    weight_gradient: the same for W.
    bound, factor, radius: Theorem 2's v·d_M(the layer before) + c, its v, and its r.
    Each is None where the layer has no W, no gradient or no bound.
    """

    layer: int
    singular_value: float | None = None
    gradient: float | None = None
    weight_gradient: float | None = None
    bound: float | None = None
    factor: float | None = None
    radius: float | None = None


def measure_layers(
    graph: Graph, model: Backbone, normalization: str, smoothing: Smoothing
) -> tuple[list[MeasuredLayer], Tensor]:
    """Measure each layer, and return the layers, without bounds, and the class scores.

    There are no layers if some cannot be seen. The backward pass changes the model's gradients.
    """
    inputs = partial(evaluation_inputs, graph, model, normalization, _CPU)
    recorder = _Recorder(smoothing, graph.num_nodes - graph.added)
    with torch.enable_grad():
        scores = observe(model, Pristine(inputs, model.runs_user_code), recorder.see)
        if scores.requires_grad:
            train = graph.split.train
            targets = torch.tensor(graph.task.targets(graph.labels[train]))
            graph.task.loss(scores[train], targets).backward()
    layers = [MeasuredLayer(layer=number, **row) for number, row in enumerate(recorder.rows, 1)]
    return layers, scores.detach()


@dataclass
class _Recorder:
    """Records each layer's measures. It keeps no tensor, so it needs little memory of its own."""

    smoothing: Smoothing
    own_nodes: int
    rows: list[dict[str, float]] = field(default_factory=list)

    def see(self, h: Tensor, weight: Tensor | None) -> None:
        row = asdict(self.smoothing.measure(h[: self.own_nodes]))
        self.rows.append(row)
        if h.requires_grad:
            h.register_hook(lambda whole: _record_norm(row, "gradient", whole[: self.own_nodes]))
        if weight is not None:
            row["singular_value"] = spectral_norm(weight)
            if weight.requires_grad:
                weight.register_hook(partial(_record_norm, row, "weight_gradient"))


def _record_norm(row: dict[str, float], key: str, gradient: Tensor) -> None:
    row[key] = torch.linalg.vector_norm(gradient, dtype=torch.float64).item()
