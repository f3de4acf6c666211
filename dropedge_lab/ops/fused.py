"""The layer operations on the kernels, with their gradients written out.

Each saves one activation, usually its input, and at most one bit for each output.
"""

from contextvars import ContextVar
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from dropedge_lab.ops import launch
from dropedge_lab.ops.launch import OPEN, Array, Gate, as_array
from dropedge_lab.ops.plain import Activation
from dropedge_lab.ops.sparse import SparseMatrix

Gradients = tuple[Tensor | None, ...]
_only_weights = ContextVar("only_weights", default=False)


def backward_to_weights(loss: Tensor) -> None:
    """`loss.backward()`, where no hook reads an activation's gradient.

    A layer then leaves out the part of its input's gradient that a ReLU is about to stop.
    """
    token = _only_weights.set(True)
    try:
        loss.backward()
    finally:
        _only_weights.reset(token)


def _gradients(ctx: Any, *arrays: Array | None) -> Gradients:
    """The gradients of the leading arguments, padded with None for the rest."""
    padded = arrays + (None,) * (len(ctx.needs_input_grad) - len(arrays))
    return tuple(
        torch.from_numpy(array) if needed and array is not None else None
        for needed, array in zip(ctx.needs_input_grad, padded, strict=True)
    )


def _gate(activation: Activation, rows: int, columns: int) -> Gate:
    return Gate.draw(activation, rows, columns, remember=torch.is_grad_enabled())


def _propagate(
    h: Tensor,
    plus: Tensor | None,
    bias: Tensor | None,
    matrix: SparseMatrix,
    scale: float,
    gate: Gate,
) -> Tensor:
    given = matrix.row_arrays, as_array(h), scale, as_array(plus), as_array(bias), gate
    return torch.from_numpy(launch.sparse_product(*given))


def _layer(
    x: Tensor,
    weight: Tensor,
    self_weight: Tensor | None,
    bias: Tensor | None,
    matrix: SparseMatrix | None,
    gate: Gate,
) -> Tensor:
    arrays = as_array(x), as_array(weight), as_array(self_weight), as_array(bias)
    return torch.from_numpy(launch.layer(matrix, *arrays, gate))


