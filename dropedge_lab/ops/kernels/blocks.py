"""Products and activations on one block of rows, small enough to stay in cache between steps."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from dropedge_lab.ops.kernels import simd
from dropedge_lab.ops.kernels.simd import HALF_TILE, LANES, fma, load, store

# A block's non-zeros in one column fit in one 64-bit word.
BLOCK = 64
# Eight registers of sums hide the latency of a multiply-add.
_WIDE = 128 if simd.HAS_AVX512 else 64
_NARROW = LANES if simd.HAS_AVX512 else HALF_TILE
# Steps on single values hold their constants in registers too.
_MEDIUM = _WIDE // 2
# A sparse product asks for the row that it will need this many entries later.
_AHEAD = 12
# Numba would compile a function for each of the literals True and False.
ADD, REPLACE = np.True_, np.False_

# Only kernels call these, so they need no entry points from Python.
_INNER = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
allocating = njit(**_INNER)
# Callers hold the arrays, so these need no reference counts either.
inner = njit(_nrt=False, **_INNER)
inlined = njit(_nrt=False, forceinline=True, **_INNER)
# A function that only chooses among large ones would compile them all again.
_pasted = njit(inline="always")


def _by_panels(widest: int, narrowest: int = LANES) -> Callable[[Any], Any]:
    """Turn `panel(zero_tile, column, out, …)` into `f(out, …)`, which covers every column."""
    half = max(widest // 2, narrowest)

    def decorate(function: Any) -> Any:
        panel = inlined(function)

        def cover(out: Any, *arguments: Any) -> None:
            # Numba would compile each panel again for a literal 0.
            column, width = np.int64(0), out.shape[1]
            while width - column >= widest:
                panel(simd.zeros(widest), column, out, *arguments)
                column += widest
            if half > narrowest and width - column >= half:
                panel(simd.zeros(half), column, out, *arguments)
                column += half
            while column < width:
                panel(simd.zeros(narrowest), column, out, *arguments)
                column += narrowest

        # Compiled code is linked by name.
        cover.__qualname__ = f"{function.__name__}_by_panels"
        return inner(cover)

    return decorate


@_by_panels(_WIDE, _NARROW)
def gather(
    zero: Any, column: int, out: Any, first: int, csr: Any, dense: Any, scale: Any, addend: Any
) -> None:
    """out = scale · csr[first:] · dense + addend[first:]; an empty addend is zero."""
    indptr, indices, values = csr
    for row in range(len(out)):
        total, ahead = zero, _ahead(indices, indptr[first + row + 1])
        for entry in range(np.uint32(indptr[first + row]), np.uint32(indptr[first + row + 1])):
            simd.prefetch(zero, dense, indices[entry + ahead], column)
            total = fma(values[entry], load(zero, dense, indices[entry], column), total)
        start = load(zero, addend, first + row, column) if len(addend) else zero
        store(out, row, column, fma(scale, total, start))


@_by_panels(_WIDE)
def gather_masked(
    zero: Any, column: int, out: Any, first: int, csr: Any, dense: Any, mask: Any, scale: Any
) -> None:
    """out = scale · csr[first:] · (dense where the mask is set)."""
    indptr, indices, values = csr
    for row in range(len(out)):
        total, ahead = zero, _ahead(indices, indptr[first + row + 1])
        for entry in range(np.uint32(indptr[first + row]), np.uint32(indptr[first + row + 1])):
            simd.prefetch(zero, dense, indices[entry + ahead], column)
            tile = simd.masked(
                load(zero, dense, indices[entry], column), mask, indices[entry], column
            )
            total = fma(scale * values[entry], tile, total)
        store(out, row, column, total)


@_by_panels(_WIDE)
def scatter(zero: Any, column: int, out: Any, first: int, csr: Any, block: Any) -> None:
    """out += csr[first:]ᵀ · block."""
    indptr, indices, values = csr
    for row in range(len(block)):
        tile = load(zero, block, row, column)
        for entry in range(np.uint32(indptr[first + row]), np.uint32(indptr[first + row + 1])):
            total = load(zero, out, indices[entry], column)
            store(out, indices[entry], column, fma(values[entry], tile, total))


@inlined
def _ahead(indices: Any, end: Any) -> Any:
    """How far a row that ends here may look ahead without leaving `indices`."""
    return np.uint32(_AHEAD if end + _AHEAD <= len(indices) else 0)


@_by_panels(_WIDE)
def _multiply_marked(
    zero: Any, column: int, out: Any, left: Any, right: Any, marks: Any, add: bool
) -> None:
    """out (+)= left · right, over the entries of `left` whose bit is set in `marks`."""
    # 64 rows of `right` at a time, which stay in the first-level cache.
    for word in range((len(right) + 63) // 64):
        for row in range(len(out)):
            total = load(zero, out, row, column) if add or word else zero
            if not column:
                simd.prefetch(simd.zeros(64), left, row + BLOCK, 64 * word)
            bits = marks[word, row]
            while bits:
                term = np.uint64(64 * word + simd.lowest_bit(bits))
                total = fma(left[row, term], load(zero, right, term, column), total)
                bits &= bits - 1
            store(out, row, column, total)


@_by_panels(64 if simd.HAS_AVX512 else 16, _NARROW)
def _multiply_all(zero: Any, column: int, out: Any, left: Any, right: Any, add: bool) -> None:
    """out (+)= left · right, six rows at a time, so that each load of `right` is used six times."""
    last = len(out) - 1
    for a in range(0, len(out), 6):
        # Past the end, the last row is computed again.
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        e, f = min(a + 4, last), min(a + 5, last)
        sum_a = sum_b = sum_c = sum_d = sum_e = sum_f = zero
        if add:
            sum_a, sum_b = load(zero, out, a, column), load(zero, out, b, column)
            sum_c, sum_d = load(zero, out, c, column), load(zero, out, d, column)
            sum_e, sum_f = load(zero, out, e, column), load(zero, out, f, column)
        for term in range(len(right)):
            tile = load(zero, right, term, column)
            sum_a, sum_b = fma(left[a, term], tile, sum_a), fma(left[b, term], tile, sum_b)
            sum_c, sum_d = fma(left[c, term], tile, sum_c), fma(left[d, term], tile, sum_d)
            sum_e, sum_f = fma(left[e, term], tile, sum_e), fma(left[f, term], tile, sum_f)
        store(out, a, column, sum_a)
        store(out, b, column, sum_b)
        store(out, c, column, sum_c)
        store(out, d, column, sum_d)
        store(out, e, column, sum_e)
        store(out, f, column, sum_f)


@_pasted
def _multiply_any(out: Any, left: Any, right: Any, add: bool) -> None:
    # With a step, a matrix and a transpose have one type, and so share their compiled code.
    _multiply_all(out, left[::1, ::1], right, add)


@allocating
def new_marks(width: int) -> np.ndarray:
    """Scratch space for `multiply` and `mark_columns` on a left block of this width."""
    words = (width + 63) // 64
    return np.empty((words, 64 * words), np.int64)


@inner
def line_start(memory: Any) -> int:
    """The place of the first float that starts a cache line, which is below `LANES`."""
    return int(-np.int64(memory.ctypes.data) % 64 // 4)


@allocating
def new_matrix(rows: int, columns: int) -> np.ndarray:
    memory = np.empty(rows * columns + LANES, np.float32)
    return memory[line_start(memory) :][: rows * columns].reshape((rows, columns))


@inner
def clear(out: Any) -> None:
    for row in range(len(out)):
        for column in range(0, out.shape[1], LANES):
            store(out, row, column, simd.zeros(LANES))


@allocating
def transposed(matrix: Any) -> np.ndarray:
    out = new_matrix(matrix.shape[1], matrix.shape[0])
    for row in range(len(out)):
        for column in range(len(matrix)):
            out[row, column] = matrix[column, row]
    return out


@inner
def _mark_row(left: Any, row: int, word: int) -> int:
    """A bit for each non-zero among 64 columns of one row."""
    column, bits = 64 * word, 0
    if left.shape[1] - column >= 64:
        return simd.nonzero_lanes(load(simd.zeros(64), left, row, column))
    for shift in range(0, left.shape[1] - column, LANES):
        bits |= simd.nonzero_lanes(load(simd.zeros(LANES), left, row, column + shift)) << shift
    return bits


@inner
def _worth_skipping(left: Any, outputs: int) -> bool:
    """Whether sampled rows have zeros enough to pay for finding them, by measured limits."""
    if min(outputs, left.shape[1]) < 32:
        return False
    count = sampled = 0
    for row in range(0, len(left), 16):
        sampled += left.shape[1]
        for word in range((left.shape[1] + 63) // 64):
            count += simd.count_bits(_mark_row(left, row, word))
    if not simd.HAS_AVX512:
        return count < sampled * 0.75
    return count < sampled * (0.45 if outputs >= 128 else 0.35)


@_pasted
def multiply(out: Any, left: Any, right: Any, marks: Any, add: bool) -> None:
    """out (+)= left · right, skipping the zeros that ReLU and dropout left in `left`."""
    if not _worth_skipping(left, out.shape[1]):
        _multiply_any(out, left, right, add)
        return
    for word in range((left.shape[1] + 63) // 64):
        for row in range(len(left)):
            marks[word, row] = _mark_row(left, row, word)
    _multiply_marked(out, left, right, marks, add)


@inner
def _transpose_bits(words: Any) -> None:
    """Transpose a 64×64 matrix of bits in place, by swapping ever smaller corners."""
    size, low = 32, 0xFFFFFFFF
    while size:
        for start in range(0, 64, 2 * size):
            for upper in range(np.uint64(start), np.uint64(start + size)):
                lower = upper + np.uint64(size)
                change = ((words[upper] >> size) ^ words[lower]) & low
                words[upper] ^= change << size
                words[lower] ^= change
        size >>= 1
        low ^= low << size


@inner
def mark_columns(marks: Any, left: Any, outputs: int) -> bool:
    """Note each column's non-zeros in marks[0], if they are few enough to skip the rest."""
    if not _worth_skipping(left, outputs):
        return False
    for word in range((left.shape[1] + 63) // 64):
        square = marks[0, 64 * word : 64 * word + 64]
        for row in range(BLOCK):
            square[row] = _mark_row(left, row, word) if row < len(left) else 0
        _transpose_bits(square)
    return True


@_by_panels(_WIDE)
def _add_marked_gradients(
    zero: Any, column: int, out: Any, d_x: Any, x: Any, weight: Any, gradient: Any, marks: Any
) -> None:
    for term in range(np.uint64(len(out))):
        total, own = load(zero, out, term, column), load(zero, weight, term, column)
        if not column:  # Between them, the terms fetch the next block.
            simd.prefetch(simd.zeros(BLOCK), x, BLOCK, BLOCK * np.int64(term))
            simd.prefetch(simd.zeros(BLOCK), d_x if len(d_x) else x, BLOCK, BLOCK * np.int64(term))
        bits = marks[0, term]
        while bits:
            row = np.uint64(simd.lowest_bit(bits))
            tile = load(zero, gradient, row, column)
            total = fma(x[row, term], tile, total)
            if len(d_x):
                d_x[row, term] += simd.dot(own, tile)
            bits &= bits - 1
        store(out, term, column, total)


@_pasted
def add_gradients(out: Any, d_x: Any, x: Any, weight: Any, gradient: Any, marks: Any) -> None:
    """out += xᵀ · gradient, and d_x += gradient · weightᵀ at the non-zeros of x alone.

    An empty d_x is not wanted. With empty `marks` from `mark_columns`, no zero is skipped, and d_x
    must be empty.
    """
    if len(marks):
        _add_marked_gradients(out, d_x, x, weight, gradient, marks)
    else:
        _multiply_any(out, x.T, gradient, ADD)


@_by_panels(_MEDIUM)
def activate(
    zero: Any, column: int, out: Any, first: int, source: Any, affine: Any, gate: Any, mask: Any
) -> None:
    """out = dropout(relu(gain · source + bias)), noting in mask[first:] what got through.

    affine: the row of biases, if any, and then the row of gains, if any.
    """
    scale = gate[2]
    bias = fma(scale, load(zero, affine, 0, column), zero) if len(affine) else zero
    if len(affine) > 1:
        gain = fma(scale, load(zero, affine, 1, column), zero)
    else:
        gain = simd.filled(zero, scale)
    for row in range(len(out)):
        tile = fma(gain, load(zero, source, row, column), bias)
        store(out, row, column, simd.gate(tile, gate, mask, first + row, column))


@inlined
def _passed(zero: Any, gradient: Any, row: int, column: int, mask: Any, scale: Any) -> Any:
    """A tile of the gradient as it was before `activate`. An empty mask stops nothing."""
    tile = load(zero, gradient, row, column)
    return fma(scale, simd.masked(tile, mask, row, column), zero) if len(mask) else tile


@_by_panels(_MEDIUM)
def pass_gradient(
    zero: Any, column: int, out: Any, first: int, gradient: Any, mask: Any, scale: Any, sums: Any
) -> None:
    """out = gradient[first:] as it was before `activate`, and sums[0] += its column sums."""
    total = zero
    for row in range(len(out)):
        tile = _passed(zero, gradient, first + row, column, mask, scale)
        store(out, row, column, tile)
        total = fma(1.0, tile, total)
    store(sums, 0, column, fma(1.0, total, load(zero, sums, 0, column)))


@_by_panels(_MEDIUM)
def add_centred_sums(
    zero: Any, column: int, out: Any, rows: Any, left: Any, right: Any, means: Any, gate: Any
) -> None:
    """out[0] += Σ l and out[1] += Σ l · r over rows, where l and r are less their `means`.

    gate: the mask and the scale that `left` passes through first.
    """
    left_centre, right_centre = load(zero, means, 0, column), load(zero, means, 1, column)
    total = products = zero
    for row in rows:
        centred = fma(-1.0, left_centre, _passed(zero, left, row, column, gate[0], gate[1]))
        total = fma(1.0, centred, total)
        products = fma(centred, fma(-1.0, right_centre, load(zero, right, row, column)), products)
    store(out, 0, column, fma(1.0, total, load(zero, out, 0, column)))
    store(out, 1, column, fma(1.0, products, load(zero, out, 1, column)))


@_by_panels(_MEDIUM)
def combine_columns(
    zero: Any, column: int, out: Any, rows: Any, left: Any, right: Any, coefficients: Any, gate: Any
) -> None:
    """out = a · left + b · right + c, for the rows a, b and c of `coefficients`.

    gate: as in `add_centred_sums`.
    """
    a, b = load(zero, coefficients, 0, column), load(zero, coefficients, 1, column)
    c = load(zero, coefficients, 2, column)
    for row in rows:
        rest = fma(b, load(zero, right, row, column), c)
        store(out, row, column, fma(a, _passed(zero, left, row, column, gate[0], gate[1]), rest))


@inner
def rows_of(part: Any, parts: int, rows: int) -> Any:
    """The rows that one of `parts` threads works on."""
    return range(rows * part // parts, rows * (part + 1) // parts)


@inner
def share(part: Any, parts: int, rows: int) -> Any:
    """The first rows of the blocks that one of `parts` threads works on."""
    blocks = (rows + BLOCK - 1) // BLOCK
    return range(blocks * part // parts * BLOCK, blocks * (part + 1) // parts * BLOCK, BLOCK)
