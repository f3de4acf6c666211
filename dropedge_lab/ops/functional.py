"""The operations that layers are made of. Each takes the fast path where it can.

`plain` is the specification of the operations, and `fused` runs them on the CPU's kernels.
"""

from collections.abc import Sequence
from types import ModuleType

import torch
from torch import Tensor

from dropedge_lab.ops import fused, plain
from dropedge_lab.ops.device import uses_kernels
from dropedge_lab.ops.kernels.simd import HALF_TILE
from dropedge_lab.ops.messages import dropped_product
from dropedge_lab.ops.plain import NO_ACTIVATION, Activation, Features
from dropedge_lab.ops.sparse import SparseMatrix

# Below this share of the rows, taking them out costs less than multiplying the others.
_FEW_ROWS = 0.5


def _path(tensor: Tensor) -> ModuleType:
    return fused if uses_kernels(tensor) else plain


def _check_rows(columns: int, matrix: Tensor) -> None:
    # The kernels do not check their bounds.
    if matrix.ndim != 2 or matrix.shape[0] != columns:
        raise ValueError(f"Expected a matrix of {columns} rows; got shape {tuple(matrix.shape)}.")


def propagate(
    matrix: SparseMatrix,
    h: Tensor,
    scale: float = 1.0,
    plus: Tensor | None = None,
    bias: Tensor | None = None,
    activation: Activation = NO_ACTIVATION,
) -> Tensor:
    """activation(scale · matrix · h + plus + bias)."""
    _check_rows(matrix.shape[1], h)
    if plus is not None and plus.shape != (shape := (matrix.shape[0], h.shape[1])):
        plus = plus.expand(shape)
    if matrix.message_dropout:
        return activate(plain.affine(dropped_product(matrix, h), scale, plus, bias), activation)
    return _path(h).propagate(matrix, h, scale, plus, bias, activation)


def linear(
    x: Features, weight: Tensor, bias: Tensor | None = None, activation: Activation = NO_ACTIVATION
) -> Tensor:
    """activation(x · weight + bias)."""
    if isinstance(x, SparseMatrix):
        return propagate(x, weight, bias=bias, activation=activation)
    _check_rows(x.shape[-1], weight)
    return _path(weight).linear(x, weight, bias, activation)


def linear_of_parts(parts: Sequence[Tensor], weight: Tensor) -> Tensor:
    """[parts side by side] · weight, without a copy of the parts."""
    blocks = weight.split([part.shape[1] for part in parts])
    products = [linear(part, block) for part, block in zip(parts, blocks, strict=True)]
    return products[0] if len(parts) == 1 else torch.stack(products).sum(0)


def convolve(
    matrix: SparseMatrix,
    x: Features | Sequence[Tensor],
    weight: Tensor,
    self_weight: Tensor | None,
    bias: Tensor | None,
    activation: Activation,
) -> Tensor:
    """activation(matrix · x · weight + x · self_weight + bias); a list `x` is concatenated."""
    if matrix.message_dropout:
        return _convolve_dropped(matrix, x, weight, self_weight, bias, activation)
    if (known := matrix.known) and known.is_of(x) and self_weight is None:
        if known.product is None:
            known.product = propagate(matrix, known.features)
        return linear(known.product, weight, bias, activation)
    if isinstance(x, Tensor):
        _check_rows(matrix.shape[1], x)
        _check_rows(x.shape[1], weight)
        if uses_kernels(weight) and matrix.shape[0] == matrix.shape[1]:
            return _convolve_on_kernels(matrix, x, weight, self_weight, bias, activation)
    if isinstance(x, Sequence):
        return _convolve_parts(matrix, x, weight, self_weight, bias, activation)
    plus = None if self_weight is None else _project(x, self_weight)
    return propagate(matrix, _project(x, weight), 1.0, plus, bias, activation)


def convolve_each(
    terms: Sequence[tuple[float, SparseMatrix, Tensor]],
    x: Features,
    bias: Tensor | None,
    activation: Activation,
) -> Tensor:
    """activation(Σ share · matrix · x · weight + bias), over the terms' (share, matrix, weight)."""
    *earlier, (share, matrix, weight) = terms
    if not earlier and share == 1 and not matrix.message_dropout:
        return convolve(matrix, x, weight, None, bias, activation)
    plus = convolve_each(earlier, x, None, NO_ACTIVATION) if earlier else None
    return propagate(matrix, _project(x, weight), share, plus, bias, activation)


def _project(x: Features, weight: Tensor) -> Tensor:
    if isinstance(x, Tensor) or not uses_kernels(weight):
        return linear(x, weight)
    _check_rows(x.shape[1], weight)
    return fused.project(x, weight)


