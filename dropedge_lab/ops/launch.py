"""The layer kernels as functions of NumPy arrays: these allocate, and share out the threads."""

from typing import NamedTuple

import numpy as np
import torch

from dropedge_lab.ops.device import kernel_threads
from dropedge_lab.ops.kernels import blocks, layers
from dropedge_lab.ops.kernels.simd import LANES
from dropedge_lab.ops.plain import Activation
from dropedge_lab.ops.sparse import Arrays, SparseMatrix

Array = np.ndarray

ABSENT = np.empty((0, 0), np.float32)
_IDENTITY = np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32)
_NO_SUMS = np.empty((0, 0, 0), np.float32)


class Gate(NamedTuple):
    """One draw of an activation. Its mask, one bit a value, is all that the backward pass needs."""

    settings: tuple[bool, np.uint16, np.float32, np.uint64]
    mask: Array

    @classmethod
    def draw(cls, activation: Activation, rows: int, columns: int, remember: bool) -> "Gate":
        relu, rate = activation
        if not (relu or rate):
            return OPEN
        key = torch.randint(2**63 - 1, ()).item() if rate else 0
        settings = relu, np.uint16(rate * 2**16), np.float32(1 / (1 - rate)), np.uint64(key)
        return cls(settings, np.empty((rows * remember, -(-columns // LANES)), np.uint16))


OPEN = Gate((False, np.uint16(0), np.float32(1), np.uint64(0)), np.empty((0, 0), np.uint16))


def empty(rows: int, columns: int) -> Array:
    """A matrix that starts on a cache line.

    From NumPy, which asks for huge pages, and whose plain blocks glibc reuses better than aligned.
    """
    return blocks.aligned(np.empty(rows * columns + LANES, np.float32), rows, columns)


def _partial_sums(rows: int, columns: int) -> Array:
    threads = kernel_threads()
    sums = empty(threads * rows, columns).reshape(threads, rows, columns)
    sums.fill(0)
    return sums


def _total(sums: Array) -> Array:
    return sums[0] if len(sums) == 1 else sums.sum(0)


def sparse_product(
    sparse: Arrays,
    dense: Array,
    scale: float = 1.0,
    plus: Array = ABSENT,
    bias: Array = ABSENT,
    gate: Gate = OPEN,
) -> Array:
    out, threads = empty(len(sparse[0]) - 1, dense.shape[1]), kernel_threads()
    layers.sparse_product(threads, out, *sparse, dense, np.float32(scale), plus, bias, *gate)
    return out


def transposed_product(matrix: SparseMatrix, dense: Array, scale: float) -> Array:
    """scale · matrixᵀ · dense, with the random accesses on whichever side has fewer rows."""
    rows, columns = matrix.shape
    if rows < 4 * columns:
        return sparse_product(matrix.column_arrays, dense, scale)
    sums = _partial_sums(columns, dense.shape[1])
    layers.scattered_product(sums, *matrix.row_arrays, dense)
    return np.float32(scale) * _total(sums)


def layer(
    matrix: SparseMatrix | None,
    x: Array,
    weight: Array,
    self_weight: Array,
    bias: Array,
    gate: Gate,
) -> Array:
    """activate(matrix · x · weight + x · self_weight + bias); a missing matrix is I."""
    if matrix is not None and weight.shape[1] < weight.shape[0]:
        # The sparse product costs less on the narrower side.
        own = ABSENT if self_weight is ABSENT else layer(None, x, self_weight, ABSENT, ABSENT, OPEN)
        messages = layer(None, x, weight, ABSENT, ABSENT, OPEN)
        return sparse_product(matrix.row_arrays, messages, 1.0, own, bias, gate)
    out, sparse = empty(len(x), weight.shape[1]), _IDENTITY if matrix is None else matrix.row_arrays
    layers.layer(kernel_threads(), out, *sparse, x, weight, self_weight, bias, *gate)
    return out


def layer_gradients(
    matrix: SparseMatrix | None,
    x: Array,
    weight: Array,
    self_weight: Array,
    gate: Gate,
    gradient: Array,
    of_x: bool,
) -> tuple[Array, ...]:
    """The gradients of x (if `of_x`), weight, self_weight and bias."""
    d_x = empty(*x.shape) if of_x else ABSENT
    d_weight, d_bias = _partial_sums(*weight.shape), _partial_sums(1, weight.shape[1])
    d_self = _NO_SUMS if self_weight is ABSENT else _partial_sums(*weight.shape)
    sparse = _IDENTITY if matrix is None else matrix.column_arrays
    given = x, weight, self_weight, gradient, gate.mask, gate.settings[2]
    layers.layer_gradients(d_x, d_weight, d_self, d_bias, *sparse, *given)
    return (
        d_x,
        _total(d_weight),
        ABSENT if d_self is _NO_SUMS else _total(d_self),
        _total(d_bias)[0],
    )


def activate(source: Array, gate: Gate, affine: Array = ABSENT) -> Array:
    """`affine` holds a row of biases and a row of gains, to apply first."""
    out = empty(*source.shape)
    layers.activate(kernel_threads(), out, source, affine, *gate)
    return out


def pass_gradient(gradient: Array, gate: Gate) -> tuple[Array, Array]:
    """The gradient before the gate, and its column sums."""
    out, sums = empty(*gradient.shape), _partial_sums(1, gradient.shape[1])
    layers.pass_gradient(sums, out, gradient, gate.mask, gate.settings[2])
    return out, _total(sums)[0]


def centred_sums(left: Array, left_mean: Array, right: Array, right_mean: Array) -> Array:
    sums = _partial_sums(2, left.shape[1])
    layers.centred_sums(sums, left, left_mean[None], right, right_mean[None])
    return _total(sums)


def moments(values: Array) -> tuple[Array, Array]:
    """Column means and variances, summed about a rough mean so that the squares do not cancel."""
    rough = values[:: len(values) // 32 + 1].mean(0)
    offset, squares = centred_sums(values, rough, values, rough) / len(values)
    return rough + offset, np.maximum(squares - offset**2, 0)


def combine_columns(out: Array, own: Array, other: Array, weight: Array, shift: Array) -> None:
    """out = own · out + weight · other + shift, column by column."""
    layers.combine_columns(kernel_threads(), out, other, np.stack([own, weight, shift]))
