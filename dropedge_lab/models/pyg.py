"""A model written for PyTorch Geometric, as a backbone."""

import copy
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from typing import Any

import torch
from torch import Tensor, nn

from dropedge_lab.errors import InputError
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.hooks import between_layers, current_visitor
from dropedge_lab.models.message_passing import message_passing_layers, node_features
from dropedge_lab.models.pyg_call import (
    ATTRIBUTE_SHAPES,
    EdgeInputs,
    EdgesOfPass,
    call,
    takes_attributes,
)
from dropedge_lab.models.pyg_class import Constructor, find_class, is_pyg_name
from dropedge_lab.models.pyg_weights import (
    copied,
    copy_lazy_weights,
    has_lazy_weights,
    lazy_buffers,
    redraw,
)
from dropedge_lab.models.ring import RING_NODES, ring_adjacency
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.edges import Edges
from dropedge_lab.ops.normalization import UNNORMALIZED

Network = str | nn.Module | Callable[..., nn.Module]

_DEPTH, _HIDDEN, _DROPOUT = 2, 64, 0.5
_SETTINGS = "depth", "model.hidden", "model.dropout"


class PyGModel(Backbone):
    """Any `torch.nn.Module` with `forward(x, edge_index)` or `forward(data)`, as a backbone.

    The module gets the kept edges with no self-loops, and the graph's own weights if `forward` has
    an `edge_weight` or an `edge_attr`. It normalises them itself, so `normalization` has no effect.
    It returns logits or, for classes only, log-probabilities or probabilities. Once trained, it is
    this backbone's `network`.

    class_name: a class, or its name: `GIN` from torch_geometric.nn, or your own `mygnn.Net`. It is
                given those of `in_channels`, `out_channels`, `hidden_channels`, `num_layers` and
                `dropout` that it takes. A module that is already made will do too; `fit` then
                trains a copy, whose weights it draws again from the seed.
    depth, hidden, dropout: the values of `num_layers`, `hidden_channels` and `dropout`.
    args:       the class's other arguments. One of the five names above stands for its value, as
                in `{"nfeat": "in_channels"}`.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> model = lab.PyGModel("GAT", depth=3, args={"heads": 4})
    >>> sampler, settings = lab.DropEdge(drop_rate=0.3), lab.TrainSettings(epochs=5)
    >>> lab.fit(graph, model, sampler=sampler, settings=settings).model.network
    GAT(..., num_layers=3)
    """

    normalization = UNNORMALIZED
    nested_arguments = ("args",)
    runs_user_code = True
    network: nn.Module
    # Known once it is built.
    _classes = 0
    _attribute_shape: tuple[int, ...] | None = None
    _between: "_BetweenLayers | None" = None

    def __init__(
        self,
        class_name: Network,
        *,
        depth: int = _DEPTH,
        hidden: int = _HIDDEN,
        dropout: float = _DROPOUT,
        args: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(depth=depth, hidden=hidden, dropout=dropout)
        self._constructor = _constructor(class_name, args)
        if self._constructor:
            self._constructor.check()
        elif isinstance(class_name, nn.Module):
            self.network = _without_caches(copied(class_name))
        ignored = self.ignored_settings({"class_name": class_name, "args": args})
        is_set = depth != _DEPTH, hidden != _HIDDEN, dropout != _DROPOUT
        for key, given in zip(_SETTINGS, is_set, strict=True):
            if given and key in ignored:
                raise InputError(f"{key} would have no effect: {ignored[key]}.")

    @classmethod
    def ignored_settings(cls, arguments: Mapping[str, Any]) -> dict[str, str]:
        constructor = _constructor(arguments["class_name"], arguments.get("args"))
        made = "the module is already made; pass its class instead"
        fixed = dict.fromkeys(_SETTINGS, made)
        own = {"normalization": "a PyG model normalises the edges itself"}
        return (constructor.ignored() if constructor else fixed) | own

    @classmethod
    def wrapped_classes(cls, arguments: Mapping[str, Any]) -> list[str]:
        name = arguments["class_name"]
        return [name] if isinstance(name, str) and not is_pyg_name(name) else []

    def __deepcopy__(self, memo: dict[int, Any]) -> "PyGModel":
        twin = memo[id(self)] = type(self).__new__(type(self))
        memo.update(lazy_buffers(self))
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def build(self, features: int, classes: int) -> None:
        self._classes = classes
        # On the meta device only the weights' sizes are wanted, and no model can run.
        if self._constructor and torch.empty(0).is_meta:
            with suppress(Exception):
                self.network = self._made(features, classes)
                if not has_lazy_weights(self.network):
                    return
        with torch.device("cpu"):
            self.network = self._made(features, classes)
            if takes_attributes(self.network) and not self.is_from_0_2:
                shapes = (shape for shape in ATTRIBUTE_SHAPES if self._takes(features, shape))
                self._attribute_shape = next(shapes, None)
            if has_lazy_weights(self.network):
                copy_lazy_weights(self._run_copy(features, self._attribute_shape), self.network)

    def forward(self, x: Tensor, adjacency: Adjacency) -> Tensor:
        edges, layers = (
            EdgesOfPass(adjacency, self._attribute_shape),
            message_passing_layers(self.network),
        )
        if current_visitor():
            self._between = self._between or _BetweenLayers(layers)
            self._between.nodes = len(x)
        with ExitStack() as hooks:
            for layer in layers:
                hooks.enter_context(layer.register_forward_pre_hook(edges.renew, with_kwargs=True))
            scores: Tensor = call(self.network, x, edges.first)
        edges.check_renewed()
        self._check(scores, len(x))
        if self.task.takes_softmax and _are_probabilities(scores.detach()):
            return scores.clamp_min(torch.finfo(scores.dtype).tiny).log()
        return scores

    def _made(self, features: int, classes: int) -> nn.Module:
        if not self._constructor:
            redraw(self.network.cpu())
            return self.network
        self._between = None
        network = self._constructor(
            in_channels=features,
            out_channels=classes,
            hidden_channels=self.hidden,
            num_layers=self.depth,
            dropout=self.dropout,
        )
        return _without_caches(network)

    def _takes(self, features: int, attribute_shape: tuple[int, ...]) -> bool:
        """Whether the network runs with such an `edge_attr`. No signature tells that."""
        with torch.random.fork_rng([]), suppress(Exception):
            self._run_copy(features, attribute_shape)
            return True
        return False

    def _run_copy(self, features: int, attribute_shape: tuple[int, ...] | None) -> nn.Module:
        """A copy of the network, as its layers may cache, after one pass on a ring."""
        network = copied(self.network).eval()
        x = torch.rand(RING_NODES, features, generator=torch.Generator().manual_seed(0))
        matrix = Edges(ring_adjacency(), x.device).normalized(UNNORMALIZED)
        with torch.no_grad():
            call(network, x, EdgeInputs.of(matrix, attribute_shape))
        return network

    def _check(self, scores: object, nodes: int) -> None:
        if not self._classes or (
            isinstance(scores, Tensor) and scores.shape == (nodes, self._classes)
        ):
            return
        got = f"a {type(scores).__name__}"
        if isinstance(scores, Tensor):
            got = f"shape {tuple(scores.shape)} for {nodes} nodes"
        raise InputError(
            f"{type(self.network).__name__}.forward must return a row for each node and a column "
            f"for each of the {self._classes} classes; got {got}. End the model with a layer of "
            "width out_channels."
        )


class _BetweenLayers:
    """Lets the run's methods act on each layer's output, unless that is of a pooled graph.

    It stays on the layers, since gradient checkpointing runs them again after the forward pass.
    """

    nodes = 0

    def __init__(self, layers: list[nn.Module]) -> None:
        for layer in layers:
            # First, so that whoever observes the layer sees the methods' work.
            layer.register_forward_hook(self, with_kwargs=True, prepend=True)

    def __call__(
        self, _: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any], output: Any
    ) -> Any:
        h = node_features(output)
        if h.ndim != 2 or len(h) != self.nodes:
            return output
        h = between_layers(h, args[0] if args else kwargs.get("x"))
        return (h, *output[1:]) if isinstance(output, tuple) else h


def _are_probabilities(scores: Tensor) -> bool:
    return bool(scores.min() >= 0 and (scores.sum(1) - 1).abs().max() < 1e-3)


def _constructor(network: Network, args: Mapping[str, Any] | None) -> Constructor | None:
    """What makes the network, or None for a module that is already made."""
    if not isinstance(args, Mapping | None):
        raise InputError(f"Write each of model.args as model.args.KEY=VALUE; got {args!r}.")
    if isinstance(network, nn.Module):
        if args:
            raise InputError("args are for a class; this module is already made.")
        return None
    if not (isinstance(network, str) or callable(network)):
        raise InputError(f"model.class_name must name a class, such as GIN; got {network!r}.")
    return Constructor(
        find_class(network) if isinstance(network, str) else network, {**(args or {})}
    )


def _without_caches(network: nn.Module) -> nn.Module:
    """A layer with `cached=True` would use its first sample of edges for ever, and in testing."""
    for module in network.modules():
        if getattr(module, "cached", None) is True:
            module.cached = False  # type: ignore[assignment]
            for name in [name for name in vars(module) if name.startswith("_cached_")]:
                setattr(module, name, None)
    return network
