"""The same epochs in DGL. This script runs in DGL's environment, so it imports nothing of ours.

`dgl_process.py` sends it one request a line. The models read our weights, under our names.
"""

import json
import math
import sys
import warnings
from collections.abc import Callable
from functools import reduce
from typing import Any

import dgl
import torch
import torch.nn.functional as F
from torch import Tensor

Case = dict[str, Any]

_CONVOLUTION = dgl.nn.GraphConv(1, 1, "none", weight=False, bias=False, allow_zero_in_degree=True)


class Edges:
    """One draw of Â, as a 32-bit graph that is built directly in the format that products read.

    scaled:   sums the neighbours with DGL's fastest kernel, and normalises the nodes' rows.
    weighted: puts the normalisation on the edges.
    """

    def __init__(self, case: Case, layout: str, drop_rate: float) -> None:
        kept = None
        if drop_rate:
            kept = (torch.rand(len(case["indices"])) >= drop_rate) | case["is_loop"]
        self.mean = case["kind"] == "GraphSAGE" or case["settings"].get("conv") == "sage"
        rows = [_kept_rows(case["indptr"], case["indices"], kept)]
        if case["kind"] == "DirGNN":
            kept = None if kept is None else kept[case["turned_order"]]
            rows.append(_kept_rows(case["turned_indptr"], case["turned_indices"], kept))
        degrees = [indptr.diff() for indptr, _ in rows]
        scales = [each.clamp(min=1).pow(-1.0 if self.mean else -0.5)[:, None] for each in degrees]
        # Along the arcs and, for Dir-GNN, against them.
        self.ways = []
        for way, (indptr, source) in enumerate(rows):
            numbers = torch.arange(len(source), dtype=torch.int32)
            graph = dgl.graph(("csc", (indptr, source, numbers)), num_nodes=len(indptr) - 1)
            left, right, weight = scales[way], scales[-1 - way], None
            if layout == "weighted":
                weight = left.repeat_interleave(degrees[way], 0)
                weight = weight if self.mean else weight * right.index_select(0, source)
            self.ways.append((graph, left, right, weight))
        self.graph = self.ways[0][0]

    def spread(self, h: Tensor, way: int = 0) -> Tensor:
        graph, left, right, weight = self.ways[way]
        if weight is not None:
            return _CONVOLUTION(graph, h, edge_weight=weight)
        return _CONVOLUTION(graph, h if self.mean else h * right) * left


def _kept_rows(indptr: Tensor, source: Tensor, kept: Tensor | None) -> tuple[Tensor, Tensor]:
    if kept is None:
        return indptr, source
    return F.pad(kept.cumsum(0, dtype=torch.int32), (1, 0)).index_select(0, indptr), source[kept]


