"""Attention over a sparse matrix, a row at a time, so that nothing is stored for each entry.

Column c of z belongs to the head in lane c mod 8. A row of `ends` holds two tiles: a node's score
as a receiver, and as a sender. A row of `softmax` holds its highest score, and 1 / its total.
`draw` is (the gate's settings, the places that an entry takes up in it, each lane's head).
"""

from typing import Any

import numpy as np

from dropedge_lab.ops.compiling import compiled
from dropedge_lab.ops.kernels import blocks, heads, simd
from dropedge_lab.ops.kernels.blocks import _by_panels, allocating, inlined, inner, rows_of
from dropedge_lab.ops.kernels.heads import minus, plus, read, times, write
from dropedge_lab.ops.kernels.simd import HALF_TILE, fma, load, store
from dropedge_lab.ops.kernels.threads import done_on_threads, kernel, this_call

LEAK = 0.2
_SECOND = HALF_TILE
# The tiles of an entry's row of scratch space: its share of the softmax after dropout and before,
# and the gradient of the first.
_KEPT, _SHARE, _GRADIENT = 0, HALF_TILE, 2 * HALF_TILE


@inlined
def _all(value: float) -> Any:
    return simd.filled(simd.zeros(HALF_TILE), np.float32(value))


@inlined
def _leaky(score: Any) -> Any:
    return heads.larger(times(_all(LEAK), score), score)


@inner
def _raise_scores(scratch: Any, row: int, csr: Any, ends: Any, highest: Any, draw: Any) -> Any:
    """Note exp(score − highest) for each entry of a row, with and without dropout; sum them."""
    (indptr, indices, values), (gate, stride, lanes) = csr, draw
    receiver, total, first = read(ends, row, 0), _all(0), np.uint32(indptr[row])
    for entry in range(first, np.uint32(indptr[row + 1])):
        raised = _all(0)
        if values[entry]:
            score = _leaky(plus(receiver, read(ends, indices[entry], _SECOND)))
            raised = heads.exp(minus(score, highest))
        total = plus(total, raised)
        write(scratch, entry - first, _SHARE, raised)
        if gate[1]:
            raised = heads.dropped(raised, gate, entry * stride, lanes)
        write(scratch, entry - first, _KEPT, raised)
    return total


@_by_panels(64, HALF_TILE)
def _sum_row(
    zero: Any, column: int, out: Any, row: int, senders: Any, scratch: Any, z: Any, factor: Any
) -> None:
    total = zero
    for place in range(len(senders)):
        weight = heads.repeated(zero, read(scratch, place, _KEPT))
        total = fma(weight, load(zero, z, senders[place], column), total)
    store(out, row, column, times(heads.repeated(zero, factor), total))


@_by_panels(64, HALF_TILE)
def _spread_row(
    zero: Any,
    column: int,
    d_z: Any,
    row: int,
    senders: Any,
    scratch: Any,
    z: Any,
    gradient: Any,
    factor: Any,
) -> None:
    """The gradients of `_sum_row`, added to d_z and to the scratch space."""
    arrived = times(heads.repeated(zero, factor), load(zero, gradient, row, column))
    for place in range(len(senders)):
        sender = senders[place]
        product = heads.folded(times(arrived, load(zero, z, sender, column)))
        if column:
            product = plus(product, read(scratch, place, _GRADIENT))
        write(scratch, place, _GRADIENT, product)
        weight = heads.repeated(zero, read(scratch, place, _KEPT))
        store(d_z, sender, column, fma(weight, arrived, load(zero, d_z, sender, column)))


@inner
def _attend_rows(
    out: Any, softmax: Any, rows: Any, scratch: Any, csr: Any, z: Any, ends: Any, draw: Any
) -> None:
    indptr, indices, values = csr
    for row in rows:
        loudest = _all(-np.inf)
        for entry in range(np.uint32(indptr[row]), np.uint32(indptr[row + 1])):
            if values[entry]:
                loudest = heads.larger(read(ends, indices[entry], _SECOND), loudest)
        highest = _leaky(plus(read(ends, row, 0), loudest))
        total = _raise_scores(scratch, row, csr, ends, highest, draw)
        # Only an empty row's total is below 1.
        inverse = heads.over(_all(1), heads.larger(_all(1), total))
        write(softmax, row, 0, highest)
        write(softmax, row, _SECOND, inverse)
        senders = indices[indptr[row] : indptr[row + 1]]
        _sum_row(out, row, senders, scratch, z, times(_all(draw[0][2]), inverse))


