"""The passes of a layer over whole matrices, split over `parts` threads by blocks of rows.

Optional arrays are passed empty, so that each kernel is compiled once. Vectors along the columns
are 1×m matrices. `gate` is (relu, dropout threshold, dropout scale, random key), and `mask` holds
one bit for each value that got through it. Sums over rows have one slice for each thread.
"""

from typing import Any

from numba import njit, prange

from dropedge_lab.ops.kernels import blocks, simd
from dropedge_lab.ops.kernels.blocks import BLOCK, share

# Only the explicit loop over threads is parallel.
_ONLY_PRANGE = dict.fromkeys(
    ("comprehension", "reduction", "inplace_binop", "setitem", "numpy", "stencil", "fusion"), False
)


def kernel(function: Any) -> Any:
    return njit(cache=True, parallel=dict(_ONLY_PRANGE), nogil=True, error_model="numpy")(function)


@kernel
def sparse_product(
    parts: int,
    out: Any,
    indptr: Any,
    indices: Any,
    values: Any,
    dense: Any,
    scale: Any,
    addend: Any,
    bias: Any,
    gate: Any,
    mask: Any,
) -> None:
    """out = activate(scale · sparse · dense + addend + bias)."""
    for part in prange(parts):
        for first in share(part, parts, len(out)):
            block = out[first : first + BLOCK]
            blocks.gather(block, first, (indptr, indices, values), dense, scale, addend)
            if len(bias) or gate[0] or gate[1]:
                blocks.activate(block, first, block, bias[:0], bias, gate, mask)


@kernel
def dense_product(
    parts: int, out: Any, left: Any, right: Any, add: bool, bias: Any, gate: Any, mask: Any
) -> None:
    """out = activate(left · right + bias), or with `add`, activate(out + left · right + bias)."""
    for part in prange(parts):
        marks = blocks.new_marks(left.shape[1])
        for first in share(part, parts, len(out)):
            block = out[first : first + BLOCK]
            blocks.multiply(block, left[first : first + BLOCK], right, marks, add)
            if len(bias) or gate[0] or gate[1]:
                blocks.activate(block, first, block, bias[:0], bias, gate, mask)


@kernel
def gram(sums: Any, left: Any, right: Any) -> None:
    """Σ sums = leftᵀ · right."""
    for part in prange(len(sums)):
        marks = blocks.new_marks(left.shape[1])
        for first in share(part, len(sums), len(left)):
            rows = slice(first, first + BLOCK)
            blocks.add_gram(sums[part], left[rows], right[rows], marks)


@kernel
def activate(parts: int, out: Any, source: Any, gain: Any, bias: Any, gate: Any, mask: Any) -> None:
    """out = dropout(relu(gain · source + bias))."""
    for part in prange(parts):
        for first in share(part, parts, len(out)):
            rows = slice(first, first + BLOCK)
            blocks.activate(out[rows], first, source[rows], gain, bias, gate, mask)


@kernel
def pass_gradient(sums: Any, out: Any, gradient: Any, mask: Any, scale: Any) -> None:
    """out = the gradient before `activate`, and Σ sums = its column sums."""
    for part in prange(len(sums)):
        for first in share(part, len(sums), len(out)):
            block = out[first : first + BLOCK]
            blocks.pass_gradient(block, first, gradient, mask, scale)
            blocks.add_column_sums(sums[part], block)


@kernel
def centred_sums(sums: Any, left: Any, left_mean: Any, right: Any, right_mean: Any) -> None:
    """Σ sums = the column sums of l and of l · r, where l and r are less their given means."""
    for part in prange(len(sums)):
        for first in share(part, len(sums), len(left)):
            rows = slice(first, first + BLOCK)
            blocks.add_centred_sums(sums[part], left[rows], left_mean, right[rows], right_mean)


@kernel
def combine_columns(parts: int, out: Any, other: Any, coefficients: Any) -> None:
    """out = a · out + b · other + c, for the rows a, b and c of `coefficients`."""
    for part in prange(parts):
        for first in share(part, parts, len(out)):
            rows = slice(first, first + BLOCK)
            blocks.combine_columns(out[rows], other[rows], coefficients)


@kernel
def flush_denormals(threads: int, on: bool) -> None:
    for _ in prange(threads):
        simd.set_flush_to_zero(on)