class Network:
    """Each of our backbones, as a method that has its name."""

    def __init__(self, case: Case) -> None:
        self.settings, self.training = case["settings"], False
        self.state = {name: tensor.clone() for name, tensor in case["state"].items()}
        self.parameters = [self.state[name].requires_grad_() for name in case["parameters"]]
        self.hidden_layers = [f"layers.{index}" for index in range(self.settings["depth"] - 1)]

    def drop(self, x: Tensor) -> Tensor:
        if not x.is_sparse_csr:
            return F.dropout(x, self.settings["dropout"], self.training)
        pattern = x.crow_indices(), x.col_indices()
        return torch.sparse_csr_tensor(*pattern, self.drop(x.values()), x.shape)

    def linear(self, name: str, x: Tensor) -> Tensor:
        return torch.addmm(self.state[f"{name}.bias"], x, self.state[f"{name}.weight"])

    def convolve(self, name: str, x: Tensor, edges: Edges) -> Tensor:
        weight = self.state[f"{name}.weight"]
        if x.is_sparse_csr or weight.shape[1] <= weight.shape[0]:
            out = edges.spread(x @ weight) + self.state[f"{name}.bias"]
        else:
            out = self.linear(name, edges.spread(x))
        parts = (f"{name}.{part}" for part in ("self_weight", "root", "residual"))
        if own := [self.state[part] for part in parts if part in self.state]:
            out = out + x @ reduce(torch.add, own)
        if f"{name}.norm.weight" not in self.state:
            return out
        parts = "running_mean", "running_var", "weight", "bias"
        return F.batch_norm(out, *(self.state[f"{name}.norm.{p}"] for p in parts), self.training)

    def attend(self, name: str, x: Tensor, edges: Edges) -> Tensor:
        """The operations of DGL's `GATConv`, whose dropout cannot take sparse features."""
        weight, receiver, sender, bias = (
            self.state[f"{name}.{part}"] for part in ("weight", "receiver", "sender", "bias")
        )
        z = (self.drop(x) @ weight).unflatten(1, sender.shape)
        ends = ((z * vector).sum(2, keepdim=True) for vector in (sender, receiver))
        scores = F.leaky_relu(dgl.ops.u_add_v(edges.graph, *ends), 0.2)
        shares = self.drop(dgl.ops.edge_softmax(edges.graph, scores))
        return dgl.ops.u_mul_e_sum(edges.graph, z, shares).flatten(1) + bias

    def GCNb(self, x: Tensor, edges: Edges) -> Tensor:
        for name in self.hidden_layers:
            x = self.drop(self.convolve(name, x, edges).relu_())
        return self.convolve("output", x, edges)

    GraphSAGE = GCNb

    def ClassicGNN(self, x: Tensor, edges: Edges) -> Tensor:
        for index in range(self.settings["depth"]):
            x = self.drop(self.convolve(f"layers.{index}", x, edges).relu_())
        return self.linear("output", x)

    def DirGNN(self, x: Tensor, edges: Edges) -> Tensor:
        """With jumping knowledge and unit rows."""
        outputs, alpha = [], self.settings["alpha"]
        for index in range(self.settings["depth"]):
            h = self.state[f"layers.{index}.bias"]
            for way, (side, share) in enumerate([("sources", 1 - alpha), ("targets", alpha)]):
                if share:
                    weight = share * self.state[f"layers.{index}.from_{side}"]
                    h = h + edges.spread(x @ weight, way)
            outputs.append(x := F.normalize(self.drop(h.relu_())))
        larger = (lambda best, h: best + (h - best).relu_()) if self.training else torch.maximum
        return self.linear("output", reduce(larger, outputs))

    def JKNet(self, x: Tensor, edges: Edges) -> Tensor:
        outputs = []
        for name in self.hidden_layers:
            outputs.append(x := self.drop(self.convolve(name, x, edges).relu_()))
        return self.convolve("output", torch.cat(outputs, 1), edges)

    def APPNP(self, x: Tensor, edges: Edges) -> Tensor:
        h = start = self.linear("perceptron.2", self.drop(self.linear("perceptron.1", x).relu_()))
        for _ in range(self.settings["depth"]):
            h = edges.spread(h).lerp(start, self.settings["teleport"])
        return h

    def GCNII(self, x: Tensor, edges: Edges) -> Tensor:
        h = start = self.linear("input", self.drop(x)).relu_()
        for number, weight in enumerate(self.state["weights"].unbind(), 1):
            beta = math.log1p(self.settings["lamda"] / number)
            support = edges.spread(self.drop(h)).lerp(start, self.settings["alpha"])
            h = torch.addmm(support, support, weight, beta=1 - beta, alpha=beta).relu_()
        return self.linear("output", self.drop(h))

    def GAT(self, x: Tensor, edges: Edges) -> Tensor:
        for name in self.hidden_layers:
            x = F.elu(self.attend(name, x, edges))
        return self.attend("output", x, edges)


def prepare(case: Case, layout: str, sparse: bool) -> tuple[Callable[[], object], Tensor]:
    """A function that runs one epoch, and the scores before any."""
    network, whole = Network(case), Edges(case, layout, 0)
    forward, x = getattr(network, case["kind"]), case["x"].to_sparse_csr() if sparse else case["x"]
    train, val = case["train"], case["val"]
    train_labels, val_labels = case["labels"][train], case["labels"][val]
    # DGL needs a PyTorch that has no fused Adam for CPUs yet.
    optimizer = torch.optim.Adam(network.parameters, 0.01, weight_decay=5e-4, foreach=True)

    @torch.no_grad()
    def evaluate() -> Tensor:
        network.training = False
        return forward(x, whole)

    def epoch() -> object:
        network.training = True
        optimizer.zero_grad()
        scores = forward(x, Edges(case, layout, case["drop_rate"]))
        loss = F.cross_entropy(scores[train], train_labels)
        loss.backward()
        optimizer.step()
        scores = evaluate()[val]
        correct = (scores.argmax(1) == val_labels).float().mean()
        return torch.stack([loss, F.cross_entropy(scores, val_labels), correct]).tolist()

    return epoch, evaluate()


def serve() -> None:
    warnings.filterwarnings("ignore", "Sparse CSR")
    torch.set_flush_denormal(True)
    case, epochs = {}, []
    for line in sys.stdin:
        match json.loads(line):
            case ["version"]:
                answer = f"DGL {dgl.__version__} on torch {torch.__version__}"
            case ["load", path, threads]:
                torch.set_num_threads(threads)
                torch.manual_seed(0)
                case, epochs, answer = torch.load(path, weights_only=True), [], None
            case ["prepare", layout, sparse]:
                epoch, scores = prepare(case, layout, sparse)
                answer = len(epochs), scores.tolist()
                epochs.append(epoch)
            case ["epoch", number]:
                answer = epochs[number]()
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    serve()
