"""A sparse product in which each head has its own weights, and its gradients."""

from typing import Any

import numpy as np
from numba import njit

kernel = njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})


@kernel
def weighted_sum(out: Any, indptr: Any, indices: Any, weights: Any, z: Any) -> None:
    for row in range(len(out)):
        for entry in range(np.uint32(indptr[row]), np.uint32(indptr[row + 1])):
            column = np.uint32(indices[entry])
            for head in range(z.shape[1]):
                weight = weights[entry, head]
                for lane in range(z.shape[2]):
                    out[row, head, lane] += weight * z[column, head, lane]


@kernel
def weighted_sum_gradients(
    d_weights: Any, d_z: Any, indptr: Any, indices: Any, weights: Any, z: Any, gradient: Any
) -> None:
    for row in range(len(gradient)):
        for entry in range(np.uint32(indptr[row]), np.uint32(indptr[row + 1])):
            column = np.uint32(indices[entry])
            for head in range(z.shape[1]):
                weight, product = weights[entry, head], np.float32(0)
                for lane in range(z.shape[2]):
                    product += gradient[row, head, lane] * z[column, head, lane]
                    d_z[column, head, lane] += weight * gradient[row, head, lane]
                d_weights[entry, head] = product
