"""Attention over the non-zero entries of a sparse matrix."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from dropedge_lab.ops import functional
from dropedge_lab.ops.device import uses_kernels
from dropedge_lab.ops.kernels import attention as kernels
from dropedge_lab.ops.messages import dropped_sums
from dropedge_lab.ops.plain import Activation
from dropedge_lab.ops.sparse import Csr, SparseMatrix

_LEAK = 0.2


def attend(
    matrix: SparseMatrix, z: Tensor, receiver: Tensor, sender: Tensor, dropout: float
) -> Tensor:
    """outᵢ = Σⱼ dropout(softmaxⱼ(leaky_relu(receiverᵢ + senderⱼ)))·zⱼ, where matrix[i, j] ≠ 0.

    z and the result are N×heads×width; receiver and sender are N×heads. No row may be empty.
    """
    csr = matrix.rows
    row, column = csr.entry_rows(), csr.indices.long()
    scores = _rows(receiver, row) + _rows(sender, column)
    scores = torch.nn.functional.leaky_relu(scores, _LEAK)
    scores = scores.masked_fill(csr.values[:, None] == 0, -torch.inf)
    highest = torch.segment_reduce(scores.detach(), "max", offsets=csr.indptr, unsafe=True)
    raised = (scores - highest.index_select(0, row)).exp()
    totals = _sums(receiver, row, raised)
    weights = functional.activate(raised, Activation(dropout=dropout))
    if matrix.message_dropout:
        sums = dropped_sums(matrix, weights, z)
    elif uses_kernels(z):
        sums = _WeightedSum.apply(weights, z, csr)
    else:
        sums = _sums(z, row, weights[..., None] * _rows(z, column))
    return sums / totals[..., None]


# Indexing adds in a fixed order on a GPU, and `index_select` and `index_add` do on a CPU.
def _rows(x: Tensor, index: Tensor) -> Tensor:
    return x[index] if x.is_cuda else x.index_select(0, index)


def _sums(like: Tensor, index: Tensor, terms: Tensor) -> Tensor:
    zeros = torch.zeros_like(like)
    if like.is_cuda:
        return zeros.index_put((index,), terms, accumulate=True)
    return zeros.index_add(0, index, terms)


class _WeightedSum(torch.autograd.Function):
    """Σⱼ weightᵢⱼ·zⱼ for each head, without a copy of z for every edge."""

    @staticmethod
    def forward(ctx: Any, weights: Tensor, z: Tensor, csr: Csr) -> Tensor:
        weights, z, out = weights.contiguous(), z.contiguous(), torch.zeros(z.shape)
        ctx.csr = csr
        ctx.save_for_backward(weights, z)
        kernels.weighted_sum(*_arrays(out, csr.indptr, csr.indices, weights, z))
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        weights, z = ctx.saved_tensors
        d_weights, d_z = torch.empty_like(weights), torch.zeros_like(z)
        given = ctx.csr.indptr, ctx.csr.indices, weights, z, gradient.contiguous()
        kernels.weighted_sum_gradients(*_arrays(d_weights, d_z, *given))
        return d_weights, d_z, None


def _arrays(*tensors: Tensor) -> list[Any]:
    return [tensor.detach().numpy() for tensor in tensors]