@inlined
def _is_zero(matrix: Any, row: int) -> bool:
    column = 0
    while column < matrix.shape[1] and not simd.nonzero_lanes(read(matrix, row, column)):
        column += HALF_TILE
    return bool(column >= matrix.shape[1])


@inner
def _add_gradients(
    d_z: Any, d_ends: Any, rows: Any, scratch: Any, csr: Any, saved: Any, gradient: Any, draw: Any
) -> None:
    (indptr, indices, _), (z, ends, softmax) = csr, saved
    for row in rows:
        if _is_zero(gradient, row):  # As in a last layer, for a node that does not train.
            continue
        senders, inverse = indices[indptr[row] : indptr[row + 1]], read(softmax, row, _SECOND)
        _raise_scores(scratch, row, csr, ends, read(softmax, row, 0), draw)
        _spread_row(d_z, row, senders, scratch, z, gradient, times(_all(draw[0][2]), inverse))
        mean = d_receiver = _all(0)
        for place in range(len(senders)):
            mean = fma(read(scratch, place, _KEPT), read(scratch, place, _GRADIENT), mean)
        mean, receiver = times(mean, inverse), read(ends, row, 0)
        for place in range(len(senders)):
            sender = senders[place]
            own = times(read(scratch, place, _KEPT), read(scratch, place, _GRADIENT))
            d_score = minus(own, times(read(scratch, place, _SHARE), mean))
            score = plus(receiver, read(ends, sender, _SECOND))
            d_score = heads.where_positive(score, d_score, times(_all(LEAK), d_score))
            d_receiver = plus(d_receiver, d_score)
            write(d_ends, sender, _SECOND, plus(read(d_ends, sender, _SECOND), d_score))
        write(d_ends, row, 0, d_receiver)


@allocating
def _new_scratch(indptr: Any) -> np.ndarray:
    longest = 0
    for row in range(len(indptr) - 1):
        longest = max(longest, indptr[row + 1] - indptr[row])
    return blocks.new_matrix(longest, 3 * HALF_TILE)


@kernel
def attend(
    part: int,
    parts: int,
    out: Any,
    softmax: Any,
    indptr: Any,
    indices: Any,
    values: Any,
    z: Any,
    ends: Any,
    gate: Any,
    stride: int,
    lanes: Any,
) -> None:
    if done_on_threads(part, parts, this_call()):
        return
    rows, csr = rows_of(part, parts, len(out)), (indptr, indices, values)
    _attend_rows(out, softmax, rows, _new_scratch(indptr), csr, z, ends, (gate, stride, lanes))


@kernel
def attend_gradients(
    part: int,
    parts: int,
    d_z: Any,
    d_ends: Any,
    indptr: Any,
    indices: Any,
    values: Any,
    z: Any,
    ends: Any,
    softmax: Any,
    gradient: Any,
    gate: Any,
    stride: int,
    lanes: Any,
) -> None:
    """Σ d_z and Σ d_ends, which have a slice for each thread, are the gradients of `attend`."""
    if done_on_threads(part, parts, this_call()):
        return
    rows, csr = rows_of(part, parts, len(gradient)), (indptr, indices, values)
    scratch, saved, draw = _new_scratch(indptr), (z, ends, softmax), (gate, stride, lanes)
    _add_gradients(d_z[part], d_ends[part], rows, scratch, csr, saved, gradient, draw)


@inner
def _elu_rows(out: Any, rows: Any, source: Any) -> None:
    for row in rows:
        for column in range(0, out.shape[1], HALF_TILE):
            tile = load(_all(0), source, row, column)
            # Where the tile is positive, `exp` gives nonsense that is not used.
            below = minus(heads.exp(tile), _all(1))
            store(out, row, column, heads.where_positive(tile, tile, below))


@kernel
def elu(part: int, parts: int, out: Any, source: Any) -> None:
    """The activation between layers of attention."""
    if done_on_threads(part, parts, this_call()):
        return
    _elu_rows(out, rows_of(part, parts, len(out)), source)


@compiled
def take_columns(out: Any, source: Any, columns: Any) -> None:
    """out = source[:, columns], with zeros for the column −1."""
    for row in range(len(out)):
        for place in range(len(columns)):
            column = columns[place]
            out[row, place] = source[row, np.uint32(column)] if column >= 0 else np.float32(0)
