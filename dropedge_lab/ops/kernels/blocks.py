"""Products and activations on one block of rows, small enough to stay in cache between steps."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from dropedge_lab.ops.kernels import simd
from dropedge_lab.ops.kernels.simd import LANES, fma, load, store

# A block's non-zeros in one column fit in one 64-bit word.
BLOCK = 64
# Past this share of non-zeros, multiplying the zeros is faster than skipping them.
_SKIP_BELOW = 0.5

# Callers hold the arrays, so these need neither reference counts nor entry points from Python.
inner = njit(_nrt=False, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


def _by_panels(widest: int) -> Callable[[Any], Any]:
    """Turn `panel(zero_tile, column, out, …)` into `f(out, …)`, which covers every column."""
    half = max(widest // 2, LANES)

    def decorate(function: Any) -> Any:
        panel = inner(function)

        def cover(out: Any, *arguments: Any) -> None:
            column, width = 0, out.shape[1]
            while width - column >= widest:
                panel(simd.zeros(widest), column, out, *arguments)
                column += widest
            if width - column >= half:
                panel(simd.zeros(half), column, out, *arguments)
                column += half
            while column < width:
                panel(simd.zeros(LANES), column, out, *arguments)
                column += LANES

        # Compiled code is linked by name.
        cover.__qualname__ = f"{function.__name__}_by_panels"
        return inner(cover)

    return decorate


# Eight registers of sums hide the latency of a multiply-add.
@_by_panels(128 if simd.HAS_AVX512 else 64)
def gather(
    zero: Any, column: int, out: Any, first: int, csr: Any, dense: Any, scale: Any, addend: Any
) -> None:
    """out = scale · csr[first:] · dense + addend[first:]; an empty addend is zero."""
    indptr, indices, values = csr
    for row in range(len(out)):
        total = zero
        for entry in range(np.uint32(indptr[first + row]), np.uint32(indptr[first + row + 1])):
            total = fma(values[entry], load(zero, dense, indices[entry], column), total)
        start = load(zero, addend, first + row, column) if len(addend) else zero
        store(out, row, column, fma(scale, total, start))


@_by_panels(128 if simd.HAS_AVX512 else 64)
def _multiply_marked(
    zero: Any, column: int, out: Any, left: Any, right: Any, marks: Any, add: bool
) -> None:
    """out (+)= left · right, over the entries of `left` whose bit is set in `marks`."""
    for row in range(len(out)):
        total = load(zero, out, row, column) if add else zero
        for word in range((len(right) + 63) // 64):
            bits = marks[word, row]
            while bits:
                term = np.uint64(64 * word + simd.lowest_bit(bits))
                total = fma(left[row, term], load(zero, right, term, column), total)
                bits &= bits - 1
        store(out, row, column, total)


@_by_panels(64 if simd.HAS_AVX512 else 16)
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


@njit
def new_marks(width: int) -> np.ndarray:
    """Scratch space for `multiply` and `add_gram` on a left block of this width."""
    return np.empty(((width + 63) // 64, max(width, BLOCK)), np.int64)


@inner
def multiply(out: Any, left: Any, right: Any, marks: Any, add: bool) -> None:
    """out (+)= left · right, skipping the zeros that ReLU and dropout left in `left`."""
    zero, width, count = simd.zeros(LANES), left.shape[1], 0
    for row in range(len(left)):
        for word in range((width + 63) // 64):
            bits = 0
            for shift in range(0, min(64, width - 64 * word), LANES):
                lanes = simd.nonzero_lanes(load(zero, left, row, 64 * word + shift))
                bits |= np.int64(lanes) << shift
            marks[word, row] = bits
            count += simd.count_bits(bits)
    if count < _SKIP_BELOW * left.size:
        _multiply_marked(out, left, right, marks, add)
    else:
        _multiply_all(out, left, right, add)


@inner
def add_gram(out: Any, left: Any, right: Any, marks: Any) -> None:
    """out += leftᵀ · right, skipping the zeros of `left`."""
    columns, count = marks[0], 0
    columns[:] = 0
    for row in range(len(left)):
        bit = np.int64(1) << row
        for column in range(left.shape[1]):
            columns[column] |= bit if left[row, column] != 0 else 0
    for column in range(left.shape[1]):
        count += simd.count_bits(columns[column])
    if count < _SKIP_BELOW * left.size:
        _multiply_marked(out, left.T, right, marks, True)
    else:
        _multiply_all(out, left.T, right, True)


@inner
def activate(out: Any, first: int, source: Any, gain: Any, bias: Any, gate: Any, mask: Any) -> None:
    """out = dropout(relu(gain · source + bias)), noting in mask[first:] what got through."""
    relu, threshold, scale, key = gate
    zero, tiles = simd.zeros(LANES), (out.shape[1] + LANES - 1) // LANES
    for row in range(len(out)):
        for index in range(tiles):
            tile = load(zero, source, row, index * LANES)
            if len(gain):
                tile = fma(load(zero, gain, 0, index * LANES), tile, zero)
            if len(bias):
                tile = fma(1.0, load(zero, bias, 0, index * LANES), tile)
            bits = simd.positive_lanes(tile) if relu else np.uint16(0xFFFF)
            if threshold:
                counter = ((first + row) * tiles + index) * LANES
                bits = np.uint16(bits & simd.random_lanes(key, counter, threshold))
            if len(mask):
                mask[first + row, index] = bits
            store(out, row, index * LANES, fma(scale, simd.only_lanes(bits, tile), zero))


@inner
def pass_gradient(out: Any, first: int, gradient: Any, mask: Any, scale: Any) -> None:
    """out = gradient[first:] as it was before `activate`; an empty mask lets all through."""
    zero = simd.zeros(LANES)
    for row in range(len(out)):
        for index in range((out.shape[1] + LANES - 1) // LANES):
            tile = load(zero, gradient, first + row, index * LANES)
            if len(mask):
                tile = simd.only_lanes(mask[first + row, index], tile)
            store(out, row, index * LANES, fma(scale, tile, zero))


@_by_panels(64)
def add_column_sums(zero: Any, column: int, out: Any, block: Any) -> None:
    """out[0] += the sum of the block's rows."""
    total = zero
    for row in range(len(block)):
        total = fma(1.0, load(zero, block, row, column), total)
    store(out, 0, column, fma(1.0, total, load(zero, out, 0, column)))


