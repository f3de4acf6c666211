"""Rescale a matrix by its own statistics, on the CPU's kernels where they apply."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from dropedge_lab.ops import launch, plain
from dropedge_lab.ops.device import kernel_threads, uses_kernels
from dropedge_lab.ops.kernels import rows as kernels
from dropedge_lab.ops.launch import Gate, as_array
from dropedge_lab.ops.plain import NO_ACTIVATION, Activation


def pair_norm(
    h: Tensor, scale: float, epsilon: float, activation: Activation = NO_ACTIVATION
) -> Tensor:
    """activation(scale·C/√(ε + meanᵢ‖Cᵢ‖²)), where C is `h` less its column means."""
    if uses_kernels(h):
        gate = Gate.draw(activation, len(h), h.shape[1], remember=torch.is_grad_enabled())
        return _PairNorm.apply(h, scale, epsilon, gate)
    centred = h - h.mean(0)
    gain = scale * (epsilon + centred.square().sum() / len(h)).rsqrt()
    return plain.activate(centred * gain, activation)


def scale_rows(h: Tensor, scale: float, power: float, epsilon: float, *, centre: bool) -> Tensor:
    """scale·hᵢ/(ε + vᵢ)^power, where vᵢ is row i's variance if `centre`, else its mean square."""
    if uses_kernels(h):
        return _ScaleRows.apply(h, scale, power, epsilon, centre)
    spread = h.var(1, correction=0, keepdim=True) if centre else h.square().mean(1, keepdim=True)
    return h * (scale * (epsilon + spread) ** -power)


def unit_rows(h: Tensor) -> Tensor:
    """Each row at length 1. A row of zeros stays."""
    return scale_rows(h, h.shape[1] ** -0.5, 0.5, 1e-16, centre=False)


class _PairNorm(Function):
    @staticmethod
    def forward(ctx: Any, h: Tensor, scale: float, epsilon: float, gate: Gate) -> Tensor:
        values, ctx.gate = as_array(h), gate
        # A diverging run is reported by its loss, not by NumPy's warnings.
        with np.errstate(all="ignore"):
            ctx.mean, variance = launch.moments(values)
            ctx.square = epsilon + variance.sum()
            ctx.gain = np.full_like(variance, scale / np.sqrt(ctx.square))
            affine = np.stack([-ctx.mean * ctx.gain, ctx.gain])
        ctx.save_for_backward(h)
        return torch.from_numpy(launch.activate(values, gate, affine))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        values = as_array(ctx.saved_tensors[0])
        operands = as_array(gradient), ctx.gate, values
        with np.errstate(all="ignore"):
            sums = launch.centred_sums(*operands, np.zeros_like(ctx.mean), ctx.mean) / len(values)
            slope = -ctx.gain * sums[1].sum() / ctx.square
            shift = -ctx.gain * sums[0] - slope * ctx.mean
            d_h = launch.combine_columns(*operands, ctx.gain, slope, shift)
        return torch.from_numpy(d_h), None, None, None


class _ScaleRows(Function):
    @staticmethod
    def forward(ctx: Any, h: Tensor, *settings: Any) -> Tensor:
        scale, ctx.power, epsilon, centre = settings
        out, ctx.statistics = launch.empty(*h.shape), np.empty((len(h), 3), np.float32)
        numbers = map(np.float32, (scale, ctx.power, epsilon, centre))
        kernels.scale_rows(kernel_threads(), out, ctx.statistics, as_array(h), *numbers)
        ctx.save_for_backward(h)
        return torch.from_numpy(out)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        d_h, given = launch.empty(*gradient.shape), map(as_array, (*ctx.saved_tensors, gradient))
        power = np.float32(ctx.power)
        kernels.scale_rows_gradient(kernel_threads(), d_h, ctx.statistics, *given, power)
        return torch.from_numpy(d_h), None, None, None, None
