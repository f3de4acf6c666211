"""Sampling edges and renormalising what is left, each in time linear in the edges."""

from typing import Any

import numpy as np
from numba import njit

from dropedge_lab.ops.compiling import compiled
from dropedge_lab.ops.kernels.blocks import allocating

_DRAWS_AT_ONCE = 512


@compiled
def choose(chosen: Any, count: Any, seed: Any) -> None:
    """Mark exactly `count` items, every subset being equally likely (selection sampling)."""
    draws = np.empty(_DRAWS_AT_ONCE, np.int64)
    for first in range(0, len(chosen), _DRAWS_AT_ONCE):
        size = min(_DRAWS_AT_ONCE, len(chosen) - first)
        # SplitMix64, in a loop of its own, which can use vectors.
        for place in range(size):
            state = seed + np.uint64(first + place + 1) * np.uint64(0x9E3779B97F4A7C15)
            bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            uniform = np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(12)) * 2.0**-52
            draws[place] = np.int64(uniform * (len(chosen) - first - place))
        for place in range(size):
            take = draws[place] < count
            chosen[np.uint64(first + place)] = take
            count -= take


@compiled
def renormalize(
    csr: Any,
    turned: Any,
    order: Any,
    keep: Any,
    directed: bool,
    loop: float,
    both_sides: bool,
    identity: float,
) -> Any:
    """The kept entries of `csr`, normalised, and their transpose; see `Normalization`.

    `turned` is the transpose of `csr`, and `order` gives each of its entries' place in `csr`.
    """
    kept, turned_keep = 0, np.empty_like(keep)
    for entry in range(len(keep)):
        kept += keep[entry]
        turned_keep[entry] = keep[np.uint32(order[entry])]
    left = right = _row_factors(csr, keep, loop, both_sides)
    if not both_sides:
        right = np.ones_like(left)
    elif directed:
        right = _row_factors(turned, turned_keep, loop, both_sides)
    diagonal = (loop * left * right + identity).astype(np.float32)
    return (
        _compact(csr, keep, kept, left, right, diagonal),
        _compact(turned, turned_keep, kept, right, left, diagonal),
    )


@allocating
def _row_factors(csr: Any, keep: Any, loop: float, both_sides: bool) -> Any:
    indptr, _, weights = csr
    factors = np.empty(len(indptr) - 1, np.float32)
    for node in range(len(factors)):
        degree = loop + _kept_weight(weights, keep, indptr[node], indptr[node + 1])
        factors[node] = 0 if degree == 0 else 1 / (np.sqrt(degree) if both_sides else degree)
    return factors


@njit(_nrt=False, fastmath={"reassoc"}, forceinline=True)
def _kept_weight(weights: Any, keep: Any, start: Any, end: Any) -> float:
    total = 0.0
    for entry in range(np.uint32(start), np.uint32(end)):
        total += weights[entry] * np.float32(keep[entry])
    return total


@allocating
def _compact(csr: Any, keep: Any, kept: int, left: Any, right: Any, diagonal: Any) -> Any:
    indptr, indices, weights = csr
    size = kept + len(diagonal)
    # Every entry is written, and overwritten unless it is kept: a branch would be mispredicted.
    columns, values = np.empty(size + 1, np.int32), np.empty(size + 1, np.float32)
    starts, end, one = np.zeros(len(indptr), np.int32), np.uint64(0), np.uint64(1)
    for node in range(len(diagonal)):
        columns[end], values[end] = node, diagonal[node]
        end += one
        own = left[node]
        for entry in range(np.uint32(indptr[node]), np.uint32(indptr[node + 1])):
            column = np.uint32(indices[entry])
            columns[end], values[end] = column, own * weights[entry] * right[column]
            end += np.uint64(keep[entry])
        starts[node + 1] = end
    return starts, columns[:size], values[:size]
