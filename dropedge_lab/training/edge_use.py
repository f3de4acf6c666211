"""Refuse a method that acts on the edges, if the model would never notice."""

import copy
from functools import cached_property

import torch
from torch import Tensor

from dropedge_lab.errors import NotApplicableError
from dropedge_lab.graph import Graph
from dropedge_lab.methods.attached import methods_of, training_losses, weighed
from dropedge_lab.methods.method import DRAW_HOOKS, EDGE_HOOKS, Method, overrides
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.inputs import input_features
from dropedge_lab.models.ring import labelled_features
from dropedge_lab.models.user_code import is_user_code, tensors_in
from dropedge_lab.ops.adjacency import Adjacency, CountedDraws
from dropedge_lab.ops.edges import Edges
from dropedge_lab.ops.normalization import NORMALIZATIONS
from dropedge_lab.ops.sparse import SparseMatrix
from dropedge_lab.training.transforms import check_effect

# Scores that differ less from node to node, relative to their size, have collapsed.
_LEAST_SPREAD = 1e-3


def check_edge_use(model: Backbone, ring: Graph, device: torch.device, products: int) -> None:
    """`model` has its methods and is prepared on `ring`. A pass reads Â `products` times."""
    probe, host = _Probe(model, ring, device), type(model).__name__
    # Counting is not enough for the user's model: it may read the edges, and not use them.
    is_users = type(model).runs_user_code
    may_ignore_edges = is_users and not is_user_code(model.prepare)
    if may_ignore_edges and any(each.changes_only == "edges" for each in methods_of(model)):
        model.reads_edges = probe.reads_edges or probe.evaluates_on_edges()
        check_effect(model, methods_of(model))
    for method in methods_of(model, "weigh", *EDGE_HOOKS):
        name, draws = type(method).__name__, overrides(method, *DRAW_HOOKS)
        if method.dropped_share() == 0:
            continue
        only_rewires = not (draws or overrides(method, "weigh"))
        if only_rewires and is_users and (not may_ignore_edges or probe.evaluates_on_edges()):
            continue  # A new graph reaches those too, and not only training.
        if not (probe.reads_edges if is_users else products):
            raise NotApplicableError(
                f"{name} acts on the edges, but {host} never reads those of a training pass. "
                "Choose a GNN; in a model of your own, read them anew in each forward pass."
            )
        if draws and is_users and probe.keeps_first_edges:
            raise NotApplicableError(
                f"{name} draws new edges for each pass, but {host} keeps what it computed from "
                "the first ones. Turn its cache off, as with cached=False."
            )
        if overrides(method, "weigh") and probe.ignores_weighing(method):
            raise NotApplicableError(
                f"{name} changes the products with Â, and that has no effect on {host}. Choose a "
                "model that multiplies by `adjacency`."
            )


class _Probe:
    """Compares what copies of a model compute from all the ring's edges, and from none."""

    def __init__(self, model: Backbone, ring: Graph, device: torch.device) -> None:
        self._model, self._ring, self._device = model, ring, device
        self._draws, self._compares_losses = 0, False

    @cached_property
    def reads_edges(self) -> bool:
        # A loss may read the edges, though the scores do not.
        for compares_losses in (False, True):
            self._compares_losses = compares_losses
            if not self._end_alike([True], [False]):
                return True
        # A collapsed model gives the same scores whatever its edges, though it does use them.
        scores = self._scores(self._copy(), self._matrix(True))
        return bool(self._draws and not scores.std(0).max() > _LEAST_SPREAD * scores.abs().max())

    @cached_property
    def keeps_first_edges(self) -> bool:
        """Whether any layer remembers the first pass, and not the second, as an average would."""
        remembers = not self._end_alike([True, False], [False, False])
        return remembers and self._end_alike([False, True, False], [False, False, False])

    def evaluates_on_edges(self) -> bool:
        whole, empty = (self._scores(self._copy(), self._matrix(each)) for each in (True, False))
        return not whole.equal(empty)

    def ignores_weighing(self, method: Method) -> bool:
        """Whether the method changes the matrix, and the model's scores stay the same."""
        matrix = Edges(self._ring.adjacency, self._device).normalized(NORMALIZATIONS["aug_rwalk"])
        with torch.no_grad():
            other = weighed(method.train(), matrix)
        if not other.message_dropout and torch.allclose(other.to_dense(), matrix.to_dense()):
            return False
        model = self._copy()
        plain, changed = (self._scores(model, each) for each in (matrix, other))
        # A collapsed model gives all nodes the same scores, whatever the matrix.
        return bool(plain.equal(changed) and (plain != plain[0]).any())

    def _end_alike(self, first: list[bool], second: list[bool]) -> bool:
        """Whether two series of training passes, each with edges or without, end the same."""
        one, other = (list(tensors_in(self._train(series))) for series in (first, second))
        return len(one) == len(other) and all(map(torch.equal, one, other))

    def _train(self, series: list[bool]) -> object:
        """The scores or the loss of a new copy's last pass. Every pass has the same dropout."""
        model = self._copy().train()
        for has_edges in series:
            with torch.random.fork_rng([self._device] if self._device.type == "cuda" else []):
                result = self._pass(model, CountedDraws(self._matrix(has_edges)))
        return result

    def _pass(self, model: Backbone, draw: CountedDraws) -> object:
        data = labelled_features(self._ring, model, self._device)
        if self._compares_losses:
            result = next(iter(training_losses(model, lambda: data, lambda: Adjacency(draw))), None)
        else:
            result = model(data[0], Adjacency(draw))
        self._draws = draw.count
        return result

    @torch.no_grad()
    def _scores(self, model: Backbone, matrix: SparseMatrix) -> Tensor:
        x = input_features(self._ring, model, self._device)
        # The class's own `forward` applies no method.
        scores: Tensor = type(model).forward(model.eval(), x, Adjacency.fixed(matrix))
        return scores

    def _matrix(self, has_edges: bool) -> SparseMatrix:
        edges = Edges(self._ring.adjacency.copy(), self._device)
        keep = torch.full((len(edges),), has_edges, device=self._device)
        return edges.normalized(self._model.normalization or NORMALIZATIONS["aug_norm"], keep)

    def _copy(self) -> Backbone:
        model = copy.deepcopy(self._model)
        # A branch whose weights start at zero would hide its use of the edges.
        for weight in model.parameters():
            if weight.is_floating_point() and not weight.any():
                weight.data.copy_(torch.linspace(0.05, 0.1, weight.numel()).view_as(weight))
        return model
