"""The sparse product, in one launch where cuSPARSE makes several."""

import torch
import triton
import triton.language as tl
from torch import Tensor

# Values that a program holds at once: so many entries of a row, by so many columns.
_TILE = 1024
_LONG_ROW = 64


def product(indptr: Tensor, indices: Tensor, values: Tensor, dense: Tensor) -> Tensor:
    """A matrix in compressed rows times `dense`, in float32."""
    rows, width = len(indptr) - 1, dense.shape[1]
    out = dense.new_empty(rows, width)
    # A long row is a long wait, so it is read in few steps and shared out by columns.
    long = len(indices) > _LONG_ROW * rows
    columns = min(triton.next_power_of_2(width), 32 if long else 64)
    entries = min((4 if long else 1) * _TILE // columns, 256 if long else 32)
    with torch.cuda.device_of(dense):
        _rows[rows, triton.cdiv(width, columns)](
            *(tensor.contiguous() for tensor in (indptr, indices, values, dense)),
            out,
            width,
            entries,
            columns,
            num_warps=4 if long else 1,
        )
    return out


@triton.jit
def _rows(  # type: ignore[no-untyped-def]
    indptr, indices, values, dense, out, width, ENTRIES: tl.constexpr, COLUMNS: tl.constexpr
):
    row = tl.program_id(0).to(tl.int64)
    column = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    inside = column < width
    start, end = tl.load(indptr + row), tl.load(indptr + row + 1)
    total = tl.zeros((ENTRIES, COLUMNS), tl.float32)
    while start < end:
        entry = start + tl.arange(0, ENTRIES)
        value = tl.load(values + entry, entry < end, other=0.0)
        source = tl.load(indices + entry, entry < end, other=0).to(tl.int64)
        # Dropped edges are stored as zeros, and their rows need not be read.
        wanted = (value != 0)[:, None] & inside[None, :]
        place = source[:, None] * width + column[None, :]
        total += value[:, None] * tl.load(dense + place, wanted, other=0.0)
        start += ENTRIES
    tl.store(out + row * width + column, tl.sum(total, 0), inside)
