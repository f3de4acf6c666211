"""A model written for PyTorch Geometric, as a backbone."""

import copy
import inspect
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from dropedge_lab.errors import InputError, NotApplicableError
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.between import between_layers
from dropedge_lab.models.message_passing import message_passing_layers, node_features
from dropedge_lab.models.pyg_class import Constructor, call, find_class, is_pyg_name
from dropedge_lab.models.ring import SMALL_RING_NODES
from dropedge_lab.ops.adjacency import Adjacency, edge_list
from dropedge_lab.ops.normalization import UNNORMALIZED

Network = str | nn.Module | Callable[..., nn.Module]

_DEPTH, _HIDDEN, _DROPOUT = 2, 64, 0.5
_SETTINGS = "depth", "model.hidden", "model.dropout"


class PyGModel(Backbone):
    """Any `torch.nn.Module` with `forward(x, edge_index)` or `forward(data)`, as a backbone.

    The module gets the kept edges with no self-loops, and the graph's own weights if `forward` has
    an `edge_weight`. It normalises them itself, so `normalization` has no effect. It may return
    logits, log-probabilities or probabilities. Once trained, it is this backbone's `network`.

    class_name: a class, or its name: `GIN` from torch_geometric.nn, or your own `mygnn.Net`. It is
                given those of `in_channels`, `out_channels`, `hidden_channels`, `num_layers` and
                `dropout` that it takes. A module that is already made will do too; `fit` then
                trains a copy, after `reset_parameters`.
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
    network: nn.Module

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
        self._gives_probabilities = False
        if self._constructor:
            self._constructor.check()
        elif isinstance(class_name, nn.Module):
            self.network = _without_caches(copy.deepcopy(class_name))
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

    def build(self, features: int, classes: int) -> None:
        # On the meta device only the weights' sizes are wanted, and no model can run.
        if self._constructor and torch.empty(0).is_meta:
            with suppress(Exception):
                self.network = self._made(features, classes)
                if not any(map(is_lazy, self.parameters())):
                    return
        with torch.device("cpu"):
            self.network = self._made(features, classes)
            self._try_out(features, classes)

    def forward(self, x: Tensor, adjacency: Adjacency) -> Tensor:
        edges, between = _EdgesOfPass(adjacency), partial(_between_layers, len(x))
        with ExitStack() as hooks:
            for layer in message_passing_layers(self.network):
                hooks.enter_context(layer.register_forward_pre_hook(edges.renew, with_kwargs=True))
                # First, so that whoever observes the layer sees the methods' work.
                hook = layer.register_forward_hook(between, with_kwargs=True, prepend=True)
                hooks.enter_context(hook)
            scores: Tensor = call(self.network, x, *edges.first)
        edges.check_renewed()
        if self._gives_probabilities:
            return scores.clamp_min(torch.finfo(scores.dtype).tiny).log()
        return scores

    def _made(self, features: int, classes: int) -> nn.Module:
        if not self._constructor:
            _reset(self.network.cpu())
            return self.network
        network = self._constructor(
            in_channels=features,
            out_channels=classes,
            hidden_channels=self.hidden,
            num_layers=self.depth,
            dropout=self.dropout,
        )
        return _without_caches(network)

    def _try_out(self, features: int, classes: int) -> None:
        """Check the output and size lazy layers, on a ring. It runs a copy, as layers may cache."""
        network, name = copy.deepcopy(self.network).eval(), type(self.network).__name__
        x = torch.rand(SMALL_RING_NODES, features, generator=torch.Generator().manual_seed(0))
        nodes = torch.arange(SMALL_RING_NODES)
        ring = torch.stack([nodes, nodes.roll(1)])
        edges = torch.cat([ring, ring.flip(0)], 1), torch.ones(2 * SMALL_RING_NODES)
        with torch.no_grad():
            scores = call(network, x, *edges)
        if not (isinstance(scores, Tensor) and scores.shape == (SMALL_RING_NODES, classes)):
            got = f"a {type(scores).__name__}"
            if isinstance(scores, Tensor):
                got = f"shape {tuple(scores.shape)} for {SMALL_RING_NODES} nodes"
            raise InputError(
                f"{name}.forward must return a row for each node and a column for each of the "
                f"{classes} classes; got {got}. End the model with a layer of width out_channels."
            )
        sums_to_one = torch.allclose(scores.sum(1), torch.ones(SMALL_RING_NODES))
        self._gives_probabilities = sums_to_one and bool(scores.min() >= 0)
        _copy_lazy_weights(network, self.network)


class _EdgesOfPass:
    """The edges of one forward pass. Under layer-wise sampling, each later layer gets its own."""

    def __init__(self, adjacency: Adjacency) -> None:
        self._adjacency, self._matrix, self._calls = adjacency, adjacency.draw(), 0
        self.first = edge_list(self._matrix)

    def renew(self, _: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self._calls += 1
        if self._calls == 1 or (matrix := self._adjacency.draw()) is self._matrix:
            return None
        fresh = dict(zip(map(id, self.first), edge_list(matrix), strict=True))
        given = [*args[1:], *(value for key, value in kwargs.items() if key != "x")]
        index, weight = self.first
        # Anything else with a row for each edge was computed from the first draw.
        others = (each for each in given if isinstance(each, Tensor) and id(each) not in fresh)
        if not any(each is index for each in given) or any(
            each.shape[:1] == weight.shape != self._matrix.shape[:1] for each in others
        ):
            raise self._refusal()
        args = tuple(fresh.get(id(value), value) for value in args)
        return args, {key: fresh.get(id(value), value) for key, value in kwargs.items()}

    def check_renewed(self) -> None:
        if not self._calls and self._adjacency.draw() is not self._matrix:
            raise self._refusal()

    def _refusal(self) -> NotApplicableError:
        return NotApplicableError(
            "To give each layer its own edges, as sampler.layerwise and some methods do, a PyG "
            "model must hand edge_index and edge_weight unchanged to its MessagePassing layers."
        )


def _between_layers(
    nodes: int, _: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any], output: Any
) -> Any:
    """Let the run's methods act on a layer's output, unless that is of a pooled graph."""
    h = node_features(output)
    if h.ndim != 2 or len(h) != nodes:
        return output
    h = between_layers(h, args[0] if args else kwargs.get("x"))
    return (h, *output[1:]) if isinstance(output, tuple) else h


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


def _reset(module: nn.Module) -> None:
    """Draw the weights again: children first, so that a parent's `reset_parameters` wins."""
    for child in module.children():
        _reset(child)
    if inspect.ismethod(reset := getattr(module, "reset_parameters", None)):
        reset()


def _copy_lazy_weights(source: nn.Module, target: nn.Module) -> None:
    """Give `target`'s lazy layers the values that they have in a copy that has been run."""
    for own, sized in zip(target.modules(), source.modules(), strict=True):
        tensors = dict([*own.named_parameters(recurse=False), *own.named_buffers(recurse=False)])
        if not any(map(is_lazy, tensors.values())):
            continue
        is_called = not any(is_lazy(getattr(sized, name)) for name in tensors)
        # Not only the lazy ones: PyG leaves such a layer's bias unset too, until the first call.
        for name, tensor in tensors.items():
            value = getattr(sized, name).detach() if is_called else torch.zeros(())
            if is_lazy(tensor):
                tensor.materialize(value.shape if is_called else (0,))
            tensor.data.copy_(value)
