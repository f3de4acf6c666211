"""The layer operations in portable PyTorch, for any device and any float type."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from dropedge_lab.ops.sparse import SparseMatrix

Features = Tensor | SparseMatrix


class Activation(NamedTuple):
    """ReLU if `relu`, then dropout at this rate."""

    relu: bool = False
    dropout: float = 0.0


NO_ACTIVATION = Activation()


class _SparseProduct(torch.autograd.Function):
    """PyTorch's own backward pass would transpose the matrix again for every layer."""

    @staticmethod
    def forward(ctx: Any, matrix: SparseMatrix, dense: Tensor) -> Tensor:
        ctx.matrix = matrix
        return matrix.rows.times(dense)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, ctx.matrix.columns.times(gradient.contiguous())


class _ReluDropout(torch.autograd.Function):
    """Saves only its output, which the next layer saves anyway: one activation a layer."""

    @staticmethod
    def forward(ctx: Any, h: Tensor, rate: float) -> Tensor:
        out = torch.nn.functional.dropout(h, rate).relu_()
        ctx.scale = 1 / (1 - rate)
        ctx.save_for_backward(out)
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        passed = torch.ops.aten.threshold_backward(gradient, ctx.saved_tensors[0], 0)
        return passed * ctx.scale, None


def activate(h: Tensor, activation: Activation) -> Tensor:
    if activation.relu and activation.dropout:
        return _ReluDropout.apply(h, activation.dropout)
    return h.relu() if activation.relu else torch.nn.functional.dropout(h, activation.dropout)


def elu(h: Tensor) -> Tensor:
    return torch.nn.functional.elu(h)


def propagate(
    matrix: SparseMatrix,
    h: Tensor,
    scale: float,
    plus: Tensor | None,
    bias: Tensor | None,
    activation: Activation,
) -> Tensor:
    return activate(affine(_SparseProduct.apply(matrix, h), scale, plus, bias), activation)


def affine(out: Tensor, scale: float, plus: Tensor | None, bias: Tensor | None) -> Tensor:
    """scale · out + plus + bias."""
    if plus is not None:
        out = plus.add(out, alpha=scale)
    elif scale != 1:
        out = scale * out
    return out if bias is None else out + bias


def linear(x: Tensor, weight: Tensor, bias: Tensor | None, activation: Activation) -> Tensor:
    return activate(x @ weight if bias is None else torch.addmm(bias, x, weight), activation)


def batch_norm(h: Tensor, norm: torch.nn.BatchNorm1d, activation: Activation) -> Tensor:
    return activate(norm(h), activation)
