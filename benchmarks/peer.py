"""The same epochs in PyTorch Geometric, written as a careful user would."""

import copy
import warnings
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import scipy.sparse as sp
import torch
import torch.nn.functional as F
import torch_geometric.nn as pyg
from torch import Tensor, nn
from torch_geometric import EdgeIndex
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import scatter, sort_edge_index, to_torch_csr_tensor

import dropedge_lab as lab

warnings.filterwarnings("ignore", "Sparse (CSR|invariant)")

# Each of PyG's weights, with the one of ours that it stands for.
Pairs = Iterator[tuple[Tensor, Tensor]]


class Convolution(nn.Module):
    """A GCNConv that propagates on its narrower side, with our two optional parts."""

    def __init__(self, inputs: int, outputs: int, ours: lab.GCNb) -> None:
        super().__init__()
        self.conv = pyg.GCNConv(inputs, outputs, normalize=False)
        self.spread = pyg.SimpleConv() if inputs < outputs else None
        self.own = nn.Linear(inputs, outputs, bias=False) if ours.self_weight else None
        self.norm = nn.BatchNorm1d(outputs) if ours.batch_norm else nn.Identity()

    def forward(self, x: Tensor, *edges: Tensor) -> Tensor:
        if self.spread is None or x.is_sparse_csr:
            out = self.conv(x, *edges)
        else:
            out = F.linear(self.spread(x, *edges), self.conv.lin.weight, self.conv.bias)
        return self.norm(out if self.own is None else out + self.own(x))


class Stack(nn.Module):
    """GCN-b, GraphSAGE or JKNet. PyG's SAGEConv is slower: it propagates the wide features."""

    def __init__(self, ours: lab.GCNb, features: int, classes: int) -> None:
        super().__init__()
        self.rate, self.jumps = ours.dropout, isinstance(ours, lab.JKNet)
        widths = [features] + [ours.hidden] * (ours.depth - 2)
        self.layers = nn.ModuleList(Convolution(width, ours.hidden, ours) for width in widths)
        self.output = Convolution(ours.hidden * (len(widths) if self.jumps else 1), classes, ours)

    def forward(self, x: Tensor, *edges: Tensor) -> Tensor:
        outputs = []
        for layer in self.layers:
            x = F.dropout(layer(x, *edges).relu_(), self.rate, self.training)
            outputs += [x] if self.jumps else []
        return self.output(torch.cat(outputs, 1) if self.jumps else x, *edges)

    def paired_weights(self, ours: lab.GCNb) -> Pairs:
        for theirs, layer in paired_layers(self, ours):
            yield from ((theirs.conv.lin.weight, layer.weight.T), (theirs.conv.bias, layer.bias))
            yield from zip(
                theirs.norm.parameters(), (layer.norm or theirs.norm).parameters(), strict=True
            )
            if theirs.own:
                yield theirs.own.weight, layer.self_weight.T


class Classic(nn.Module):
    """With batch norm and residuals. GraphSAGE's root and residual weights are one matrix."""

    def __init__(self, ours: lab.ClassicGNN, features: int, classes: int) -> None:
        super().__init__()
        parts = lab.GCNb(depth=2, self_weight=True, batch_norm=True)
        widths = [features] + [ours.hidden] * (ours.depth - 1)
        self.layers = nn.ModuleList(Convolution(width, ours.hidden, parts) for width in widths)
        self.rate, self.output = ours.dropout, nn.Linear(ours.hidden, classes)

    def forward(self, x: Tensor, *edges: Tensor) -> Tensor:
        for layer in self.layers:
            x = F.dropout(layer(x, *edges).relu_(), self.rate, self.training)
        return self.output(x)

    def paired_weights(self, ours: lab.ClassicGNN) -> Pairs:
        for theirs, layer in zip(self.layers, ours.layers, strict=True):
            yield from ((theirs.conv.lin.weight, layer.weight.T), (theirs.conv.bias, layer.bias))
            yield from zip(theirs.norm.parameters(), layer.norm.parameters(), strict=True)
            yield theirs.own.weight, (layer.residual + (0 if layer.root is None else layer.root)).T
        yield from paired_linear_weights(self.output, ours.output)


class Appnp(nn.Module):
    def __init__(self, ours: lab.APPNP, features: int, classes: int) -> None:
        super().__init__()
        first, last = nn.Linear(features, ours.hidden), nn.Linear(ours.hidden, classes)
        self.mlp = nn.Sequential(first, nn.ReLU(inplace=True), nn.Dropout(ours.dropout), last)
        self.propagate = pyg.APPNP(ours.depth, ours.teleport, normalize=False)

    def forward(self, x: Tensor, *edges: Tensor) -> Tensor:
        return self.propagate(self.mlp(x), *edges)

    def paired_weights(self, ours: lab.APPNP) -> Pairs:
        return paired_linear_weights(self.mlp, ours.perceptron)


