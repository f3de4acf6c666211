"""Sparse products with a coin for each entry and channel. `ops/messages.py` defines the coins.

`low` and `high` are the key's two words, and a coin passes if its 16 bits reach `threshold`.
"""

from typing import Any

import numpy as np

from dropedge_lab.ops.compiling import compiled
from dropedge_lab.ops.kernels import simd
from dropedge_lab.ops.kernels.blocks import BLOCK, _by_panels, inner, share
from dropedge_lab.ops.kernels.simd import fma, load, store
from dropedge_lab.ops.kernels.threads import done_on_threads, kernel, this_call

ROW_STEP, COLUMN_STEP = 0x9E3779B1, 0x85EBCA77
# MurmurHash3's, as in `simd.gate`.
MIX_1, MIX_2 = 0x85EBCA6B, 0xC2B2AE35


@inner
def _words(low: Any, high: Any, row: Any, column: Any) -> tuple[Any, Any]:
    """The key's two words for one entry."""
    return (
        np.uint32(low + np.uint64(row) * np.uint64(ROW_STEP)),
        np.uint32(high + np.uint64(column) * np.uint64(COLUMN_STEP)),
    )


@_by_panels(64)
def _gather(
    zero: Any, channel: int, out: Any, first: int, csr: Any, dense: Any, tossing: Any, no_mask: Any
) -> None:
    indptr, indices, values = csr
    low, high, threshold, scale, turned = tossing
    for row in range(first, first + len(out)):
        total = zero
        for entry in range(np.uint32(indptr[row]), np.uint32(indptr[row + 1])):
            column = np.int64(indices[entry])
            one, two = _words(low, high, column, row) if turned else _words(low, high, row, column)
            gate = False, threshold, scale, np.uint64(two) << np.uint64(32) | np.uint64(one)
            tile = simd.gate(load(zero, dense, column, channel), gate, no_mask, 0, channel)
            total = fma(values[entry], tile, total)
        store(out, row - first, channel, fma(scale, total, zero))


@kernel
def product(
    part: int,
    parts: int,
    out: Any,
    indptr: Any,
    indices: Any,
    values: Any,
    dense: Any,
    low: Any,
    high: Any,
    threshold: Any,
    scale: Any,
    turned: bool,
) -> None:
    """out = scale · sparse · dense, over the channels that pass."""
    if done_on_threads(part, parts, this_call()):
        return
    no_mask, tossing = np.empty((0, 0), np.uint16), (low, high, threshold, scale, turned)
    for first in share(part, parts, len(out)):
        block = out[first : first + BLOCK]
        _gather(block, first, (indptr, indices, values), dense, tossing, no_mask)


@inner
def _toss(factors: Any, words: Any, threshold: Any, scale: Any) -> None:
    """Set each channel's factor to `scale` or to 0. There is an even number of them."""
    for pair in range(len(factors) // 2):
        bits = np.uint32(words[0] + np.uint32(pair))
        bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(16))) * np.uint32(MIX_1))
        bits = np.uint32(bits ^ words[1])
        bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(13))) * np.uint32(MIX_2))
        bits = np.uint32(bits ^ (bits >> np.uint32(16)))
        factors[2 * pair] = scale * np.float32(np.uint16(bits) >= threshold)
        factors[2 * pair + 1] = scale * np.float32(np.uint16(bits >> np.uint32(16)) >= threshold)


@compiled
def sums(
    out: Any,
    indptr: Any,
    indices: Any,
    weights: Any,
    z: Any,
    low: Any,
    high: Any,
    threshold: Any,
    scale: Any,
) -> None:
    """out[i, head] += Σⱼ weights[entry, head] · z[j, head], over the channels that pass."""
    _, heads, width = z.shape
    factors = np.empty((heads * width + 1) // 2 * 2, np.float32)
    for row in range(len(out)):
        for entry in range(indptr[row], indptr[row + 1]):
            column = indices[entry]
            _toss(factors, _words(low, high, row, column), threshold, scale)
            for head in range(heads):
                for channel in range(width):
                    message = factors[head * width + channel] * z[column, head, channel]
                    out[row, head, channel] += weights[entry, head] * message


@compiled
def sums_gradients(
    d_weights: Any,
    d_z: Any,
    indptr: Any,
    indices: Any,
    weights: Any,
    z: Any,
    gradient: Any,
    low: Any,
    high: Any,
    threshold: Any,
    scale: Any,
) -> None:
    """The gradients of `sums`. d_z must start as zeros."""
    _, heads, width = z.shape
    factors = np.empty((heads * width + 1) // 2 * 2, np.float32)
    for row in range(len(gradient)):
        for entry in range(indptr[row], indptr[row + 1]):
            column = indices[entry]
            _toss(factors, _words(low, high, row, column), threshold, scale)
            for head in range(heads):
                total = np.float32(0)
                for channel in range(width):
                    arrived = factors[head * width + channel] * gradient[row, head, channel]
                    total += arrived * z[column, head, channel]
                    d_z[column, head, channel] += weights[entry, head] * arrived
                d_weights[entry, head] = total
