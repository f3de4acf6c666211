"""Graph attention (Veličković et al. 2018)."""

from torch import Tensor, nn

from dropedge_lab.errors import InputError, check_count
from dropedge_lab.models.backbone import Backbone, TrainingDefaults
from dropedge_lab.models.hooks import between_layers, observed
from dropedge_lab.models.layers import Dropout, uniform
from dropedge_lab.ops import functional
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.attention import attend
from dropedge_lab.ops.normalization import NORMALIZATIONS
from dropedge_lab.ops.plain import Features


class GraphAttention(nn.Module):
    """One layer of multi-head graph attention, with the heads concatenated.

    Each head gives node i Σⱼ softmaxⱼ(leaky_relu(a·zᵢ + a′·zⱼ))·zⱼ + b, where Z = dropout(H)·W,
    and j runs over i and its neighbours.
    """

    def __init__(self, inputs: int, heads: int, width: int, dropout: float) -> None:
        super().__init__()
        self.drop = Dropout(dropout)
        # Glorot initialisation, with the fan-in and fan-out of a single head.
        self.weight = uniform((6 / (inputs + width)) ** 0.5, inputs, heads * width)
        self.receiver = uniform((6 / (1 + width)) ** 0.5, heads, width)
        self.sender = uniform((6 / (1 + width)) ** 0.5, heads, width)
        self.bias = uniform(0, heads * width)

    def forward(self, x: Features, adjacency: Adjacency) -> Tensor:
        z = functional.linear(self.drop(x), self.weight).unflatten(1, self.sender.shape)
        rate = self.drop.activation.dropout
        return attend(adjacency.draw(), z, self.receiver, self.sender, rate).flatten(1) + self.bias


class GAT(Backbone):
    """A graph attention network, with ELU between its layers.

    Attention replaces the edges' weights and their normalisation.

    depth:   the number of attention layers.
    hidden:  the width of all heads together: a multiple of `heads`.
    dropout: the dropout rate of each layer's input and of its attention coefficients.
    heads:   the number of heads in each layer but the last, which has one.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> model = lab.GAT(depth=2, hidden=32, heads=4)
    >>> result = lab.fit(graph, model, settings=lab.TrainSettings(epochs=5))
    """

    training_defaults = TrainingDefaults(lr=0.005)
    sparse_input = True
    # Attention uses only where A + I is non-zero, so any normalisation with self-loops would do.
    normalization = NORMALIZATIONS["aug_rwalk"]
    reads_neighbours_only = True
    cuda_graph_safe = True

    def __init__(self, *, depth: int, hidden: int = 64, dropout: float = 0.6, heads: int = 8):
        super().__init__(depth=depth, hidden=hidden, dropout=dropout)
        self.heads = check_count("model.heads", heads)
        if hidden % heads:
            raise InputError(f"model.hidden must be a multiple of the {heads} heads; got {hidden}.")

    def build(self, features: int, classes: int) -> None:
        *widths, last = [features, *[self.hidden] * (self.depth - 1)]
        self.layers = nn.ModuleList(
            GraphAttention(width, self.heads, self.hidden // self.heads, self.dropout)
            for width in widths
        )
        self.output = GraphAttention(last, 1, classes, self.dropout)

    def forward(self, x: Features, adjacency: Adjacency) -> Tensor:
        for layer in self.layers:
            x = observed(functional.elu(between_layers(layer(x, adjacency), x)), layer)
        return observed(self.output(x, adjacency), self.output)