def _convolve_on_kernels(
    matrix: SparseMatrix,
    x: Tensor,
    weight: Tensor,
    self_weight: Tensor | None,
    bias: Tensor | None,
    activation: Activation,
) -> Tensor:
    """`convolve` of dense features, in whichever order is cheapest for these shapes."""
    (inputs, outputs), wanted = weight.shape, matrix.wanted
    if wanted is not None and (
        len(wanted) < _FEW_ROWS * len(x)
        if inputs <= outputs
        else max(8 * len(wanted), len(matrix.values)) < 2 * len(x)
    ):
        # Few rows are read, so multiply only those by the weights.
        rows = _gather_first(matrix.without_other_rows, x, weight, self_weight, wanted)
        return x.new_zeros(len(x), outputs).index_copy_(0, wanted, linear(*rows, bias, activation))
    if not x.requires_grad and 2 * inputs <= outputs:
        # The backward pass then propagates nothing on the wide side.
        return linear(*_gather_first(matrix, x, weight, self_weight), bias, activation)
    if self_weight is not None and 2 * outputs <= min(inputs, HALF_TILE):
        # One product takes both weights at the cost of one.
        return _convolve_parts(matrix, [x], weight, self_weight, bias, activation)
    return fused.convolve(matrix, x, weight, self_weight, bias, activation)


def _gather_first(
    matrix: SparseMatrix,
    x: Tensor,
    weight: Tensor,
    self_weight: Tensor | None,
    rows: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Two matrices whose product is matrix · x · weight + x[rows] · self_weight."""
    if self_weight is None:
        return propagate(matrix, x), weight
    own = x if rows is None else x.index_select(0, rows)
    return torch.cat([propagate(matrix, x), own], 1), torch.cat([weight, self_weight])


def _convolve_parts(
    matrix: SparseMatrix,
    parts: Sequence[Tensor],
    weight: Tensor,
    self_weight: Tensor | None,
    bias: Tensor | None,
    activation: Activation,
) -> Tensor:
    if self_weight is None:
        return propagate(matrix, linear_of_parts(parts, weight), 1.0, None, bias, activation)
    both = linear_of_parts(parts, torch.cat([weight, self_weight], 1))
    messages, own = both.split(weight.shape[1], 1)
    return propagate(matrix, messages, 1.0, own, bias, activation)


def _convolve_dropped(
    matrix: SparseMatrix,
    x: Features | Sequence[Tensor],
    weight: Tensor,
    self_weight: Tensor | None,
    bias: Tensor | None,
    activation: Activation,
) -> Tensor:
    """`convolve` under DropMessage. Messages are rows of x, or of x · weight in a first layer."""
    x = torch.cat(list(x), 1) if isinstance(x, Sequence) else x
    own = None if self_weight is None else linear(x, self_weight)
    if isinstance(x, SparseMatrix) or not x.requires_grad:
        return propagate(matrix, linear(x, weight), 1.0, own, bias, activation)
    if own is None:
        return linear(propagate(matrix, x), weight, bias, activation)
    return activate(linear(propagate(matrix, x), weight, bias) + own, activation)


def convolve_normalized(
    matrix: SparseMatrix,
    x: Features | Sequence[Tensor],
    weight: Tensor,
    self_weight: Tensor | None,
    bias: Tensor | None,
    norm: torch.nn.BatchNorm1d,
    activation: Activation,
) -> Tensor:
    """`batch_norm` of `convolve`. In evaluation the norm is linear, and goes into the weights."""
    # Sparse features keep their weights, so that the next epoch can reuse the product.
    if norm.training or isinstance(x, SparseMatrix) or not uses_kernels(weight):
        h = convolve(matrix, x, weight, self_weight, bias, NO_ACTIVATION)
        return batch_norm(h, norm, activation)
    mean, variance = norm.get_buffer("running_mean"), norm.get_buffer("running_var")
    gain = norm.weight * (variance + norm.eps).rsqrt()
    shift = torch.addcmul(norm.bias, gain, -mean if bias is None else bias - mean)
    own = None if self_weight is None else self_weight * gain
    return convolve(matrix, x, weight * gain, own, shift, activation)


def activate(h: Tensor, activation: Activation) -> Tensor:
    return h if activation == NO_ACTIVATION else _path(h).activate(h, activation)


def elu(h: Tensor) -> Tensor:
    return _path(h).elu(h)


def dropout(x: Features, rate: float) -> Features:
    """Dropout that leaves sparse features sparse."""
    if isinstance(x, Tensor):
        return activate(x, Activation(dropout=rate))
    return x.with_values(activate(x.values[None], Activation(dropout=rate))[0]) if rate else x


def batch_norm(h: Tensor, norm: torch.nn.BatchNorm1d, activation: Activation) -> Tensor:
    """activation(norm(h)), updating the norm's running statistics while it trains."""
    return _path(h).batch_norm(h, norm, activation)
