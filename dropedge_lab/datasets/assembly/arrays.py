"""Check a graph that is given as arrays. Errors name the array and the row."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import ArrayLike

from dropedge_lab.datasets.assembly.classes import merged
from dropedge_lab.datasets.assembly.features import LARGEST, MATRIX, Feature, Matrix, first_unusable
from dropedge_lab.datasets.assembly.limits import check_limit
from dropedge_lab.datasets.assembly.names import distinct, quoted
from dropedge_lab.datasets.assembly.source import Source
from dropedge_lab.errors import InputError
from dropedge_lab.graph import SPLIT_PARTS, UNLABELLED, as_array, as_text, undirected, whole_numbers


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
    codes, names = (None, []) if labels is None else _classes(where, labels, class_names, nodes)
    return Source(
        where,
        *undirected(nodes, tails, heads, weights),
        ids=None if ids is None else _ids(where, ids, nodes),
        labels=codes,
        class_names=names,
        features=[feature for feature in given if feature.values.shape[1]],
        masks=None if masks is None else _masks(where, masks, nodes),
        notes=notes,
        roles=roles or {},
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


def _classes(
    where: str, given: ArrayLike, names: ArrayLike | None, nodes: int
) -> tuple[np.ndarray, list[str]]:
    """Each node's class index, −1 if it has none, and the names of the classes."""
    labels = _one_per_node(where, "label", given, nodes)
    missing = pd.isna(labels)
    kind = pd.api.types.infer_dtype(labels[~missing]) if labels.dtype.kind != "T" else "string"
    if kind not in ("integer", "floating", "mixed-integer-float"):
        return merged(*distinct(np.where(missing, "", as_text(labels)).astype(object)))
    numbers = np.full(nodes, UNLABELLED)
    present = labels[~missing].astype(np.int64 if kind == "integer" else np.float64)
    numbers[~missing] = whole_numbers(f"{where}: the labels", present)
    known = numbers >= 0
    if names is None:
        classes, numbers[known] = np.unique(numbers[known], return_inverse=True)
        return np.where(known, numbers, UNLABELLED), list(map(str, classes))
    texts = as_text(names).ravel().tolist()
    for row in np.flatnonzero(numbers >= len(texts))[:1]:
        raise InputError(
            f"{where}: row {row} has label {numbers[row]}, but there are {len(texts)} class names; "
            "give one for each class, from 0."
        )
    return np.where(known, numbers, UNLABELLED), texts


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
