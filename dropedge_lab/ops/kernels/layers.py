"""The passes of a layer over whole matrices, split over `parts` threads by blocks of rows.

Optional arrays are passed empty, so that each kernel is compiled once. Vectors along the columns
are 1×m matrices. `gate` is (relu, dropout threshold, dropout scale, random key), and `mask` holds
one bit for each value that got through it. Sums over rows have one slice for each thread.
"""

from typing import Any

import numpy as np

from dropedge_lab.ops.kernels import blocks, simd
from dropedge_lab.ops.kernels.blocks import ADD, BLOCK, REPLACE, share
from dropedge_lab.ops.kernels.threads import done_on_threads, kernel, this_call


@kernel
def sparse_product(
    part: int,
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
    if done_on_threads(part, parts, this_call()):
        return
    for first in share(part, parts, len(out)):
        block = out[first : first + BLOCK]
        blocks.gather(block, first, (indptr, indices, values), dense, scale, addend)
        if len(bias) or gate[0] or gate[1]:
            blocks.activate(block, first, block, bias, gate, mask)


@kernel
def scattered_product(
    part: int, parts: int, sums: Any, indptr: Any, indices: Any, values: Any, dense: Any
) -> None:
    """Σ sums = sparseᵀ · dense, reading `dense` in order: for a sparse matrix with few columns."""
    if done_on_threads(part, parts, this_call()):
        return
    for first in share(part, parts, len(dense)):
        blocks.scatter(sums[part], first, (indptr, indices, values), dense[first : first + BLOCK])


@kernel
def layer(
    part: int,
    parts: int,
    out: Any,
    indptr: Any,
    indices: Any,
    values: Any,
    sent: Any,
    weight: Any,
    x: Any,
    self_weight: Any,
    bias: Any,
    gate: Any,
    mask: Any,
) -> None:
    """out = activate(sparse · sent · weight + x · self_weight + bias).

    Either an empty sparse or an empty weight is I.
    """
    if done_on_threads(part, parts, this_call()):
        return
    marks, scratch = blocks.new_marks(x.shape[1]), blocks.new_matrix(BLOCK, sent.shape[1])
    csr = indptr, indices, values
    for first in share(part, parts, len(out)):
        block, gathered = out[first : first + BLOCK], sent[first : first + BLOCK]
        if len(indptr):
            gathered = scratch[: len(block)] if len(weight) else block
            blocks.gather(gathered, first, csr, sent, np.float32(1), x[:0])
        if len(weight):
            blocks.multiply(block, gathered, weight, marks, REPLACE)
        if len(self_weight):
            blocks.multiply(block, x[first : first + BLOCK], self_weight, marks, ADD)
        if len(bias) or gate[0] or gate[1]:
            blocks.activate(block, first, block, bias, gate, mask)


@kernel
def layer_gradients(
    part: int,
    parts: int,
    d_x: Any,
    d_weight: Any,
    d_self_weight: Any,
    d_bias: Any,
    indptr: Any,
    indices: Any,
    values: Any,
    x: Any,
    weight: Any,
    self_weight: Any,
    gradient: Any,
    mask: Any,
    scale: Any,
    skips_zeros: bool,
) -> None:
    """The gradients of `layer` of x, given the transposed sparse matrix.

    An empty d_x or d_bias is not wanted. A mask needs a d_bias.
    skips_zeros: d_x may be left at zero where x is.
    """
    if done_on_threads(part, parts, this_call()):
        return
    outputs = weight.shape[1]
    turned = self_turned = weight[:0]
    marks = blocks.new_marks(max(x.shape[1], outputs))
    scratch, csr = blocks.new_matrix(2 * BLOCK, outputs), (indptr, indices, values)
    for first in share(part, parts, len(x)):
        inputs, own = x[first : first + BLOCK], gradient[first : first + BLOCK]
        if len(d_bias):
            own = scratch[: len(inputs)]
            blocks.pass_gradient(own, first, gradient, mask, scale, d_bias[part])
        gathered = scratch[BLOCK : BLOCK + len(inputs)] if len(indptr) else own
        if len(indptr) and len(mask):
            blocks.gather_masked(gathered, first, csr, gradient, mask, scale)
        elif len(indptr):
            blocks.gather(gathered, first, csr, gradient, scale, x[:0])
        marked = marks if blocks.mark_columns(marks, inputs, outputs) else marks[:0]
        whole, at_marks = d_x[first : first + BLOCK], d_x[:0]
        if skips_zeros and len(marked):
            whole, at_marks = at_marks, whole
            blocks.clear(at_marks)
        blocks.add_gradients(d_weight[part], at_marks, inputs, weight, gathered, marked)
        if len(self_weight):
            blocks.add_gradients(d_self_weight[part], at_marks, inputs, self_weight, own, marked)
        if len(whole):
            if not len(turned):
                turned, self_turned = blocks.transposed(weight), blocks.transposed(self_weight)
            blocks.multiply(whole, gathered, turned, marks, REPLACE)
            if len(self_weight):
                blocks.multiply(whole, own, self_turned, marks, ADD)


@kernel
def activate(
    part: int, parts: int, out: Any, source: Any, affine: Any, gate: Any, mask: Any
) -> None:
    """out = dropout(relu(gain · source + bias)); `affine` is empty, or bias over gain."""
    if done_on_threads(part, parts, this_call()):
        return
    for first in share(part, parts, len(out)):
        rows = slice(first, first + BLOCK)
        blocks.activate(out[rows], first, source[rows], affine, gate, mask)


@kernel
def pass_gradient(
    part: int, parts: int, sums: Any, out: Any, gradient: Any, mask: Any, scale: Any
) -> None:
    """out = the gradient before `activate`, and Σ sums = its column sums."""
    if done_on_threads(part, parts, this_call()):
        return
    for first in share(part, parts, len(out)):
        blocks.pass_gradient(out[first : first + BLOCK], first, gradient, mask, scale, sums[part])


@kernel
def centred_sums(
    part: int, parts: int, sums: Any, left: Any, right: Any, means: Any, mask: Any, scale: Any
) -> None:
    """Σ sums = the column sums of l and of l · r, where l and r are less their `means`.

    `left` passes through the mask first, as in `pass_gradient`.
    """
    if done_on_threads(part, parts, this_call()):
        return
    for first in share(part, parts, len(left)):
        rows = range(first, min(first + BLOCK, len(left)))
        blocks.add_centred_sums(sums[part], rows, left, right, means, (mask, scale))


@kernel
def combine_columns(
    part: int, parts: int, out: Any, left: Any, right: Any, coefficients: Any, mask: Any, scale: Any
) -> None:
    """out = a · (left, through the mask) + b · right + c, for the rows of `coefficients`."""
    if done_on_threads(part, parts, this_call()):
        return
    for first in share(part, parts, len(out)):
        rows = range(first, min(first + BLOCK, len(out)))
        blocks.combine_columns(out, rows, left, right, coefficients, (mask, scale))


@kernel
def flush_denormals(part: int, parts: int, on: bool) -> None:
    if done_on_threads(part, parts, this_call()):
        return
    simd.set_flush_to_zero(on)
