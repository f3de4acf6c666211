"""Encode raw features as one matrix. The encoding is fitted once, and kept as JSON values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from dropedge_lab.datasets.assembly.names import natural_order, quoted, quoted_list, renumbered
from dropedge_lab.errors import InputError

Matrix: TypeAlias = np.ndarray | sp.sparray
Encoding = Mapping[str, Any]

COLUMN_KINDS = ("number", "category", "date", "tags", "vector", "text")
NUMBER, CATEGORY, DATE, TAGS, VECTOR, TEXT = COLUMN_KINDS
FILE, INDICES, STRUCTURE, MATRIX = "file", "indices", "structure", "matrix"
# Models compute in float32.
LARGEST = float(np.finfo(np.float32).max)
# A column with at most this share of non-zeros is not centred, which would fill it.
_SPARSE_SHARE = 0.2
_VALUES_AT_ONCE = 1 << 22


@dataclass(frozen=True, eq=False)
class Feature:
    """One column or file, as it was read.

    kind:   one of COLUMN_KINDS; FILE or INDICES for `dataset.features`; STRUCTURE for degrees;
            MATRIX for numbers that are used as they are.
    values: N×k numbers, with NaN for a gap; a date is seconds since 1970 (UTC). For a category or
            text, each node's number among `categories`, with −1 for a gap. For tags, a sparse
            matrix of 0 and 1 with a column for each of `categories`.
    is_asked_for: the user named it, so it is kept even if it gives the label away.
    """

    name: str
    kind: str
    values: Matrix
    categories: Sequence[str] = ()
    is_asked_for: bool = False


def structure(adjacency: sp.csr_array, periods: np.ndarray | None = None) -> Feature:
    """Features for a graph with none: log(1 + degree), and its neighbours' mean, min and max.

    periods: those of a split by time. Each node's values are then as its own period ends.
    """
    values = _degree_statistics(adjacency)
    if periods is not None:
        for last in (1, 0):
            nodes = np.flatnonzero(periods <= last)
            values[nodes] = _degree_statistics(adjacency[nodes][:, nodes])
    return Feature("degrees", STRUCTURE, values)


def _degree_statistics(adjacency: sp.csr_array) -> np.ndarray:
    degrees = np.diff(adjacency.indptr)
    own, linked = np.log1p(degrees), degrees > 0
    theirs, starts = own[adjacency.indices], adjacency.indptr[:-1][linked]
    values = np.zeros((own.size, 4))
    values[:, 0] = own
    for column, reduction in enumerate((np.add, np.minimum, np.maximum), start=1):
        values[linked, column] = reduction.reduceat(theirs, starts)
    values[linked, 1] /= degrees[linked]
    return values.round(9)  # Rounded, so equal means are equal.


def as_known_to(feature: Feature, nodes: np.ndarray) -> Feature:
    """The feature without the categories, or the highest indices, that only other nodes have."""
    values = feature.values
    if feature.kind == INDICES:
        return replace(feature, values=values[:, : values[nodes].indices.max(initial=0) + 1])
    if feature.kind != CATEGORY:
        return feature
    names = np.array(feature.categories, object)[np.setdiff1d(values[nodes], [-1])]
    known = names[natural_order(names)].tolist()
    return replace(feature, values=renumbered(values, feature.categories, known), categories=known)


def first_unusable(values: Matrix) -> tuple[int, int] | None:
    """The row and column of a value that is missing, infinite or past float32."""
    numbers = values if isinstance(values, np.ndarray) else values.data
    if not numbers.size or -LARGEST <= float(numbers.min()) <= float(numbers.max()) <= LARGEST:
        return None
    first = np.argmin(np.abs(numbers) <= np.float64(LARGEST))
    if isinstance(values, np.ndarray):
        return divmod(int(first), values.shape[1])
    entries = sp.coo_array(values)
    return int(entries.row[first]), int(entries.col[first])


def fit_encoding(feature: Feature, train: np.ndarray, *, fills: bool = False) -> Encoding:
    """Choose how to encode a feature: its scaling, from the `train` rows, or its categories.

    Categories come from all rows, so that the width is the same for every split.

    fills: also keep a value for empty cells: the training rows' mean, or commonest category.
    """
    named: dict[str, Any] = {"name": feature.name, "kind": feature.kind}
    if fills and feature.kind != STRUCTURE and isinstance(feature.values, np.ndarray):
        named["fill"] = _typical(feature, train)
        feature = _filled(feature, named)[0]
    if feature.kind == CATEGORY:
        return named | {"width": len(feature.categories), "categories": list(feature.categories)}
    named["width"] = int(feature.values.shape[1])
    if feature.kind not in (MATRIX, INDICES):
        shift, scale = _scaling(feature.values[train])
        named |= {"shift": shift.tolist()} if shift.any() else {}
        named |= {"scale": scale.tolist()} if (scale != 1).any() else {}
    return named


def _typical(feature: Feature, train: np.ndarray) -> str | list[float]:
    rows = np.asarray(feature.values[train])
    if feature.kind == CATEGORY:
        return ["", *feature.categories][np.bincount(rows[rows >= 0] + 1, minlength=1).argmax()]
    present = np.maximum(np.count_nonzero(~np.isnan(rows), axis=0), 1)
    return list(map(float, np.nansum(rows, axis=0, dtype=np.float64) / present))


def _filled(feature: Feature, encoding: Encoding) -> tuple[Feature, int]:
    """The feature with no empty cells, and the number of nodes that had one."""
    values = feature.values
    if not isinstance(values, np.ndarray) or feature.kind == MATRIX:
        return feature, 0
    gaps = values < 0 if feature.kind == CATEGORY else np.isnan(values)
    if not gaps.any():
        return feature, 0
    count = int(gaps.reshape(len(gaps), -1).any(1).sum())
    # A model that was trained with no empty cells kept no filling. Its scaling has the means.
    filling = encoding.get("fill", encoding.get("shift", 0))
    if feature.kind == CATEGORY:
        if not filling:
            return feature, count
        names = [*dict.fromkeys([*feature.categories, filling])]
        feature, filling = replace(feature, categories=names), names.index(filling)
    elif np.shape(filling) not in ((), values.shape[1:]):
        filling = 0  # The wrong width, which is reported next.
    return replace(feature, values=np.where(gaps, filling, values)), count


def treatment(encoding: Encoding) -> str:
    """What the encoding does, in a few words."""
    kind, width = encoding["kind"], encoding["width"]
    if kind == CATEGORY:
        return f"one-hot, {width:,} categories"
    action = "kept as given"
    if "shift" in encoding:
        action = "standardised by the training rows"
    elif "scale" in encoding:
        action = "scaled by the training rows, zeros kept"
    if kind == STRUCTURE:
        return f"{width} values in place of features, {action}"
    return action if kind == NUMBER else f"{width:,} values, {action}"


def encode(
    features: Sequence[Feature], encodings: Sequence[Encoding], nodes: int, notes: list[str]
) -> Matrix:
    """Apply the encodings, to give N×F float32 features: sparse unless most are non-zero.

    Values that cannot be encoded are reported in `notes`.
    """
    given = {(feature.name, feature.kind): feature for feature in features}
    parts, gaps = [], {}
    for encoding in encodings:
        feature = given.get((encoding["name"], encoding["kind"]))
        if feature is None:
            raise InputError(
                f"The model was trained with the features {quoted(encoding['name'])} "
                f"({encoding['kind']}), which this graph lacks; give them in the same form."
            )
        feature, gaps[feature.name] = _filled(feature, encoding)
        convert = _one_hot if feature.kind == CATEGORY else _scaled
        parts.append(convert(feature, encoding, notes))
    if total := sum(gaps.values()):
        names = quoted_list([name for name, count in gaps.items() if count])
        notes.append(f"{total:,} empty cells of {names} were filled from the training rows.")
    if not parts:
        return np.empty((nodes, 0), np.float32)
    filled = sum(int(np.count_nonzero(p) if isinstance(p, np.ndarray) else p.nnz) for p in parts)
    if 2 * filled > nodes * sum(part.shape[1] for part in parts):
        dense = [part if isinstance(part, np.ndarray) else part.toarray() for part in parts]
        return dense[0] if len(dense) == 1 else np.hstack(dense)
    if len(parts) == 1:
        return sp.csr_array(parts[0])
    return sp.hstack([sp.csc_array(part) for part in parts], format="csc").tocsr()


def _scaling(rows: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each column's shift and scale, to mean 0 and standard deviation 1.

    A 0/1, sparse or constant column is not shifted, and is only scaled down into [−1, 1].
    """
    if not isinstance(rows, np.ndarray):
        largest = abs(rows).max(axis=0).toarray().ravel().astype(np.float64)
        return np.zeros_like(largest), np.maximum(largest, 1)
    low, high = rows.min(0).astype(np.float64), rows.max(0).astype(np.float64)
    filled = np.count_nonzero(rows, axis=0)
    centred = (filled > _SPARSE_SHARE * len(rows)) & (filled > (rows == 1).sum(0)) & (low < high)
    shift, scale = np.zeros_like(low), np.maximum(np.maximum(high, -low), 1)
    columns, step = np.flatnonzero(centred), max(1, _VALUES_AT_ONCE // len(rows))
    for start in range(0, columns.size, step):
        some = columns[start : start + step]
        values = np.ascontiguousarray(rows[:, some].T, np.float64)
        shift[some], scale[some] = values.mean(1), values.std(1)
    return shift, np.where(scale > 0, scale, 1)


def _scaled(feature: Feature, encoding: Encoding, notes: list[str]) -> Matrix:
    values, width = feature.values, encoding["width"]
    if feature.kind == INDICES and values.shape[1] != width:
        values = sp.csr_array(values, copy=True)
        values.resize(values.shape[0], width)
        if lost := sp.csr_array(feature.values).nnz - values.nnz:
            notes.append(f"{lost:,} feature indices above {width - 1:,} are new, and were ignored.")
    if values.shape[1] != width:
        raise InputError(
            f"The model was trained with {width:,} values a node in {quoted(feature.name)}, but "
            f"this graph has {values.shape[1]:,}; give the same features."
        )
    if not {"shift", "scale"} & encoding.keys():
        return values.astype(np.float32, copy=False)
    shift = np.array(encoding.get("shift", 0.0))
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


def _one_hot(feature: Feature, encoding: Encoding, notes: list[str]) -> Matrix:
    known = encoding["categories"]
    columns = renumbered(feature.values, feature.categories, known)
    rows = np.flatnonzero(columns >= 0)
    if unseen := sorted({*feature.categories} - {*known}):
        notes.append(
            f"Column {quoted(feature.name)} has categories that training never saw, encoded as "
            f"all zeros: {quoted_list(unseen)}."
        )
    entries = np.ones(rows.size, np.float32), (rows, columns[rows])
    return sp.csc_array(entries, shape=(len(columns), len(known)))
