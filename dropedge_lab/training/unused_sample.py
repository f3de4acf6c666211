"""Notice a model on which dropping edges has no effect, as when it caches them."""

import copy

import torch
from torch import Tensor

from dropedge_lab.graph import Graph
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.inputs import input_features
from dropedge_lab.models.ring import SMALL_RING_NODES, ring_of
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.edges import Edges
from dropedge_lab.ops.normalization import NORMALIZATIONS
from dropedge_lab.ops.sparse import SparseMatrix

# Scores that differ less from node to node, relative to their size, have collapsed.
_LEAST_SPREAD = 1e-3


def ignores_sample(graph: Graph, model: Backbone, device: torch.device) -> bool:
    """Whether `model`, which is not built yet, trains alike with all edges and with none."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        return not _Probe(graph, model, device).responds()


class _Probe:
    """A copy of the model, on a small ring of the graph's nodes."""

    def __init__(self, graph: Graph, model: Backbone, device: torch.device) -> None:
        ring, self._model = ring_of(graph, SMALL_RING_NODES), copy.deepcopy(model)
        self._model.build(graph.num_features, graph.num_classes)
        self._model.prepare(ring)
        # A branch whose weights start at zero would hide its use of the edges.
        for weight in self._model.to(device).parameters():
            if weight.is_floating_point() and not weight.any():
                weight.data.uniform_(0.05, 0.1)
        self._x, self._device = input_features(ring, model, device), device
        self._train = [torch.tensor(v, device=device) for v in (ring.split.train, ring.labels)]
        edges = Edges(ring.adjacency, device)
        chosen = model.normalization or NORMALIZATIONS["aug_norm"]
        self._whole = edges.normalized(chosen)
        self._empty = edges.normalized(chosen, torch.zeros_like(edges.column, dtype=torch.bool))
        self._draws = 0

    def responds(self) -> bool:
        """Whether the edges change what training computes. True if that cannot be told."""
        if not self._is_alike(loss=False):
            return True
        draws = self._draws
        if type(self._model).losses is not Backbone.losses and not self._is_alike(loss=True):
            return True
        # A collapsed model gives the same scores whatever its edges, though it does use them.
        with torch.no_grad():
            scores = self._model.eval()(self._x, Adjacency.fixed(self._whole))
        return bool(draws and not scores.std(0).max() > _LEAST_SPREAD * scores.abs().max())

    def _is_alike(self, *, loss: bool) -> bool:
        first, second = (self._train_on(matrix, loss) for matrix in (self._whole, self._empty))
        return isinstance(first, Tensor) and isinstance(second, Tensor) and first.equal(second)

    def _train_on(self, matrix: SparseMatrix, loss: bool) -> object:
        """The scores or the first loss of a training pass, always with the same dropout."""

        def draw() -> SparseMatrix:
            self._draws += 1
            return matrix

        self._draws, model = 0, self._model.train()
        with torch.random.fork_rng([self._device] if self._device.type == "cuda" else []):
            if loss:
                return next(iter(model.losses(self._x, Adjacency(draw), *self._train)), None)
            return model(self._x, Adjacency(draw))
