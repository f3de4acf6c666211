"""The sparse product with a coin for each entry and channel; see `ops/messages.py`."""

import triton
import triton.language as tl
from torch import Tensor

from dropedge_lab.ops.gpu.common import block, launch
from dropedge_lab.ops.sparse import Csr


def product(
    matrix: Csr, dense: Tensor, key: Tensor, threshold: int, scale: float, turned: bool
) -> Tensor:
    """scale · matrix · dense, over the channels that pass. `dense` must be contiguous."""
    rows, width = len(matrix.indptr) - 1, dense.shape[1]
    out, columns = dense.new_empty(rows, width), block(width, 64)
    operands = *(part.contiguous() for part in matrix), dense, key, width, threshold, scale
    grid = rows, triton.cdiv(width, columns)
    launch(_product, grid, out, *operands, turned, min(512 // columns, 32), columns, num_warps=1)
    return out


@triton.jit
def _product(
    out: tl.tensor,
    indptr: tl.tensor,
    indices: tl.tensor,
    values: tl.tensor,
    dense: tl.tensor,
    key: tl.tensor,
    width: int,
    threshold: int,
    scale: float,
    TURNED: tl.constexpr,
    ENTRIES: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    row = tl.program_id(0)
    channel = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    low, high = tl.load(key).to(tl.uint32), tl.load(key + 1).to(tl.uint32)
    end = tl.load(indptr + row + 1)
    total = tl.zeros((ENTRIES, COLUMNS), tl.float32)
    for start in range(tl.load(indptr + row), end, ENTRIES):
        entry = start + tl.arange(0, ENTRIES)[:, None]
        value = tl.load(values + entry, entry < end, other=0.0)
        column = tl.load(indices + entry, entry < end, other=0)
        if TURNED:
            passed = _coins(low, high, column, row, channel, threshold)
        else:
            passed = _coins(low, high, row, column, channel, threshold)
        wanted = (value != 0) & (channel < width)
        got = tl.load(dense + column.to(tl.int64) * width + channel, wanted, other=0.0)
        total += tl.where(passed, value * got, 0.0)
    result = scale * tl.sum(total, 0, keep_dims=True)
    tl.store(out + row.to(tl.int64) * width + channel, result, channel < width)


@triton.jit
def _coins(
    low: tl.tensor,
    high: tl.tensor,
    row: tl.tensor,
    column: tl.tensor,
    channel: tl.tensor,
    threshold: int,
) -> tl.tensor:
    bits = low + row.to(tl.uint32) * 0x9E3779B1 + (channel >> 1).to(tl.uint32)
    bits = ((bits ^ (bits >> 16)) * 0x85EBCA6B) ^ (high + column.to(tl.uint32) * 0x85EBCA77)
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35
    bits = bits ^ (bits >> 16)
    return (tl.where((channel & 1) == 1, bits >> 16, bits) & 0xFFFF).to(tl.int32) >= threshold
