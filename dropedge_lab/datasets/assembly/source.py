"""`Source`, which every reader produces, and `assemble`, which makes a `Graph` of it."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse as sp

from dropedge_lab.datasets.assembly.checks import class_warnings, edge_warnings
from dropedge_lab.datasets.assembly.classes import without
from dropedge_lab.datasets.assembly.features import (
    COLUMN_KINDS,
    STRUCTURE,
    Feature,
    encode,
    fit_encoding,
    structure,
)
from dropedge_lab.datasets.assembly.limits import check_limit
from dropedge_lab.datasets.assembly.names import Names, quoted, quoted_list, renumbered
from dropedge_lab.datasets.assembly.notes import WARNING, MisreadWarning
from dropedge_lab.datasets.splits import (
    DEFAULT_FRACTIONS,
    cut_validation,
    random_split,
    unread_seed,
)
from dropedge_lab.errors import InputError, check_choice, check_count
from dropedge_lab.graph import SPLIT_PARTS, UNLABELLED, Cleaning, Graph, Split

Preprocessing = Mapping[str, Any]
_VERSION = 1


@dataclass(frozen=True, eq=False)
class Source:
    """A graph as it was read: nothing in it depends on the split.

    origin:   where the labels are, for messages.
    labels:   indices into `class_names`; None if there are only edges.
    masks:    the source's own splits, K×3×N.
    left_out: why each column that is not a feature was not used.
    roles:    see `Graph`.
    fills:    whether the features may have empty cells, to be filled.
    """

    origin: str
    adjacency: sp.csr_array
    cleaning: Cleaning
    ids: np.ndarray | None = None
    labels: np.ndarray | None = None
    class_names: Sequence[str] = ()
    features: Sequence[Feature] = ()
    masks: np.ndarray | None = None
    left_out: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    roles: Mapping[str, str | None] = field(default_factory=dict)
    fills: bool = False


def assemble(
    source: Source,
    name: str,
    *,
    split: str | None = None,
    split_index: int = 0,
    split_seed: int = 0,
    fractions: Sequence[float] = DEFAULT_FRACTIONS,
    unlabelled: Names = None,
    preprocessing: Preprocessing | None = None,
) -> Graph:
    """Split the nodes, fit the features' encoding on the training rows, and build the `Graph`.

    Given a saved `preprocessing`, apply that instead, and make no split.
    """
    nodes, notes, features = source.adjacency.shape[0], list(source.notes), list(source.features)
    labels = np.full(nodes, UNLABELLED) if source.labels is None else source.labels
    labels, classes = without(labels, source.class_names, unlabelled)
    notes += (WARNING + t for t in edge_warnings(source.adjacency, source.cleaning, source.ids))
    nobody = np.empty(0, np.int64)
    parts = Split(nobody, nobody, nobody, name="none")
    if preprocessing:
        if any(encoding["kind"] == STRUCTURE for encoding in _encodings(preprocessing)):
            features = [structure(source.adjacency)]
        labels = renumbered(labels, classes, preprocessing["class_names"])
        known = renumbered(np.arange(len(classes)), classes, preprocessing["class_names"])
        if unseen := [name for name, code in zip(classes, known, strict=True) if code < 0]:
            notes.append(
                f"Classes that training never saw count as unlabelled: {quoted_list(unseen)}."
            )
    elif source.labels is not None:
        _check_classes(source.origin, labels, classes)
        if unlabelled is not None and len(classes) == len(source.class_names):
            notes.append(f"{WARNING}no node's label is dataset.unlabelled={unlabelled}.")
        notes += (WARNING + text for text in class_warnings(labels, classes, source.masks))
        if _uses_given_split(source, split):
            parts = _given_split(source, labels, split_index, notes)
            if parts.val.size:
                notes += unread_seed(parts, split_seed)
            else:
                parts = cut_validation(parts, labels, fractions, split_seed)
                notes.append(
                    f"The given split has no validation set, so {parts.val.size:,} of its training "
                    "nodes became one. Its test set is kept."
                )
        else:
            check_count("With a random split, dataset.split_index", split_index, 0, 0)
            parts = random_split(labels, fractions=fractions, seed=split_seed)
        features = features or [structure(source.adjacency)]
        preprocessing = {
            "version": _VERSION,
            "class_names": classes,
            "features": [fit_encoding(each, parts.train, fills=source.fills) for each in features],
            "left_out": dict(source.left_out),
            "roles": dict(source.roles),
        }
    preprocessing = preprocessing or {}
    matrix = encode(features, preprocessing.get("features", []), nodes, notes)
    for note in notes:
        if note.startswith(WARNING):
            warnings.warn(note.removeprefix(WARNING), MisreadWarning, stacklevel=3)
    return Graph(
        source.adjacency,
        matrix,
        labels,
        parts,
        name=name,
        class_names=tuple(preprocessing.get("class_names", ())),
        cleaning=source.cleaning,
        node_ids=source.ids,
        preprocessing=preprocessing,
        notes=tuple(notes),
        roles=source.roles,
    )


def _encodings(preprocessing: Preprocessing) -> Sequence[Mapping[str, Any]]:
    if not isinstance(preprocessing, Mapping) or preprocessing.get("version") != _VERSION:
        raise InputError(
            "preprocessing must be a Graph's own `preprocessing`, from this version of "
            "dropedge-lab or an older one."
        )
    return list(preprocessing["features"])


def trained_columns(preprocessing: Preprocessing) -> dict[str, str]:
    """The name and kind of each column that a saved model was trained with."""
    encodings = _encodings(preprocessing)
    return {each["name"]: each["kind"] for each in encodings if each["kind"] in COLUMN_KINDS}


def _check_classes(origin: str, labels: np.ndarray, classes: Sequence[str]) -> None:
    fix = "the labels must be classes, not names or measurements; see dataset.label"
    check_limit(origin, "classes", len(classes), fix)
    sizes = np.bincount(labels[labels != UNLABELLED])
    present = np.flatnonzero(sizes)
    if present.size < 2:
        found = f"only one class, {quoted(classes[present[0]])}" if present.size else ""
        raise InputError(
            f"{origin} has {found or 'no labels'}; label nodes of at least two classes, "
            "or choose other labels (for dataset=csv, with dataset.label)."
        )
    if present.size > 3 and sizes.max() == 1:
        raise InputError(
            f"{origin} has {present.size:,} different labels for {sizes.sum():,} nodes, such as "
            f"{quoted(classes[present[0]])}; {fix}."
        )


def _uses_given_split(source: Source, split: str | None) -> bool:
    if split is None:
        return source.masks is not None
    given = check_choice("dataset.split", split, ("given", "random")) == "given"
    if given and source.masks is None:
        raise InputError(
            f"{source.origin} comes with no split; set dataset.split=random or, for a node table, "
            "dataset.split_column."
        )
    return given


def _given_split(source: Source, labels: np.ndarray, index: int, notes: list[str]) -> Split:
    assert source.masks is not None
    masks = source.masks[check_count("dataset.split_index", index, 0, len(source.masks) - 1)]
    if (shared := np.flatnonzero(masks.sum(0) > 1)).size:
        sets = " and ".join(np.array(SPLIT_PARTS)[masks[:, shared[0]]])
        raise InputError(
            f"{source.origin}: in split {index}, the node in row {shared[0]} is in the {sets} "
            "sets; put each node in one set at most, or set dataset.split=random."
        )
    labelled = masks & (labels != UNLABELLED)
    for part, members in zip(SPLIT_PARTS, labelled, strict=True):
        if part != "val" and not members.any():
            raise InputError(
                f"{source.origin}: the split has no labelled {part} node; mark some, or set "
                "dataset.split=random."
            )
    if count := masks.sum() - labelled.sum():
        notes.append(f"{count:,} nodes of the given split have no label, and are in no set.")
    if len(source.masks) > 1:
        notes.append(f"The source has {len(source.masks)} splits; this is split {index}.")
    train, val, test = labelled
    return Split(train, val, test, name="given", count=len(source.masks))
