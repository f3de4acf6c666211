"""The layer kernels as functions of NumPy arrays: these allocate, and share out the threads."""

from typing import NamedTuple

import numpy as np
import torch

from dropedge_lab.ops.kernels import layers
from dropedge_lab.ops.kernels.simd import LANES
from dropedge_lab.ops.plain import Activation
from dropedge_lab.ops.sparse import Csr

Array = np.ndarray

ABSENT = np.empty((0, 0), np.float32)
_NO_MASK = np.empty((0, 0), np.uint16)


class Gate(NamedTuple):
    """One draw of an activation. Its mask, one bit a value, is all that the backward pass needs."""

    settings: tuple[bool, np.uint32, np.float32, np.uint64]
    mask: Array

    @classmethod
    def draw(cls, activation: Activation, rows: int, columns: int, remember: bool) -> "Gate":
        relu, rate = activation
        if not (relu or rate):
            return OPEN
        key = torch.randint(2**63 - 1, ()).item() if rate else 0
        settings = relu, np.uint32(rate * 2**32), np.float32(1 / (1 - rate)), np.uint64(key)
        mask = np.empty((rows, -(-columns // LANES)), np.uint16) if remember else _NO_MASK
        return cls(settings, mask)


OPEN = Gate((False, np.uint32(0), np.float32(1), np.uint64(0)), _NO_MASK)


def empty(rows: int, columns: int) -> Array:
    """A matrix that starts on a cache line.

    Not from PyTorch: glibc cannot reuse a freed aligned block for the next one of the same size,
    so that a deep model's heap would grow to twice its activations.
    """
    size = rows * columns
    memory = np.empty(size + LANES, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + size].reshape(rows, columns)


def _partial_sums(rows: int, columns: int) -> Array:
    threads = torch.get_num_threads()
    sums = empty(threads * rows, columns).reshape(threads, rows, columns)
    sums.fill(0)
    return sums


def _total(sums: Array) -> Array:
    return sums[0] if len(sums) == 1 else sums.sum(0)


def transposed(matrix: Array) -> Array:
    out = empty(*matrix.shape[::-1])
    out[:] = matrix.T
    return out


def sparse_product(
    sparse: Csr,
    dense: Array,
    scale: float = 1.0,
    plus: Array = ABSENT,
    bias: Array = ABSENT,
    gate: Gate = OPEN,
) -> Array:
    out, threads = empty(len(sparse.indptr) - 1, dense.shape[1]), torch.get_num_threads()
    layers.sparse_product(
        threads, out, *sparse.numpy(), dense, np.float32(scale), plus, bias, *gate
    )
    return out


def dense_product(
    left: Array, right: Array, bias: Array = ABSENT, gate: Gate = OPEN, onto: Array | None = None
) -> Array:
    out = empty(len(left), right.shape[1]) if onto is None else onto
    layers.dense_product(torch.get_num_threads(), out, left, right, onto is not None, bias, *gate)
    return out


def gram(left: Array, right: Array) -> Array:
    """leftᵀ · right; put the matrix with more zeros on the left."""
    sums = _partial_sums(left.shape[1], right.shape[1])
    layers.gram(sums, left, right)
    return _total(sums)


def activate(source: Array, gate: Gate, gain: Array = ABSENT, bias: Array = ABSENT) -> Array:
    out = empty(*source.shape)
    layers.activate(torch.get_num_threads(), out, source, gain, bias, *gate)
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


def combine_columns(out: Array, own: Array, other: Array, weight: Array, shift: Array) -> None:
    """out = own · out + weight · other + shift, column by column."""
    layers.combine_columns(torch.get_num_threads(), out, other, np.stack([own, weight, shift]))