class Gcnii(nn.Module):
    def __init__(self, ours: lab.GCNII, features: int, classes: int) -> None:
        super().__init__()
        self.drop = nn.Dropout(ours.dropout)
        self.input, self.output = nn.Linear(features, ours.hidden), nn.Linear(ours.hidden, classes)
        self.layers = nn.ModuleList(
            pyg.GCN2Conv(ours.hidden, ours.alpha, ours.lamda, index + 1, normalize=False)
            for index in range(ours.depth)
        )

    def forward(self, x: Tensor, *edges: Tensor) -> Tensor:
        h = start = self.input(dropped(x, self.drop)).relu_()
        for layer in self.layers:
            h = layer(self.drop(h), start, *edges).relu_()
        return self.output(self.drop(h))

    def paired_weights(self, ours: lab.GCNII) -> Pairs:
        yield from zip((layer.weight1 for layer in self.layers), ours.weights, strict=True)
        yield from paired_linear_weights(self.input, ours.input)
        yield from paired_linear_weights(self.output, ours.output)


class Gat(nn.Module):
    def __init__(self, ours: lab.GAT, features: int, classes: int) -> None:
        super().__init__()
        self.drop = nn.Dropout(ours.dropout)
        *widths, last = [features] + [ours.hidden] * (ours.depth - 1)
        options = {"dropout": ours.dropout, "add_self_loops": False}
        self.layers = nn.ModuleList(
            pyg.GATConv(width, ours.hidden // ours.heads, ours.heads, **options) for width in widths
        )
        self.output = pyg.GATConv(last, classes, **options)

    def forward(self, x: Tensor, *edges: Tensor) -> Tensor:
        for layer in self.layers:
            x = F.elu(layer(dropped(x, self.drop), *edges))
        return self.output(dropped(x, self.drop), *edges)

    def paired_weights(self, ours: lab.GAT) -> Pairs:
        for theirs, layer in paired_layers(self, ours):
            yield from ((theirs.lin.weight, layer.weight.T), (theirs.bias, layer.bias))
            yield from ((theirs.att_dst, layer.receiver), (theirs.att_src, layer.sender))


class PreparedConv(pyg.GCNConv):
    """Holds its own edges: `DirGNNConv` passes on no weights, and its flip would unsort them."""

    edges: tuple[Tensor, ...]

    def forward(self, x: Tensor, _: Tensor) -> Tensor:
        return super().forward(x, *self.edges)


def reversed_edges(index: Tensor, *weight: Tensor) -> tuple[Tensor, ...]:
    if index.is_sparse_csr:
        return (index.t().to_sparse_csr(),)
    if not isinstance(index, EdgeIndex):
        return index.flip([0]), *weight
    turned, order = index.flip([0]).sort_by("col")
    return turned.fill_cache_(), weight[0][order]


class DirGnn(nn.Module):
    """With jumping knowledge and unit rows."""

    def __init__(self, ours: lab.DirGNN, features: int, classes: int) -> None:
        super().__init__()
        widths = [features] + [ours.hidden] * (ours.depth - 1)
        convs = (PreparedConv(width, ours.hidden, normalize=False) for width in widths)
        self.layers = nn.ModuleList(pyg.DirGNNConv(c, ours.alpha, root_weight=False) for c in convs)
        self.rate, self.output = ours.dropout, nn.Linear(ours.hidden, classes)

    def forward(self, x: Tensor, *edges: Tensor) -> Tensor:
        outputs, turned, unread = [], reversed_edges(*edges), torch.empty(2, 0)
        for layer in self.layers:
            layer.conv_in.edges, layer.conv_out.edges = edges, turned
            x = F.normalize(F.dropout(layer(x, unread).relu_(), self.rate, self.training))
            outputs.append(x)
        # The maximum. PyG's JumpingKnowledge, `amax` and `maximum` all have slower gradients.
        larger = (lambda best, h: best + (h - best).relu_()) if self.training else torch.maximum
        return self.output(reduce(larger, outputs))

    def paired_weights(self, ours: lab.DirGNN) -> Pairs:
        for theirs, layer in zip(self.layers, ours.layers, strict=True):
            sides = (theirs.conv_out, layer.from_targets), (theirs.conv_in, layer.from_sources)
            for conv, weight in sides:
                yield conv.bias, layer.bias
                if weight is not None:
                    yield conv.lin.weight, weight.T
        yield from paired_linear_weights(self.output, ours.output)


def paired_layers(theirs: nn.Module, ours: nn.Module) -> Iterator[tuple[nn.Module, nn.Module]]:
    return zip([*theirs.layers, theirs.output], [*ours.layers, ours.output], strict=True)


def paired_linear_weights(theirs: nn.Module, ours: nn.Module) -> Pairs:
    return zip(theirs.parameters(), (weight.t() for weight in ours.parameters()), strict=True)


def dropped(x: Tensor, drop: nn.Dropout) -> Tensor:
    """Dropout that leaves sparse features sparse."""
    if not x.is_sparse_csr:
        return drop(x)
    return torch.sparse_csr_tensor(x.crow_indices(), x.col_indices(), drop(x.values()), x.shape)


PEERS = {
    lab.GCNb: Stack,
    lab.GraphSAGE: Stack,
    lab.JKNet: Stack,
    lab.ClassicGNN: Classic,
    lab.APPNP: Appnp,
    lab.GCNII: Gcnii,
    lab.GAT: Gat,
    lab.DirGNN: DirGnn,
}


class Inputs:
    """A graph as PyG takes it, in one of five layouts.

    list:   an edge list without the dropped edges.
    static: the same with a fixed number of edges, as a CUDA graph needs.
    csr:    a CSR matrix, built anew for each draw.
    cached: an `EdgeIndex`, whose CSR and CSC are built once. Dropped edges get a weight of zero.
    sorted: an `EdgeIndex` of the kept edges, built anew for each draw. Only without self-loops.
    """

    def __init__(
        self, graph: lab.Graph, ours: lab.Backbone, layout: str, sparse: bool, device: torch.device
    ) -> None:
        entries, features = graph.adjacency.T.tocsr().tocoo(), graph.features
        self.layout, self.nodes = layout, graph.num_nodes
        self.mean = isinstance(ours, lab.GraphSAGE) or getattr(ours, "conv", "") == "sage"
        self.attends = isinstance(ours, lab.GAT)
        self.directed = isinstance(ours, lab.DirGNN)
        # Sorted by receiver, which is the order that a CSR matrix needs.
        self.index = torch.stack([torch.as_tensor(entries.col), torch.as_tensor(entries.row)])
        self.index = self.index.long().to(device)
        loops = 0 if isinstance(ours, lab.GraphSAGE | lab.DirGNN) else self.nodes
        self.loops = torch.arange(loops, device=device).repeat(2, 1)
        if layout == "cached":
            self.index = sort_edge_index(torch.cat([self.index, self.loops], 1), sort_by_row=False)
            self.is_loop = self.index[0] == self.index[1]
            self.pattern = self._compressed(self.index)
        x = torch.as_tensor(features.toarray() if sp.issparse(features) else features)
        self.x = (x.to_sparse_csr() if sparse else x).to(device)
        parts = graph.labels, graph.split.train, graph.split.val
        self.labels, self.train, self.val = (torch.as_tensor(p, device=device) for p in parts)

    def normalized(self, drop_rate: float) -> tuple[Tensor, ...]:
        """One draw of Â, as the arguments that a layer takes after the features."""
        index, count, device = self.index, self.index.shape[1], self.index.device
        if self.layout == "cached":
            kept = (torch.rand(count, device=device) >= drop_rate) | self.is_loop
            return self.pattern, self._weights(index, kept.float())
        if drop_rate and self.layout == "static":
            index = index[:, torch.randperm(count, device=device)[: round(count * (1 - drop_rate))]]
        elif drop_rate:
            index = index[:, torch.rand(count, device=device) >= drop_rate]
        index = torch.cat([index, self.loops], 1)
        if self.attends:
            return (index,)
        weight = self._weights(index, torch.ones(index.shape[1], device=device))
        if self.layout == "csr":
            return (to_torch_csr_tensor(index.flip(0), weight, self.nodes),)
        return self._compressed(index) if self.layout == "sorted" else index, weight

    def _compressed(self, index: Tensor) -> EdgeIndex:
        size = self.nodes, self.nodes
        return EdgeIndex(index, sparse_size=size, sort_order="col").fill_cache_()

    def _weights(self, index: Tensor, kept: Tensor) -> Tensor:
        if self.mean:
            return kept / scatter(kept, index[1], dim_size=self.nodes).clamp(min=1)[index[1]]
        if self.directed:
            sent, received = (scatter(kept, ends, dim_size=self.nodes)[ends] for ends in index)
            return kept * (sent * received).clamp(min=1).rsqrt()
        return gcn_norm(index, kept, self.nodes, add_self_loops=False)[1]


def cached_product(index: EdgeIndex, x: Any, edge_weight: Tensor, size: None = None) -> Tensor:
    """Stands in for a layer's `propagate`, which would not use the cached CSR of its edges."""
    return index.matmul(x[0] if isinstance(x, tuple) else x, edge_weight, transpose=True)


def pyg_model(graph: lab.Graph, ours: lab.Backbone, layout: str) -> nn.Module:
    """PyG's twin of our model, with the same weights if ours is built."""
    model = PEERS[type(ours)](ours, graph.num_features, graph.num_classes)
    if ours.state_dict():
        for theirs, weight in model.paired_weights(ours):
            theirs.data.copy_(weight.data.reshape(theirs.shape))
    for layer in model.modules():
        if layout in ("cached", "sorted") and isinstance(layer, pyg.MessagePassing):
            layer.propagate = cached_product
    return model


def with_weights_of(wrapped: lab.PyGModel, twin: lab.GCNb, graph: lab.Graph) -> lab.PyGModel:
    """A built copy of PyG's own `GCN`, with the weights of our built model."""
    wrapped = copy.deepcopy(wrapped)
    wrapped.build(graph.num_features, graph.num_classes)
    for conv, layer in zip(wrapped.network.convs, [*twin.layers, twin.output], strict=True):
        conv.load_state_dict({"lin.weight": layer.weight.T, "bias": layer.bias})
    return wrapped


def pyg_scores(
    graph: lab.Graph, ours: lab.Backbone, *, layout: str, sparse: bool = False
) -> Tensor:
    """The scores that one form gives on the whole graph, with the weights of our built model."""
    inputs = Inputs(graph, ours, layout, sparse, torch.device("cpu"))
    with torch.no_grad():
        return pyg_model(graph, ours, layout).eval()(inputs.x, *inputs.normalized(0))


def pyg_epoch(
    graph: lab.Graph,
    ours: lab.Backbone,
    drop_rate: float,
    device: torch.device,
    *,
    layout: str,
    sparse: bool = False,
    compiled: bool = False,
) -> Callable[[], object]:
    """A function that runs one epoch. Â is normalised once an epoch, and once for evaluation.

    `compiled` compiles the model. With the static layout it also compiles the sampling, the loss
    and the metrics, and replays them as CUDA graphs.
    """
    whole = Inputs(graph, ours, layout, sparse, device)
    seen = Inputs(graph.training_view(), ours, layout, sparse, device) if graph.inductive else whole
    whole_edges = whole.normalized(0)
    train_labels, val_labels = seen.labels[seen.train], whole.labels[whole.val]
    model = pyg_model(graph, ours, layout).to(device)
    optimizer = torch.optim.Adam(model.parameters(), 0.01, weight_decay=5e-4, fused=True)
    # A twin on the same weights, since switching a deep model's mode takes longer than a replay.
    shared = {id(tensor): tensor for tensor in (*model.parameters(), *model.buffers())}
    evaluated = copy.deepcopy(model, shared).eval()

    def train_loss() -> Tensor:
        scores = model(seen.x, *seen.normalized(drop_rate))
        return F.cross_entropy(scores[seen.train], train_labels)

    def validate() -> tuple[Tensor, Tensor]:
        scores = evaluated(whole.x, *whole_edges)[whole.val]
        return F.cross_entropy(scores, val_labels), (scores.argmax(1) == val_labels).float().mean()

    replayed = compiled and layout == "static"
    if replayed:
        constants = *vars(seen).values(), *vars(whole).values(), *whole_edges
        for constant in (*constants, train_labels, val_labels):
            if isinstance(constant, Tensor):
                # Or each replay would begin by copying it.
                torch._dynamo.mark_static_address(constant)
        train_loss = torch.compile(train_loss, mode="reduce-overhead", dynamic=False)
        validate = torch.compile(validate, mode="reduce-overhead", dynamic=False)
    elif compiled:
        model, evaluated = (torch.compile(twin, dynamic=True) for twin in (model, evaluated))

    def epoch() -> object:
        if replayed:
            torch.compiler.cudagraph_mark_step_begin()
        optimizer.zero_grad()
        loss = train_loss()
        loss.backward()
        optimizer.step()
        with torch.no_grad():
            return torch.stack([loss, *validate()]).tolist()

    return epoch