@_by_panels(64)
def add_centred_sums(
    zero: Any, column: int, out: Any, left: Any, left_mean: Any, right: Any, right_mean: Any
) -> None:
    """out[0] += Σ l and out[1] += Σ l · r over rows, where l and r are less their given means."""
    left_centre, right_centre = load(zero, left_mean, 0, column), load(zero, right_mean, 0, column)
    total = products = zero
    for row in range(len(left)):
        centred = fma(-1.0, left_centre, load(zero, left, row, column))
        total = fma(1.0, centred, total)
        products = fma(centred, fma(-1.0, right_centre, load(zero, right, row, column)), products)
    store(out, 0, column, fma(1.0, total, load(zero, out, 0, column)))
    store(out, 1, column, fma(1.0, products, load(zero, out, 1, column)))


@_by_panels(64)
def combine_columns(zero: Any, column: int, out: Any, other: Any, coefficients: Any) -> None:
    """out = a · out + b · other + c, for the rows a, b and c of `coefficients`."""
    a, b = load(zero, coefficients, 0, column), load(zero, coefficients, 1, column)
    c = load(zero, coefficients, 2, column)
    for row in range(len(out)):
        rest = fma(b, load(zero, other, row, column), c)
        store(out, row, column, fma(a, load(zero, out, row, column), rest))


@inner
def share(part: int, parts: int, rows: int) -> Any:
    """The first rows of the blocks that one of `parts` threads works on."""
    blocks = (rows + BLOCK - 1) // BLOCK
    part = np.int64(part)
    return range(blocks * part // parts * BLOCK, blocks * (part + 1) // parts * BLOCK, BLOCK)
