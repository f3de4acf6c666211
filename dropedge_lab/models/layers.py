"""The layers that the backbones share. Each accepts sparse features, and takes the fast path."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from dropedge_lab.ops import functional
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.plain import NO_ACTIVATION, Activation, Features


def uniform(bound: float, *shape: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))


class _Activated(nn.Module):
    def __init__(self, relu: bool, dropout: float) -> None:
        super().__init__()
        self.relu, self.dropout = relu, dropout

    @property
    def activation(self) -> Activation:
        return Activation(self.relu, self.dropout if self.training else 0.0)


class Dropout(_Activated):
    """Dropout that leaves sparse features sparse."""

    def __init__(self, rate: float) -> None:
        super().__init__(relu=False, dropout=rate)

    def forward(self, x: Features) -> Features:
        return functional.dropout(x, self.activation.dropout)


class Linear(_Activated):
    """dropout(relu(H·W + b)), drawn from U(±1/√inputs) as in torch.nn.Linear."""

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


class GraphConv(_Activated):
    """dropout(relu(batch_norm(Â·H·W + H·W_self + b))).

    Parameters are drawn from U(±1/√outputs), as in the DropEdge authors' code; deep plain GCNs
    are sensitive to this. A list of inputs is treated as their concatenation.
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
            return functional.convolve(*operands, self.activation)
        h = functional.convolve(*operands, NO_ACTIVATION)
        return functional.batch_norm(h, self.norm, self.activation)
