"""Check a graph that is given as arrays. Errors name the array and the row."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import ArrayLike

from dropedge_lab.arrays import as_array, whole_numbers
from dropedge_lab.datasets.assembly.classes import merged
from dropedge_lab.datasets.assembly.column import Column
from dropedge_lab.datasets.assembly.features import LARGEST, MATRIX, Feature, Matrix, first_unusable
from dropedge_lab.datasets.assembly.limits import check_limit
from dropedge_lab.datasets.assembly.names import distinct, quoted
from dropedge_lab.datasets.assembly.source import Source
from dropedge_lab.datasets.assembly.tasks import CLASSES, MULTILABEL, joined
from dropedge_lab.datasets.assembly.times import read_times
from dropedge_lab.errors import InputError
from dropedge_lab.graph import SPLIT_PARTS, as_text, directed
from dropedge_lab.tasks.task import UNLABELLED, Origin


def array_source(
    where: str,
    nodes: int,
    ends: Sequence[ArrayLike],
    *,
    weights: ArrayLike | None = None,
    features: Any = None,
    labels: ArrayLike | None = None,
    class_names: ArrayLike | None = None,
    ids: ArrayLike | None = None,
    masks: Sequence[ArrayLike] | None = None,
    times: ArrayLike | None = None,
    notes: Sequence[str] = (),
    roles: Mapping[str, str | None] | None = None,
) -> Source:
    """Check the arrays of a graph, and collect them in a `Source`.

    where:    the graph's name or file, for messages.
    ends:     the edges' sources, and their targets.
    features: used as they are.
    masks:    for training, validation and test; each N or K×N.
    """
    tails, heads = (whole_numbers(f"{where}: the edges' ends", end) for end in ends)
    check_limit(where, "nodes", nodes)
    check_limit(where, "edges", tails.size)
    outside = (tails < 0) | (heads < 0) | (tails >= nodes) | (heads >= nodes)
    for row in np.flatnonzero(outside)[:1]:
        raise InputError(
            f"{where}: edge {row} joins {tails[row]} and {heads[row]}, but the nodes are "
            f"0…{nodes - 1}; number them from 0, or remove the edge."
        )
    if weights is not None:
        what = f"{where}: the edge weights"
        weights = np.asarray(_numbers(what, as_array(what, weights)))
        if weights.shape != tails.shape:
            raise InputError(f"{where}: {tails.size:,} edges need one weight each.")
        for row in np.flatnonzero(~((weights >= 0) & (weights <= np.float64(LARGEST))))[:1]:
            raise InputError(
                f"{where}: the edge from row {tails[row]} to {heads[row]} has weight "
                f"{weights[row]:g}; give a finite one of 0 or more."
            )
    given = []
    if features is not None:
        given = [Feature("features", MATRIX, checked_matrix(f"{where}: features", features, nodes))]
    roles = roles or {}

    def origin(role: str) -> Origin:
        title = f"{role} {quoted(roles[role])}" if roles.get(role) else f"{role}s"
        return lambda row: f"{where}, {title}, row {row} (from 0)"

    return Source(
        where,
        *directed(nodes, tails, heads, weights),
        ids=None if ids is None else _ids(where, ids, nodes),
        labels=None
        if labels is None
        else _labels(where, labels, class_names, nodes, origin("label")),
        features=[feature for feature in given if feature.values.shape[1]],
        masks=None if masks is None else _masks(where, masks, nodes),
        notes=notes,
        roles=roles,
        times=None
        if times is None
        else read_times(_column(where, "time", times, nodes, origin("time"))),
    )


def checked_matrix(where: str, given: Any, nodes: int, *, gaps: bool = False) -> Matrix:
    """Return `given` as a dense or CSR matrix, if it is N×F finite numbers.

    gaps: a dense one may have NaN, to be filled.
    """
    matrix = given if sp.issparse(given) else as_array(where, given)
    if matrix.ndim == 1:
        matrix = matrix.reshape(-1, 1)
    if matrix.ndim != 2 or matrix.shape[0] != nodes:
        raise InputError(
            f"{where} has shape {matrix.shape}; give one row for each of {nodes:,} nodes."
        )
    check_limit(where, "features", matrix.shape[1], "reduce them")
    matrix = _numbers(where, sp.csr_array(matrix) if sp.issparse(matrix) else matrix)
    has_gaps = gaps and isinstance(matrix, np.ndarray)
    if bad := first_unusable(np.where(np.isnan(matrix), 0, matrix) if has_gaps else matrix):
        raise InputError(
            f"{where}, row {bad[0]}, column {bad[1]} (from 0): {matrix[bad]:g} is not a finite "
            "float32; fill in a value."
        )
    return matrix


def _numbers(where: str, values: Matrix) -> Matrix:
    if values.dtype.kind not in "biuf":
        raise InputError(f"{where} must be real numbers; got {values.dtype.name} values.")
    return values.astype(np.result_type(values.dtype, np.float32), copy=False)


def _one_per_node(where: str, what: str, given: ArrayLike, nodes: int) -> np.ndarray:
    # As objects, since NumPy would turn the NaN in a list of names into the name "nan".
    dtype = object if isinstance(given, list | tuple) else None
    values = as_array(f"{where}: the {what}s", given, dtype)
    if values.shape not in ((nodes,), (nodes, 1)):
        raise InputError(
            f"{where}: {nodes:,} nodes need one {what} each; got shape {values.shape}."
        )
    if values.dtype == object and any(isinstance(each, list | np.ndarray) for each in values.flat):
        raise InputError(f"{where}: the {what}s: the rows differ in length; give each node one.")
    return values.reshape(nodes)


def _column(where: str, what: str, given: ArrayLike, nodes: int, origin: Origin) -> Column:
    cells = _one_per_node(where, what, given, nodes)
    missing = pd.isna(cells)
    kind = pd.api.types.infer_dtype(cells[~missing]) if cells.dtype.kind != "T" else "string"
    if kind not in ("integer", "floating", "mixed-integer-float"):
        return Column(
            *merged(*distinct(np.where(missing, "", as_text(cells)).astype(object))), origin
        )
    codes = np.full(nodes, UNLABELLED)
    present = cells[~missing].astype(np.int64 if kind == "integer" else np.float64)
    numbers, codes[~missing] = np.unique(present, return_inverse=True)
    values = [str(int(each) if each % 1 == 0 else each) for each in numbers.tolist()]
    return Column(codes, values, origin, is_array=True)


def _labels(where: str, given: Any, names: ArrayLike | None, nodes: int, origin: Origin) -> Column:
    texts = [] if names is None else as_text(names).ravel().tolist()
    if isinstance(given, list | tuple) and any(map(_is_names, given)):
        given = [str(sorted(map(str, each))) if _is_names(each) else each for each in given]
        return replace(_column(where, "label", given, nodes, origin), task=MULTILABEL)
    if sp.issparse(given):
        given = given.toarray()
    rows = as_array(f"{where}: the labels", given, object if isinstance(given, list) else None)
    if rows.ndim == 2 and rows.shape[0] == nodes and rows.shape[1] > 1:
        return _label_matrix(where, np.asarray(given), texts, origin)
    column = _column(where, "label", given, nodes, origin)
    if not (texts and column.is_array):
        return column
    numbers = whole_numbers(f"{where}: the labels", np.append(column.numbers(), -1))[column.codes]
    for row in np.flatnonzero(numbers >= len(texts))[:1]:
        raise InputError(
            f"{where}: row {row} has label {numbers[row]}, but there are {len(texts)} class names; "
            "give one for each class, from 0."
        )
    return Column(np.maximum(numbers, UNLABELLED), texts, origin, task=CLASSES)


def _is_names(label: object) -> bool:
    """Whether one node's label is several: a set, or a list of text."""
    is_list = isinstance(label, list | tuple) and all(isinstance(each, str) for each in label)
    return is_list or isinstance(label, set | frozenset)


