"""Attention on the kernels, which take up to eight heads at a time, interleaved."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from dropedge_lab.ops import fused, launch
from dropedge_lab.ops.device import kernel_threads
from dropedge_lab.ops.kernels import attention as kernels
from dropedge_lab.ops.kernels.simd import HALF_TILE, LANES
from dropedge_lab.ops.launch import Array, Gate
from dropedge_lab.ops.plain import NO_ACTIVATION, Activation
from dropedge_lab.ops.sparse import SparseMatrix

# In the backward pass, each thread has its own copy of z's gradient.
_MOST_COPIES = 4


class _Layout(NamedTuple):
    """Where the kernels keep the heads. Fewer than eight are repeated across the lanes.

    lanes:   each lane's head, as one row.
    inward:  for each of the kernels' columns, the column of z, or −1 for padding.
    outward: the reverse.
    in_lane: heads×1×1×8, whether a lane is that head's.
    """

    lanes: Array
    inward: Array
    outward: Array
    in_lane: Tensor


@cache
def _layout(heads: int, width: int) -> _Layout:
    period = 1 << (heads - 1).bit_length()
    lanes = np.arange(HALF_TILE, dtype=np.int32)[None] % period
    outward = (np.arange(heads)[:, None] + period * np.arange(width)).ravel()
    inward = np.full(-(-period * width // HALF_TILE) * HALF_TILE, -1)
    inward[outward] = np.arange(heads * width)
    in_lane = torch.from_numpy((lanes == np.arange(heads)[:, None, None, None]).astype(np.float32))
    return _Layout(lanes, inward, outward, in_lane)


def _take(source: Array, columns: Array) -> Array:
    out = launch.empty(len(source), len(columns))
    kernels.take_columns(out, np.ascontiguousarray(source), columns)
    return out


class _Attend(Function):
    @staticmethod
    def forward(
        ctx: Any, z: Tensor, ends: Tensor, matrix: SparseMatrix, layout: _Layout, draw: Any
    ) -> Tensor:
        ctx.matrix, ctx.layout, ctx.draw = matrix, layout, draw
        saved = _take(z.numpy(), layout.inward), ends.numpy()
        out, softmax = (launch.empty(*array.shape) for array in saved)
        kernels.attend(kernel_threads(), out, softmax, *matrix.row_arrays, *saved, *draw)
        ctx.save_for_backward(*map(torch.from_numpy, (*saved, softmax)))
        return torch.from_numpy(_take(out, layout.outward))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        saved, layout = [tensor.numpy() for tensor in ctx.saved_tensors], ctx.layout
        d_z, d_ends = (launch.partial_sums(len(a), a.shape[1], _MOST_COPIES) for a in saved[:2])
        given = *ctx.matrix.row_arrays, *saved, _take(gradient.numpy(), layout.inward)
        kernels.attend_gradients(len(d_z), d_z, d_ends, *given, *ctx.draw)
        gradients = _take(launch.total(d_z), layout.outward), launch.total(d_ends)
        return *map(torch.from_numpy, gradients), None, None, None


def attend(
    matrix: SparseMatrix, z: Tensor, receiver: Tensor, sender: Tensor, dropout: float
) -> Tensor:
    heads, width = sender.shape
    # The draw that `activate` would make on an entries×heads matrix.
    gate = Gate.draw(Activation(dropout=dropout), 0, heads, remember=False)
    stride, vectors, outputs = -(-heads // LANES) * LANES, torch.stack([receiver, sender], 2), []
    for first in range(0, heads, HALF_TILE):
        group = slice(first, first + HALF_TILE)
        layout = _layout(min(HALF_TILE, heads - first), width)
        part = (z if heads <= HALF_TILE else z[:, group]).flatten(1)
        weight = (vectors[group, :, :, None] * layout.in_lane).view(-1, 2 * HALF_TILE)
        ends = fused.linear(part, weight, None, NO_ACTIVATION)
        draw = gate.settings, stride, layout.lanes + first
        outputs.append(_Attend.apply(part, ends, matrix, layout, draw))
    return (outputs[0] if len(outputs) == 1 else torch.cat(outputs, 1)).view(z.shape)
