"""The layer kernels as functions of NumPy arrays: these allocate, and share out the threads."""

from typing import NamedTuple

import numpy as np
import torch

from dropedge_lab.ops.compiling import compiled
from dropedge_lab.ops.device import kernel_threads
from dropedge_lab.ops.kernels import attention, blocks, layers
from dropedge_lab.ops.kernels.simd import HAS_AVX512, LANES
from dropedge_lab.ops.plain import Activation
from dropedge_lab.ops.sparse import Arrays, SparseMatrix

Array = np.ndarray

ABSENT = np.empty((0, 0), np.float32)
_IDENTITY = np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32)
_NO_SUMS = np.empty((0, 0, 0), np.float32)
# With more entries a row than this, masking the gradient in a pass of its own is cheaper than
# masking it each time that it is gathered.
_LONG_ROWS = 8
# The width, and the share of non-zeros, at which it pays to multiply before propagating.
_SKIPS_FROM, _SKIPS_BELOW = (64, 0.33) if HAS_AVX512 else (32, 0.6)
_line_start = compiled(blocks.line_start.py_func)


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


def as_array(tensor: torch.Tensor | None) -> Array:
    """The tensor's memory as a matrix; a vector becomes one row."""
    if tensor is None:
        return ABSENT
    array = np.ascontiguousarray(tensor.numpy())
    return array[None] if array.ndim == 1 else array


def empty(rows: int, columns: int) -> Array:
    """A matrix that starts on a cache line.

    NumPy allocates it, since it asks for huge pages. It is cut from a slightly larger block, since
    glibc reuses ordinary blocks better than aligned ones.
    """
    memory = np.empty(rows * columns + LANES, np.float32)
    return np.ndarray((rows, columns), np.float32, memory, 4 * _line_start(memory))


def partial_sums(rows: int, columns: int, most: int | None = None) -> Array:
    """A matrix of zeros for each thread, or for `most` of them."""
    threads = min(kernel_threads(), most) if most else kernel_threads()
    sums = empty(threads * rows, columns).reshape(threads, rows, columns)
    sums.fill(0)
    return sums


def total(sums: Array) -> Array:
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
    sums = partial_sums(columns, dense.shape[1])
    layers.scattered_product(len(sums), sums, *matrix.row_arrays, dense)
    return np.float32(scale) * total(sums)


def banded_product(matrix: SparseMatrix, dense: Array) -> Array:
    """matrixᵀ · dense, for a matrix that is used often enough to be cut into `bands`."""
    # The threads share out the columns, by blocks.
    if 2 * matrix.shape[1] < blocks.BLOCK * kernel_threads() or not matrix.bands:
        return transposed_product(matrix, dense, 1)
    out, one = empty(matrix.shape[1], dense.shape[1]), np.float32(1)
    for place, band in enumerate(matrix.bands):
        earlier = out if place else ABSENT
        layers.sparse_product(kernel_threads(), out, *band, dense, one, earlier, ABSENT, *OPEN)
    return out


def layer(
    matrix: SparseMatrix | None,
    x: Array,
    weight: Array,
    self_weight: Array,
    bias: Array,
    gate: Gate,
) -> Array:
    """activate(matrix · x · weight + x · self_weight + bias); a missing matrix is I."""
    sent, sparse = x, _IDENTITY if matrix is None else matrix.row_arrays
    if matrix is not None and _multiplies_first(len(sparse[1]), x, weight):
        sent, weight = layer(None, x, weight, ABSENT, ABSENT, OPEN), ABSENT
    out = empty(len(x), (sent if weight is ABSENT else weight).shape[1])
    layers.layer(kernel_threads(), out, *sparse, sent, weight, x, self_weight, bias, *gate)
    return out


def _multiplies_first(entries: int, x: Array, weight: Array) -> bool:
    """Whether matrix · (x · weight) is the cheaper order. A narrower side is propagated."""
    inputs, outputs = weight.shape
    if inputs != outputs:
        return outputs < inputs
    # Summing neighbours fills in the zeros that a product could skip. Keeping them costs a pass
    # over memory, which pays sooner where products are slow.
    if inputs < _SKIPS_FROM or entries < 2 * len(x):
        return False
    sample = x[:: len(x) // 16 + 1]
    return int(np.count_nonzero(sample != 0)) < _SKIPS_BELOW * sample.size


def layer_gradients(
    matrix: SparseMatrix | None,
    x: Array,
    weight: Array,
    self_weight: Array,
    gate: Gate,
    gradient: Array,
    of_x: bool,
    skips_zeros: bool = False,
) -> tuple[Array, ...]:
    """The gradients of x (if `of_x`), weight, self_weight and bias.

    skips_zeros: nothing reads the gradient of x where x is zero.
    """
    d_x = empty(*x.shape) if of_x else ABSENT
    d_weight, d_bias = partial_sums(*weight.shape), partial_sums(1, weight.shape[1])
    d_self = _NO_SUMS if self_weight is ABSENT else partial_sums(*weight.shape)
    sparse, sums = _IDENTITY if matrix is None else matrix.column_arrays, d_bias
    if gate is not OPEN and len(sparse[1]) > _LONG_ROWS * len(x):
        (gradient, d_bias[0]), gate, sums = pass_gradient(gradient, gate), OPEN, _NO_SUMS
    given = x, weight, self_weight, gradient, gate.mask, gate.settings[2], skips_zeros
    layers.layer_gradients(len(d_weight), d_x, d_weight, d_self, sums, *sparse, *given)
    return d_x, total(d_weight), ABSENT if d_self is _NO_SUMS else total(d_self), total(d_bias)[0]


def activate(source: Array, gate: Gate, affine: Array = ABSENT) -> Array:
    """`affine` holds a row of biases and a row of gains, to apply first."""
    out = empty(*source.shape)
    layers.activate(kernel_threads(), out, source, affine, *gate)
    return out


def elu(source: Array) -> Array:
    out = empty(*source.shape)
    attention.elu(kernel_threads(), out, source)
    return out


def pass_gradient(gradient: Array, gate: Gate) -> tuple[Array, Array]:
    """The gradient before the gate, and its column sums."""
    out, sums = empty(*gradient.shape), partial_sums(1, gradient.shape[1])
    layers.pass_gradient(len(sums), sums, out, gradient, gate.mask, gate.settings[2])
    return out, total(sums)[0]


def centred_sums(left: Array, gate: Gate, right: Array, *means: Array) -> Array:
    """The column sums of l and l · r: `left` before the gate and `right`, less their means."""
    sums = partial_sums(2, left.shape[1])
    layers.centred_sums(len(sums), sums, left, right, np.array(means), gate.mask, gate.settings[2])
    return total(sums)


def moments(values: Array) -> tuple[Array, Array]:
    """Column means and variances, summed about a rough mean so that the squares do not cancel."""
    sample = values[:: len(values) // 32 + 1]
    rough = sample.sum(0) / len(sample)
    offset, squares = centred_sums(values, OPEN, values, rough, rough) / len(values)
    return rough + offset, np.maximum(squares - offset**2, 0)


def combine_columns(left: Array, gate: Gate, right: Array, *coefficients: Array) -> Array:
    """a · (`left` before the gate) + b · right + c, with an a, b and c for each column."""
    out, given = empty(*left.shape), (left, right, np.array(coefficients))
    layers.combine_columns(kernel_threads(), out, *given, gate.mask, gate.settings[2])
    return out