class _Propagate(Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        ctx.matrix, ctx.scale, ctx.gate = arguments[-3:]
        return _propagate(*arguments)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Gradients:
        before, d_bias = as_array(gradient), None
        if ctx.gate is not OPEN or ctx.needs_input_grad[2]:
            before, d_bias = launch.pass_gradient(before, ctx.gate)
        d_h = launch.transposed_product(ctx.matrix, before, ctx.scale)
        gradients = _gradients(ctx, d_h, before, d_bias)
        if d_bias is None and ctx.needs_input_grad[1]:
            # A second tensor on the same memory could be summed into in place by autograd.
            return gradients[0], gradient, *gradients[2:]
        return gradients


class _Project(Function):
    @staticmethod
    def forward(ctx: Any, weight: Tensor, features: SparseMatrix) -> Tensor:
        ctx.features, ctx.is_constant, current = features, False, as_array(weight)
        for place, (earlier, product) in enumerate(features.last_products):
            if np.array_equal(earlier, current):
                del features.last_products[place]
                ctx.is_constant = True
                return torch.from_numpy(product)
        return torch.from_numpy(launch.sparse_product(features.row_arrays, current))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Gradients:
        if ctx.is_constant:
            return _gradients(ctx, launch.banded_product(ctx.features, as_array(gradient)))
        return _gradients(ctx, launch.transposed_product(ctx.features, as_array(gradient), 1))


class _Layer(Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        ctx.matrix, ctx.gate = arguments[-2:]
        # The node that made x is the `ctx` of an operation here, if it has a gate.
        ctx.follows_relu = getattr(arguments[0].grad_fn, "gate", OPEN).settings[0]
        ctx.save_for_backward(*arguments[:3])
        return _layer(*arguments)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Gradients:
        x, weight, self_weight = map(as_array, ctx.saved_tensors)
        skips_zeros = ctx.follows_relu and _only_weights.get()
        given = ctx.gate, as_array(gradient), ctx.needs_input_grad[0], skips_zeros
        return _gradients(ctx, *launch.layer_gradients(ctx.matrix, x, weight, self_weight, *given))


class _Activate(Function):
    @staticmethod
    def forward(ctx: Any, h: Tensor, gate: Gate) -> Tensor:
        ctx.gate = gate
        return torch.from_numpy(launch.activate(as_array(h), gate))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Gradients:
        return _gradients(ctx, launch.pass_gradient(as_array(gradient), ctx.gate)[0])


class _Elu(Function):
    @staticmethod
    def forward(ctx: Any, h: Tensor) -> Tensor:
        out = torch.from_numpy(launch.elu(as_array(h)))
        ctx.save_for_backward(out)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        # Given the output and not the input (is_result=True), this needs no exponential.
        return torch.ops.aten.elu_backward(gradient, 1, 1, 1, True, *ctx.saved_tensors)


class _BatchNorm(Function):
    @staticmethod
    def forward(ctx: Any, h: Tensor, weight: Tensor, bias: Tensor, norm: Any, gate: Gate) -> Tensor:
        values = as_array(h)
        mean, variance = norm.running_mean.numpy(), norm.running_var.numpy()
        if norm.training:
            batch_mean, batch_variance = launch.moments(values)
            unbiased = batch_variance * len(h) / max(len(h) - 1, 1)
            mean += norm.momentum * (batch_mean - mean)
            variance += norm.momentum * (unbiased - variance)
            norm.num_batches_tracked.add_(1)
            mean, variance = batch_mean, batch_variance
        ctx.mean, ctx.precision = mean.copy(), 1 / np.sqrt(variance + norm.eps)
        ctx.gain, ctx.gate, ctx.training = as_array(weight)[0] * ctx.precision, gate, norm.training
        ctx.save_for_backward(h)
        shift = as_array(bias)[0] - mean * ctx.gain
        return torch.from_numpy(launch.activate(values, gate, np.array([shift, ctx.gain])))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Gradients:
        values, nothing = as_array(ctx.saved_tensors[0]), np.zeros_like(ctx.mean)
        operands = as_array(gradient), ctx.gate, values
        d_bias, products = launch.centred_sums(*operands, nothing, ctx.mean)
        d_weight = products * ctx.precision
        slope = shift = nothing
        if ctx.training:
            slope = -ctx.gain * ctx.precision * d_weight / len(values)
            shift = -ctx.gain * d_bias / len(values) - slope * ctx.mean
        d_h = launch.combine_columns(*operands, ctx.gain, slope, shift)
        return _gradients(ctx, d_h, d_weight, d_bias)


def propagate(
    matrix: SparseMatrix,
    h: Tensor,
    scale: float,
    plus: Tensor | None,
    bias: Tensor | None,
    activation: Activation,
) -> Tensor:
    gate = _gate(activation, matrix.shape[0], h.shape[1])
    run = _Propagate.apply if torch.is_grad_enabled() else _propagate
    return run(h, plus, bias, matrix, scale, gate)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None, activation: Activation) -> Tensor:
    return convolve(None, x, weight, None, bias, activation)


def project(features: SparseMatrix, weight: Tensor) -> Tensor:
    """features · weight. Do not change the result in place.

    Validation computes this product with the weights that the next epoch starts from. So a call
    with no gradient stores its result, and the next call with the same weights reuses it.
    """
    if torch.is_grad_enabled():
        return _Project.apply(weight, features)
    product = launch.sparse_product(features.row_arrays, as_array(weight))
    features.last_products.append((as_array(weight).copy(), product))
    return torch.from_numpy(product)


def convolve(
    matrix: SparseMatrix | None,
    x: Tensor,
    weight: Tensor,
    self_weight: Tensor | None,
    bias: Tensor | None,
    activation: Activation,
) -> Tensor:
    gate = _gate(activation, x.shape[0], weight.shape[1])
    run = _Layer.apply if torch.is_grad_enabled() else _layer
    return run(x, weight, self_weight, bias, matrix, gate)


def activate(h: Tensor, activation: Activation) -> Tensor:
    return _Activate.apply(h, _gate(activation, *h.shape))


def elu(h: Tensor) -> Tensor:
    return _Elu.apply(h)


def batch_norm(h: Tensor, norm: torch.nn.BatchNorm1d, activation: Activation) -> Tensor:
    # A diverging run is reported by its loss, not by NumPy's warnings.
    with np.errstate(all="ignore"):
        return _BatchNorm.apply(h, norm.weight, norm.bias, norm, _gate(activation, *h.shape))
