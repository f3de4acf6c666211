"""The same epochs in PyTorch Geometric, written as a careful user would."""

import warnings
from collections.abc import Callable

import scipy.sparse as sp
import torch
import torch.nn.functional as F
import torch_geometric.nn as pyg
from torch import Tensor, nn
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_torch_csr_tensor

import dropedge_lab as lab

warnings.filterwarnings("ignore", "Sparse (CSR|invariant)")


class Convolution(nn.Module):
    def __init__(self, inputs: int, outputs: int, ours: lab.GCNb) -> None:
        super().__init__()
        self.conv = pyg.GCNConv(inputs, outputs, normalize=False)
        self.own = nn.Linear(inputs, outputs, bias=False) if ours.self_weight else None
        self.norm = nn.BatchNorm1d(outputs) if ours.batch_norm else nn.Identity()

    def forward(self, x: Tensor, *edges: Tensor) -> Tensor:
        out = self.conv(x, *edges)
        return self.norm(out if self.own is None else out + self.own(x))


class Stack(nn.Module):
    """GCN-b, or JKNet."""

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


class Appnp(nn.Module):
    def __init__(self, ours: lab.APPNP, features: int, classes: int) -> None:
        super().__init__()
        first, last = nn.Linear(features, ours.hidden), nn.Linear(ours.hidden, classes)
        self.mlp = nn.Sequential(first, nn.ReLU(inplace=True), nn.Dropout(ours.dropout), last)
        self.propagate = pyg.APPNP(ours.depth, ours.teleport, normalize=False)

    def forward(self, x: Tensor, *edges: Tensor) -> Tensor:
        return self.propagate(self.mlp(x), *edges)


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
        if x.is_sparse_csr:
            values = self.drop(x.values())
            x = torch.sparse_csr_tensor(x.crow_indices(), x.col_indices(), values, x.shape)
        else:
            x = self.drop(x)
        h = start = self.input(x).relu_()
        for layer in self.layers:
            h = layer(self.drop(h), start, *edges).relu_()
        return self.output(self.drop(h))


PEERS = {lab.GCNb: Stack, lab.JKNet: Stack, lab.APPNP: Appnp, lab.GCNII: Gcnii}


class Inputs:
    """A graph as PyG takes it: by CSR or by edge list, with dense or sparse features."""

    def __init__(self, graph: lab.Graph, csr: bool, sparse: bool, device: torch.device) -> None:
        entries, features = graph.adjacency.tocoo(), graph.features
        # Sorted by receiver, which is the order that a CSR matrix needs.
        self.index = torch.stack([torch.as_tensor(entries.col), torch.as_tensor(entries.row)])
        self.index = self.index.long().to(device)
        x = torch.as_tensor(features.toarray() if sp.issparse(features) else features)
        self.x = (x.to_sparse_csr() if sparse else x).to(device)
        self.labels, self.csr = torch.as_tensor(graph.labels, device=device), csr
        self.split = graph.split

    def normalized(self, drop_rate: float) -> tuple[Tensor, ...]:
        index, nodes = self.index, len(self.x)
        if drop_rate:
            index = index[:, torch.rand(index.shape[1], device=index.device) >= drop_rate]
        index, weight = gcn_norm(index, None, nodes)
        if self.csr:
            return (to_torch_csr_tensor(index.flip(0), weight, nodes),)
        return index, weight


def pyg_epoch(
    graph: lab.Graph,
    ours: lab.Backbone,
    drop_rate: float,
    device: torch.device,
    *,
    csr: bool,
    sparse: bool = False,
    compiled: bool = False,
) -> Callable[[], object]:
    """A function that runs one epoch. Â is normalised once an epoch, and once for evaluation."""
    whole = Inputs(graph, csr, sparse, device)
    seen = Inputs(graph.training_view(), csr, sparse, device) if graph.inductive else whole
    train, val = (torch.as_tensor(n, device=device) for n in (seen.split.train, whole.split.val))
    whole_edges = whole.normalized(0)
    model = PEERS[type(ours)](ours, graph.num_features, graph.num_classes).to(device)
    optimizer = torch.optim.Adam(model.parameters(), 0.01, weight_decay=5e-4, fused=True)
    forward = torch.compile(model, dynamic=True) if compiled else model

    def epoch() -> object:
        model.train()
        optimizer.zero_grad()
        scores = forward(seen.x, *seen.normalized(drop_rate))
        loss = F.cross_entropy(scores[train], seen.labels[train])
        loss.backward()
        optimizer.step()
        model.eval()
        with torch.no_grad():
            scores, labels = forward(whole.x, *whole_edges)[val], whole.labels[val]
            correct = (scores.argmax(1) == labels).float().mean()
            return torch.stack([loss, F.cross_entropy(scores, labels), correct]).tolist()

    return epoch
