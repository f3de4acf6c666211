"""Scaling each row by its own spread. `statistics` holds a row's centre, spread and factor."""

from typing import Any

import numpy as np
from numba import njit

from dropedge_lab.ops.kernels.blocks import BLOCK, share
from dropedge_lab.ops.kernels.threads import done_on_threads, kernel, this_call

# Sums may be reordered, which lets them use vectors. NaN and infinity keep their meaning.
_summing = njit(_nrt=False, error_model="numpy", fastmath={"reassoc", "contract"})


@_summing
def _mean(h: Any, row: int) -> Any:
    total = np.float32(0)
    for column in range(h.shape[1]):
        total += h[row, column]
    return total / np.float32(h.shape[1])


@_summing
def _mean_product(left: Any, right: Any, row: int, centre: Any) -> Any:
    total = np.float32(0)
    for column in range(left.shape[1]):
        total += (left[row, column] - centre) * (right[row, column] - centre)
    return total / np.float32(left.shape[1])


@kernel
def scale_rows(
    part: int,
    parts: int,
    out: Any,
    statistics: Any,
    h: Any,
    scale: Any,
    power: Any,
    epsilon: Any,
    centre: Any,
) -> None:
    if done_on_threads(part, parts, this_call()):
        return
    for first in share(part, parts, len(out)):
        for row in range(first, min(first + BLOCK, len(out))):
            mean = _mean(h, row) if centre else np.float32(0)
            spread = epsilon + _mean_product(h, h, row, mean)
            factor = scale * spread**-power
            statistics[row, 0], statistics[row, 1], statistics[row, 2] = mean, spread, factor
            for column in range(h.shape[1]):
                out[row, column] = factor * h[row, column]


@kernel
def scale_rows_gradient(
    part: int, parts: int, d_h: Any, statistics: Any, h: Any, gradient: Any, power: Any
) -> None:
    if done_on_threads(part, parts, this_call()):
        return
    for first in share(part, parts, len(h)):
        for row in range(first, min(first + BLOCK, len(h))):
            mean, spread, factor = statistics[row, 0], statistics[row, 1], statistics[row, 2]
            along = _mean_product(gradient, h, row, np.float32(0))
            slope = np.float32(-2) * power * factor * along / spread
            for column in range(h.shape[1]):
                own = factor * gradient[row, column]
                d_h[row, column] = own + slope * (h[row, column] - mean)
