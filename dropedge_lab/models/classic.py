"""GCN, GraphSAGE and GAT with residuals and normalisation (Luo, Shi and Wu 2024)."""

from functools import partial

from torch import Tensor, nn

from dropedge_lab.errors import check_choice, check_flag
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.hooks import activated, observed
from dropedge_lab.models.layers import Linear, uniform
from dropedge_lab.ops import functional
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.attention import attend
from dropedge_lab.ops.normalization import NORMALIZATIONS
from dropedge_lab.ops.plain import NO_ACTIVATION, Activation, Features
from dropedge_lab.ops.sparse import SparseMatrix

_NORMS = {"batch": nn.BatchNorm1d, "layer": nn.LayerNorm, "none": nn.Identity}


class ClassicLayer(nn.Module):
    """dropout(σ(norm(conv(H) + H·W_res + b))). Weights are drawn as in PyTorch Geometric."""

    def __init__(
        self, inputs: int, outputs: int, conv: str, norm: str, residual: bool, dropout: float
    ) -> None:
        super().__init__()
        glorot, fan_in = (6 / (inputs + outputs)) ** 0.5, inputs**-0.5
        self.weight = uniform(fan_in if conv == "sage" else glorot, inputs, outputs)
        self.root = uniform(fan_in, inputs, outputs) if conv == "sage" else None
        self.attention = uniform((6 / (1 + outputs)) ** 0.5, 2, outputs) if conv == "gat" else None
        self.residual = uniform(fan_in, inputs, outputs) if residual else None
        self.bias = uniform(0, outputs)
        self.norm, self.dropout = _NORMS[norm](outputs), dropout

    def forward(self, x: Features, adjacency: Adjacency) -> Tensor:
        matrix = adjacency.draw()
        own: Tensor | None = self.residual
        if self.root is not None:
            own = self.root if own is None else self.root + own
        operands = matrix, x, self.weight, own, self.bias
        layer = partial(functional.convolve, *operands)
        if self.attention is not None:
            layer = partial(self._attend, matrix, x, self.attention)
        if isinstance(self.norm, nn.BatchNorm1d) and self.attention is None:
            layer = partial(functional.convolve_normalized, *operands, self.norm)
        elif isinstance(self.norm, nn.BatchNorm1d):
            layer = partial(functional.batch_norm, layer(NO_ACTIVATION), self.norm)
        elif isinstance(self.norm, nn.LayerNorm):
            layer = partial(functional.activate, self.norm(layer(NO_ACTIVATION)))
        return activated(layer, Activation(True, self.dropout if self.training else 0.0), x)

    def _attend(
        self, matrix: SparseMatrix, x: Features, vectors: Tensor, activation: Activation
    ) -> Tensor:
        z, (receiver, sender) = functional.linear(x, self.weight)[:, None], vectors[:, None]
        own = self.residual
        rest = self.bias if own is None else functional.linear(x, own, self.bias)
        return functional.activate(attend(matrix, z, receiver, sender, 0)[:, 0] + rest, activation)


class ClassicGNN(Backbone):
    """A GCN, GraphSAGE or GAT with the residuals and normalisation that make it a strong baseline.

    Hₗ₊₁ = dropout(σ(norm(conv(Hₗ) + Hₗ·W_res + b))), and then one linear layer scores the classes.

    depth:      the number of convolutions.
    hidden, dropout: see `Backbone`.
    conv:       `gcn` for Â·H·W; `sage` for M·H·W + H·W_root, where M is the mean over a node and
                its neighbours; `gat` for one head of attention over the same nodes.
    norm:       `batch`, `layer` or `none`.
    residual:   whether to add H·W_res.
    pre_linear: whether to start with a linear layer, which has dropout and no σ.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> model = lab.ClassicGNN(depth=8, conv="sage", norm="layer")
    >>> result = lab.fit(graph, model, settings=lab.TrainSettings(epochs=5))
    """

    sparse_input = True
    reads_neighbours_only = True
    cuda_graph_safe = True

    def __init__(
        self,
        *,
        depth: int,
        hidden: int = 64,
        dropout: float = 0.5,
        conv: str = "gcn",
        norm: str = "batch",
        residual: bool = True,
        pre_linear: bool = False,
    ) -> None:
        super().__init__(depth=depth, hidden=hidden, dropout=dropout)
        self.conv = check_choice("model.conv", conv, ("gcn", "sage", "gat"))
        self.norm = check_choice("model.norm", norm, _NORMS)
        self.residual = check_flag("model.residual", residual)
        self.pre_linear = check_flag("model.pre_linear", pre_linear)
        if conv != "gcn":
            vars(self)["normalization"] = NORMALIZATIONS["aug_rwalk"]

    def build(self, features: int, classes: int) -> None:
        self.input: nn.Module = nn.Identity()
        if self.pre_linear:
            self.input, features = Linear(features, self.hidden, dropout=self.dropout), self.hidden
        self.layers = nn.ModuleList(
            ClassicLayer(width, self.hidden, self.conv, self.norm, self.residual, self.dropout)
            for width in [features, *[self.hidden] * (self.depth - 1)]
        )
        self.output = Linear(self.hidden, classes)

    def forward(self, x: Features, adjacency: Adjacency) -> Tensor:
        h = self.input(x)
        for layer in self.layers:
            h = observed(layer(h, adjacency), layer)
        return observed(self.output(h), self.output)