def _label_matrix(where: str, given: np.ndarray, names: list[str], origin: Origin) -> Column:
    """N×L of 0 and 1 as a column of lists. A row of −1 or NaN has no labels known."""
    matrix = np.asarray(_numbers(f"{where}: a matrix of labels", given))
    unknown = (np.isnan(matrix) | (matrix == UNLABELLED)).all(1)
    for row in np.flatnonzero(~unknown & ((matrix != 0) & (matrix != 1)).any(1))[:1]:
        raise InputError(
            f"{origin(row)}: several labels must each be 0 or 1, or all −1 or NaN if unknown. "
            "Regression takes one number for each node."
        )
    names = names or [*map(str, range(matrix.shape[1]))]
    if len(names) != matrix.shape[1]:
        raise InputError(f"{where}: {matrix.shape[1]:,} labels need one class name each.")
    codes = np.full(len(matrix), UNLABELLED)
    rows, codes[~unknown] = np.unique(matrix[~unknown] == 1, axis=0, return_inverse=True)
    if (rows.sum(1) == 1).all():  # One-hot classes.
        return Column(np.where(unknown, UNLABELLED, matrix.argmax(1)), names, origin, task=CLASSES)
    return Column(codes, joined(rows, names), origin, task=MULTILABEL, names=names)


def _ids(where: str, given: ArrayLike, nodes: int) -> np.ndarray:
    ids = as_text(_one_per_node(where, "id", given, nodes))
    for row in np.flatnonzero(pd.Index(ids.astype(object)).duplicated())[:1]:
        raise InputError(
            f"{where}: rows {np.argmax(ids == ids[row])} and {row} have the same id "
            f"{quoted(ids[row])}; give each node its own."
        )
    return ids


def _masks(where: str, given: Sequence[ArrayLike], nodes: int) -> np.ndarray:
    masks = [np.atleast_2d(np.asarray(mask)) for mask in given]
    splits = max(map(len, masks))
    for part, mask in zip(SPLIT_PARTS, masks, strict=True):
        if mask.shape not in ((1, nodes), (splits, nodes)) or not np.isin(mask, (0, 1)).all():
            raise InputError(
                f"{where}: the {part} mask must be {nodes:,} booleans for each split; got "
                f"{mask.dtype.name} values of shape {mask.shape}."
            )
    return np.stack([np.broadcast_to(mask.astype(bool), (splits, nodes)) for mask in masks], axis=1)
