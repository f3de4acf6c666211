"""Attention over the non-zero entries of a sparse matrix."""

import torch
from torch import Tensor

from dropedge_lab.ops import functional, fused_attention
from dropedge_lab.ops.device import uses_kernels
from dropedge_lab.ops.kernels.attention import LEAK
from dropedge_lab.ops.messages import dropped_sums
from dropedge_lab.ops.plain import Activation
from dropedge_lab.ops.sparse import SparseMatrix


def attend(
    matrix: SparseMatrix, z: Tensor, receiver: Tensor, sender: Tensor, dropout: float
) -> Tensor:
    """outᵢ = Σⱼ dropout(softmaxⱼ(leaky_relu(receiver·zᵢ + sender·zⱼ)))·zⱼ, where matrix[i, j] ≠ 0.

    z and the result are N×heads×width; receiver and sender are heads×width. An empty row gives 0.
    """
    if matrix.shape != (len(z), len(z)):
        raise ValueError(f"Expected {matrix.shape[1]} rows; got shape {tuple(z.shape)}.")
    if uses_kernels(z) and not matrix.message_dropout:
        return fused_attention.attend(matrix, z, receiver, sender, dropout)
    csr, receiver, sender = matrix.rows, (z * receiver).sum(2), (z * sender).sum(2)
    row, column = csr.entry_rows(), csr.indices.long()
    scores = _rows(receiver, row) + _rows(sender, column)
    scores = torch.nn.functional.leaky_relu(scores, LEAK)
    scores = scores.masked_fill(csr.values[:, None] == 0, -torch.inf)
    highest = torch.segment_reduce(scores.detach(), "max", offsets=csr.indptr, unsafe=True)
    raised = (scores - highest.index_select(0, row)).exp()
    totals = _sums(receiver, row, raised)
    weights = functional.activate(raised, Activation(dropout=dropout))
    if matrix.message_dropout:
        sums = dropped_sums(matrix, weights, z)
    else:
        sums = _sums(z, row, weights[..., None] * _rows(z, column))
    return sums / totals.where(totals > 0, 1)[..., None]


# Indexing adds in a fixed order on a GPU, and `index_select` and `index_add` do on a CPU.
def _rows(x: Tensor, index: Tensor) -> Tensor:
    return x[index] if x.is_cuda else x.index_select(0, index)


def _sums(like: Tensor, index: Tensor, terms: Tensor) -> Tensor:
    zeros = torch.zeros_like(like)
    if like.is_cuda:
        return zeros.index_put((index,), terms, accumulate=True)
    return zeros.index_add(0, index, terms)
