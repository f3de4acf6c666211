"""The layers that the models share. Each accepts sparse features, and uses the fast kernels."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn

from dropedge_lab.models.hooks import activated
from dropedge_lab.ops import functional
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.plain import Activation, Features


def uniform(bound: float, *shape: int) -> nn.Parameter:
    """A parameter of this shape, drawn from U(−bound, bound)."""
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))


class _ReluDropoutLayer(nn.Module):
    def __init__(self, relu: bool, dropout: float) -> None:
        super().__init__()
        self.relu, self.dropout = relu, dropout

    @property
    def activation(self) -> Activation:
        return Activation(self.relu, self.dropout if self.training else 0.0)


class Dropout(_ReluDropoutLayer):
    """Dropout that also accepts sparse features, and leaves them sparse.

    rate: the probability of zeroing a value in training.

    >>> import torch
    >>> import dropedge_lab as lab
    >>> lab.Dropout(0.5)(torch.ones(100, 16)).unique()
    tensor([0., 2.])
    """

    def __init__(self, rate: float) -> None:
        super().__init__(relu=False, dropout=rate)

    def forward(self, x: Features) -> Features:
        return functional.dropout(x, self.activation.dropout)


class Linear(_ReluDropoutLayer):
    """A linear layer with optional ReLU and dropout: dropout(relu(H·W + b)).

    Parameters are drawn from U(±1/√inputs), as in torch.nn.Linear.

    inputs:  the width of H, which is N×inputs and may be the sparse features.
    outputs: the width of the result, which is N×outputs.
    bias:    whether to add b.
    relu:    whether to apply ReLU.
    dropout: the dropout rate of the result.

    >>> import torch
    >>> import dropedge_lab as lab
    >>> lab.Linear(16, 4, relu=True)(torch.ones(100, 16)).shape
    torch.Size([100, 4])
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        *,
        bias: bool = True,
        relu: bool = False,
        dropout: float = 0.0,
    ) -> None:
        super().__init__(relu, dropout)
        self.weight = uniform(inputs**-0.5, inputs, outputs)
        self.bias = uniform(inputs**-0.5, outputs) if bias else None

    def forward(self, x: Features) -> Tensor:
        return functional.linear(x, self.weight, self.bias, self.activation)


class GraphConv(_ReluDropoutLayer):
    """A graph convolution: dropout(relu(batch_norm(Â·H·W + H·W_self + b))).

    Call it with H and an `Adjacency`. A list of inputs is treated as their concatenation.
    Parameters are drawn from U(±1/√outputs), as in the DropEdge authors' code; deep plain GCNs are
    sensitive to this. A run's methods, such as PairNorm, act just before the ReLU.

    inputs, outputs, bias, relu, dropout: see `Linear`.
    self_weight: whether to add H·W_self.
    batch_norm:  whether to apply batch normalisation.

    >>> import torch
    >>> import dropedge_lab as lab
    >>> adjacency = lab.Adjacency.of(lab.make_sbm(nodes=200, edges=500))
    >>> lab.GraphConv(16, 4, relu=True)(torch.ones(200, 16), adjacency).shape
    torch.Size([200, 4])
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        *,
        bias: bool = True,
        self_weight: bool = False,
        batch_norm: bool = False,
        relu: bool = False,
        dropout: float = 0.0,
    ) -> None:
        super().__init__(relu, dropout)
        bound = outputs**-0.5
        self.weight = uniform(bound, inputs, outputs)
        self.self_weight = uniform(bound, inputs, outputs) if self_weight else None
        self.bias = uniform(bound, outputs) if bias else None
        self.norm = nn.BatchNorm1d(outputs) if batch_norm else None

    def forward(self, x: Features | Sequence[Tensor], adjacency: Adjacency) -> Tensor:
        operands = adjacency.draw(), x, self.weight, self.self_weight, self.bias
        if self.norm is None:
            return activated(partial(functional.convolve, *operands), self.activation, x)
        layer = partial(functional.convolve_normalized, *operands, self.norm)
        return activated(layer, self.activation, x)
