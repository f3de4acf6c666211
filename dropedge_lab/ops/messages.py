"""Products in which each entry passes on each channel only if its own coin says so.

A coin is a hash of the product's key, the entry's row and column, and the channel. The backward
pass tosses it again, so nothing of size E×d is ever stored. Every path tosses the same coins.
"""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from dropedge_lab.ops import launch
from dropedge_lab.ops.device import gpu_kernels, kernel_threads, uses_kernels
from dropedge_lab.ops.kernels import messages as kernels
from dropedge_lab.ops.kernels.messages import COLUMN_STEP, MIX_1, MIX_2, ROW_STEP
from dropedge_lab.ops.sparse import Csr, SparseMatrix


def dropped_product(matrix: SparseMatrix, h: Tensor) -> Tensor:
    """outᵢc = Σⱼ matrixᵢⱼ·hⱼc·coinᵢⱼc/(1−p), where p is the matrix's `message_dropout`."""
    return _Product.apply(h, matrix, draw_key(h.device))


def dropped_sums(matrix: SparseMatrix, weights: Tensor, z: Tensor) -> Tensor:
    """The same for N×heads×width, with learnt E×heads `weights` in place of the matrix's values."""
    return _WeightedSums.apply(weights, z, matrix, draw_key(z.device))


def draw_key(device: torch.device) -> Tensor:
    """Two 32-bit words. They stay on the device, so each replay of a CUDA graph draws new ones."""
    return torch.randint(2**31 - 1, (2,), dtype=torch.int32, device=device)


def coins(key: Tensor, row: Tensor, column: Tensor, channels: int, rate: float) -> Tensor:
    """Whether each channel of these entries passes, as entries×channels booleans."""

    def folded(bits: Tensor, shift: int) -> Tensor:
        return bits ^ ((bits >> shift) & (2 ** (32 - shift) - 1))

    def times(bits: Tensor, factor: int) -> Tensor:
        return bits.int() * (factor - 2**32)  # The same 32 bits, as a signed number.

    pairs = torch.arange((channels + 1) // 2, dtype=torch.int32, device=key.device)
    bits = times(folded((key[0] + times(row, ROW_STEP))[:, None] + pairs, 16), MIX_1)
    bits = bits ^ (key[1] + times(column, COLUMN_STEP))[:, None]
    bits = folded(times(folded(bits, 13), MIX_2), 16)
    halves = torch.stack([bits, bits >> 16], 2).flatten(1)[:, :channels] & 0xFFFF
    return halves >= _threshold(rate)


def _threshold(rate: float) -> int:
    return int(rate * 2**16)


class _Product(Function):
    @staticmethod
    def forward(ctx: Any, h: Tensor, matrix: SparseMatrix, key: Tensor) -> Tensor:
        ctx.matrix, ctx.key = matrix, key
        return _product(matrix.rows, h, key, matrix.message_dropout, turned=False)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        given = ctx.matrix.columns, gradient, ctx.key, ctx.matrix.message_dropout
        return _product(*given, turned=True), None, None


def _product(csr: Csr, h: Tensor, key: Tensor, rate: float, *, turned: bool) -> Tensor:
    """`turned` says that `csr` is the transpose, whose entries have the coins of the original's."""
    h, rows, odds = h.detach().contiguous(), len(csr.indptr) - 1, (_threshold(rate), 1 / (1 - rate))
    if uses_kernels(h):
        out, tossing = launch.empty(rows, h.shape[1]), _tossing(key, rate)
        kernels.product(kernel_threads(), out, *csr.numpy(), h.numpy(), *tossing, turned)
        return torch.from_numpy(out)
    if gpu_kernels(h):
        return import_module("dropedge_lab.ops.gpu.messages").product(csr, h, key, *odds, turned)
    result = h.new_zeros(rows, h.shape[1])
    for part, row, column in _parts(csr):
        ends = (column, row) if turned else (row, column)
        passed = coins(key, *ends, h.shape[1], rate)
        _add_rows(result, row, csr.values[part, None] * h[column] * passed)
    return result / (1 - rate)


class _WeightedSums(Function):
    @staticmethod
    def forward(ctx: Any, weights: Tensor, z: Tensor, matrix: SparseMatrix, key: Tensor) -> Tensor:
        weights, z, out = weights.contiguous(), z.contiguous(), z.new_zeros(z.shape)
        csr, rate = matrix.rows, matrix.message_dropout
        ctx.csr, ctx.key, ctx.rate = csr, key, rate
        ctx.save_for_backward(weights, z)
        if uses_kernels(z):
            kernels.sums(*_arrays(out, csr.indptr, csr.indices, weights, z), *_tossing(key, rate))
            return out
        for part, row, column in _parts(csr):
            passed = coins(key, row, column, z[0].numel(), rate).unflatten(1, z.shape[1:])
            _add_rows(out, row, weights[part, :, None] * z[column] * passed)
        return out / (1 - rate)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        (weights, z), csr, key, rate = ctx.saved_tensors, ctx.csr, ctx.key, ctx.rate
        d_weights, d_z = torch.empty_like(weights), torch.zeros_like(z)
        if uses_kernels(z):
            given = d_weights, d_z, csr.indptr, csr.indices, weights, z, gradient.contiguous()
            kernels.sums_gradients(*_arrays(*given), *_tossing(key, rate))
            return d_weights, d_z, None, None
        for part, row, column in _parts(csr):
            passed = coins(key, row, column, z[0].numel(), rate).unflatten(1, z.shape[1:])
            arrived = gradient[row] * passed / (1 - rate)
            d_weights[part] = (arrived * z[column]).sum(2)
            _add_rows(d_z, column, weights[part, :, None] * arrived)
        return d_weights, d_z, None, None


def _parts(csr: Csr) -> Iterator[tuple[slice, Tensor, Tensor]]:
    """The entries' places, rows and columns, N at a time, so that their messages are only N×d."""
    row, column, size = csr.entry_rows(), csr.indices.long(), len(csr.indptr) - 1
    for start in range(0, len(row), size):
        part = slice(start, start + size)
        yield part, row[part], column[part]


def _add_rows(total: Tensor, index: Tensor, terms: Tensor) -> None:
    # Each adds in a fixed order on its own device.
    if total.is_cuda:
        total.index_put_((index,), terms, accumulate=True)
    else:
        total.index_add_(0, index, terms)


def _tossing(key: Tensor, rate: float) -> tuple[Any, ...]:
    """The kernels' arguments for the coins: the key's two words, the threshold and the scale."""
    return *map(np.uint64, key.tolist()), np.uint16(_threshold(rate)), np.float32(1 / (1 - rate))


def _arrays(*tensors: Tensor) -> list[np.ndarray]:
    return [tensor.detach().numpy() for tensor in tensors]
