"""Long vectors and matrices, scaled: an embedding keeps its shape, and counts keep their zeros."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from dropedge_lab.datasets.assembly.encoders.encoder import (
    Encoder,
    Encoding,
    Fitting,
    check_width,
    own_width,
)
from dropedge_lab.datasets.assembly.features import (
    INDICES,
    MATRIX,
    NUMBER,
    SPARSE_SHARE,
    STRUCTURE,
    Feature,
    Matrix,
)

_VALUES_AT_ONCE = 1 << 22


class Scales(Encoder):
    def fit(self, feature: Feature, fitting: Fitting) -> dict[str, Any]:
        values = feature.values
        fitted: dict[str, Any] = {"width": int(values.shape[1])}
        if feature.kind == INDICES and len(fitting.seen) < values.shape[0]:
            fitted["width"] = int(values[fitting.seen].indices.max(initial=0)) + 1
        if feature.kind not in (MATRIX, INDICES):
            shift, scale = _scaling(values[fitting.train])
            fitted |= {"shift": shift.tolist()} if shift.any() else {}
            fitted |= {"scale": scale.tolist()} if (scale != 1).any() else {}
        return fitted

    def apply(self, feature: Feature, encoding: Encoding, notes: list[str]) -> Matrix:
        values, width = feature.values, own_width(encoding)
        if feature.kind == INDICES:
            values = _cut_to(values, width, notes)
        else:
            check_width(feature, width)
        shift = np.array(encoding.get("shift", 0.0))
        if feature.gaps.any():
            # Version 1 could save a `fill` of its own.
            values = np.where(np.isnan(values), encoding.get("fill", shift), values)
        if not {"shift", "scale"} & encoding.keys():
            return values.astype(np.float32, copy=False)
        scale = np.array(encoding.get("scale", np.ones(width)))
        if not isinstance(values, np.ndarray) and not shift.any():
            rows = sp.csr_array(values)
            data = (rows.data / scale[rows.indices]).astype(np.float32)
            return sp.csr_array((data, rows.indices, rows.indptr), rows.shape)
        result, step = np.empty(values.shape, np.float32), max(1, _VALUES_AT_ONCE // width)
        for start in range(0, len(result), step):
            some = values[start : start + step]
            result[start : start + step] = (
                (some if isinstance(some, np.ndarray) else some.toarray()) - shift
            ) / scale
        return result

    def treatment(self, encoding: Encoding) -> str:
        action, width = "kept as given", own_width(encoding)
        if "shift" in encoding:
            action = "standardised by the training rows"
        elif "scale" in encoding:
            action = "scaled by the training rows, zeros kept"
        if encoding["kind"] == STRUCTURE:
            return f"{width} values in place of features, {action}"
        return action if encoding["kind"] == NUMBER else f"{width:,} values, {action}"


def _scaling(rows: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each column's shift and scale, to mean 0 and standard deviation 1.

    A 0/1, sparse or constant column is not shifted, and is only scaled down into [−1, 1].
    """
    if not isinstance(rows, np.ndarray):
        largest = abs(rows).max(axis=0).toarray().ravel().astype(np.float64)
        return np.zeros_like(largest), np.maximum(largest, 1)
    low, high = (np.nan_to_num(end.reduce(rows)).astype(np.float64) for end in (np.fmin, np.fmax))
    gaps = np.isnan(rows).sum(0)
    filled = np.count_nonzero(rows, axis=0) - gaps
    is_dense = filled > SPARSE_SHARE * (len(rows) - gaps)
    columns = np.flatnonzero(is_dense & (filled > (rows == 1).sum(0)) & (low < high))
    shift, scale = np.zeros_like(low), np.maximum(np.maximum(high, -low), 1)
    step = max(1, _VALUES_AT_ONCE // len(rows))
    for start in range(0, columns.size, step):
        some = columns[start : start + step]
        values = np.ascontiguousarray(rows[:, some].T, np.float64)
        shift[some], scale[some] = np.nanmean(values, 1), np.nanstd(values, 1)
    return shift, np.where(scale > 0, scale, 1)


def _cut_to(values: Matrix, width: int, notes: list[str]) -> sp.csr_array:
    """Lists of indices, which in another graph may stop lower or go higher."""
    cut = sp.csr_array(values, copy=True)
    cut.resize(values.shape[0], width)
    if lost := sp.csr_array(values).nnz - cut.nnz:
        notes.append(f"{lost:,} feature indices above {width - 1:,} are new, and were ignored.")
    return cut
