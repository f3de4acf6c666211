"""`Source`, which every reader produces, and `assemble`, which makes a `Graph` of it."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import scipy.sparse as sp

from dropedge_lab.datasets.assembly.checks import (
    check_no_total,
    direction_warnings,
    edge_warnings,
)
from dropedge_lab.datasets.assembly.classes import check_split_has_each_class
from dropedge_lab.datasets.assembly.column import Column
from dropedge_lab.datasets.assembly.drift import check_drift
from dropedge_lab.datasets.assembly.encoders.encoder import Encoding
from dropedge_lab.datasets.assembly.encoding import encode, fit_encodings, gap_notes, in_order
from dropedge_lab.datasets.assembly.features import (
    COLUMN_KINDS,
    STRUCTURE,
    TEXT,
    Feature,
    structure,
)
from dropedge_lab.datasets.assembly.leaks import leaking
from dropedge_lab.datasets.assembly.names import Names, quoted, quoted_list
from dropedge_lab.datasets.assembly.notes import WARNING, MisreadWarning
from dropedge_lab.datasets.assembly.targets import check_varies, encoded, task_for
from dropedge_lab.datasets.assembly.tasks import settled
from dropedge_lab.datasets.assembly.times import split_by_time
from dropedge_lab.datasets.splits import (
    DEFAULT_FRACTIONS,
    cut_validation,
    random_split,
    unread_seed,
)
from dropedge_lab.edge_table import EdgeTable
from dropedge_lab.errors import InputError, check_choice, check_count, check_flag
from dropedge_lab.graph import SPLIT_PARTS, Cleaning, Graph, Split, without_direction
from dropedge_lab.tasks import task_from
from dropedge_lab.tasks.task import UNLABELLED, Task

Preprocessing = Mapping[str, Any]
# Version 1 standardised numbers, flagged no gap, kept no edge table and checked no range.
_VERSION = 2


@dataclass(frozen=True, eq=False)
class Source:
    """A graph as it was read: nothing in it depends on the split.

    origin:   where the labels are, for messages.
    arcs:     the edges as they are listed, from source to target.
    labels:   None if there are only edges.
    masks:    the source's own splits, K×3×N.
    left_out: why each column that is not a feature was not used.
    roles:    see `Graph`.
    times:    from `read_times`, if the user named any.
    has_direction: False if the source declares its edges undirected.
    repeated: how `arcs` merged repeated edges.
    edge_left_out: like `left_out`, for the columns that are not in `edge_table`.
    types:    those of the columns that are not features, where they are known.
    unlisted: whether each node is only in the edge list, so that all its features are gaps.
    """

    origin: str
    arcs: sp.csr_array
    cleaning: Cleaning
    ids: np.ndarray | None = None
    labels: Column | None = None
    features: Sequence[Feature] = ()
    masks: np.ndarray | None = None
    left_out: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    roles: Mapping[str, str | None] = field(default_factory=dict)
    times: Column | None = None
    has_direction: bool = True
    edge_table: EdgeTable | None = None
    repeated: str = "max"
    edge_left_out: Mapping[str, str] = field(default_factory=dict)
    types: Mapping[str, str] = field(default_factory=dict)
    unlisted: np.ndarray | None = None

    @cached_property
    def undirected(self) -> tuple[sp.csr_array, Cleaning]:
        return without_direction(self.arcs, self.cleaning, self.repeated)


def assemble(
    source: Source,
    name: str,
    *,
    task: str | None = None,
    directed: bool | str = False,
    split: str | None = None,
    split_index: int = 0,
    split_seed: int = 0,
    fractions: Sequence[float] = DEFAULT_FRACTIONS,
    unlabelled: Names = None,
    preprocessing: Preprocessing | None = None,
) -> Graph:
    """Split the nodes, fit the encodings on the training rows, and build the `Graph`.

    Given a saved `preprocessing`, apply that instead, task and direction too, and make no split.
    """
    nodes, notes, features = source.arcs.shape[0], list(source.notes), list(source.features)
    encodings = _encodings(preprocessing) if preprocessing else []
    preprocessing = preprocessing or {}
    if directed == "auto":
        is_doubtful = preprocessing or any(
            direction_warnings(source.arcs, source.undirected[1].reversed)
        )
        directed = source.has_direction and not is_doubtful
    directed = check_flag("dataset.directed", directed) or preprocessing.get("directed", False)
    # New nodes and their edges alone would look like a misread graph.
    may_be_a_part = preprocessing and source.unlisted is not None
    adjacency, cleaning = _edges(source, directed, [] if may_be_a_part else notes)
    column = source.labels or Column(np.full(nodes, UNLABELLED), (), str)
    nobody = np.empty(0, np.int64)
    parts = Split(nobody, nobody, nobody, name="none")
    if preprocessing or source.labels is None:
        if any(encoding["kind"] == STRUCTURE for encoding in encodings):
            features = [structure(source.undirected[0])]
        features = in_order(features, encodings)
        if preprocessing.get("checks_drift"):
            for feature, encoding in zip(features, encodings, strict=True):
                check_drift(feature, encoding, notes)
        chosen = task_from(preprocessing)
        labels = encoded(settled(column, chosen.name, unlabelled, [], is_saved=True), chosen, notes)
    else:
        column = settled(column, task, unlabelled, notes)
        chosen = task_for(column)
        labels = encoded(column, chosen, notes)
        check_varies(source.origin, column, chosen, labels)
        strata = chosen.strata(labels)
        check_no_total(labels, source.undirected[0], column.origin)
        parts = _split(source, strata, split, split_index, split_seed, fractions, notes)
        if source.masks is not None and parts.name == "given" and unlabelled is None:
            check_split_has_each_class(column, source.masks)
        if parts.periods is not None:
            chosen, labels, parts = _without_later_names(source.origin, column, parts, notes)
        features, encodings, left_out = _fitted(source, column, labels, parts, notes)
        preprocessing = {
            "version": _VERSION,
            **chosen.fitted(chosen.names, labels, parts.train).as_json(),
            "directed": directed,
            "features": encodings,
            "left_out": {**source.left_out, **left_out},
            "types": {**source.types, **{each.name: each.kind for each in source.features}},
            "checks_drift": True,
            "roles": dict(source.roles),
        }
    matrix = encode(features, encodings, nodes, notes)
    notes += gap_notes(features, source.unlisted)
    edge_table = source.edge_table if preprocessing.get("version") != 1 else None
    for note in notes:
        if note.startswith(WARNING):
            warnings.warn(note.removeprefix(WARNING), MisreadWarning, stacklevel=3)
    return Graph(
        adjacency,
        matrix,
        labels,
        parts,
        name=name,
        class_names=chosen.names,
        cleaning=cleaning,
        node_ids=source.ids,
        preprocessing=preprocessing,
        notes=tuple(notes),
        roles=source.roles,
        directed=directed,
        task=chosen,
        edge_table=None
        if edge_table is None
        else replace(edge_table, left_out=source.edge_left_out),
        unlisted=source.unlisted,
        repeated=source.repeated,
    )


def _fitted(
    source: Source, column: Column, labels: np.ndarray, split: Split, notes: list[str]
) -> tuple[list[Feature], list[Encoding], dict[str, str]]:
    """The features to use, their encodings, and why each of the others is left out."""
    leaks = leaking(source.features, column, labels, split.train)
    for is_kept, fate in [
        (
            False,
            "Left out for giving the training labels away: {}; dataset.columns can ask for it.",
        ),
        (True, "Kept as dataset.columns asks, though it gives the training labels away: {}."),
    ]:
        if names := [each.name for each in leaks if each.is_asked_for == is_kept]:
            notes.append(fate.format(quoted_list(names)))
    left_out = {each.name: "it gives the label away" for each in leaks if not each.is_asked_for}
    features = [each for each in source.features if each.is_asked_for or each not in leaks]
    encodings = fit_encodings(features, split) if features else []
    if not any(encodings):
        features.append(structure(source.undirected[0], split.periods))
        encodings += fit_encodings(features[-1:], split)
    for feature, encoding in zip(features, encodings, strict=True):
        if not encoding:
            left_out[feature.name] = "no word comes twice" if feature.kind == TEXT else "empty"
            notes.append(f"Left out {quoted(feature.name)}: {left_out[feature.name]}.")
    return [*compress(features, encodings)], [*filter(None, encodings)], left_out


def _edges(source: Source, directed: bool, notes: list[str]) -> tuple[sp.csr_array, Cleaning]:
    adjacency, cleaning = source.undirected
    notes += (WARNING + text for text in edge_warnings(adjacency))
    if not directed:
        return adjacency, cleaning
    if not source.has_direction:
        raise InputError(
            f"{source.origin}: the edges are declared undirected, so dataset.directed=true has no "
            "direction to keep; leave it out, or give a directed graph."
        )
    notes += (WARNING + text for text in direction_warnings(source.arcs, cleaning.reversed))
    return source.arcs, source.cleaning


def _encodings(preprocessing: Preprocessing) -> list[Encoding]:
    if not isinstance(preprocessing, Mapping) or preprocessing.get("version") not in (1, _VERSION):
        raise InputError(
            "preprocessing must be a Graph's own `preprocessing`, from this version of "
            "dropedge-lab or an older one."
        )
    return list(preprocessing["features"])


def trained_columns(preprocessing: Preprocessing) -> dict[str, str]:
    """The name and kind of each column that a saved model was trained with."""
    encodings = _encodings(preprocessing)
    return {each["name"]: each["kind"] for each in encodings if each["kind"] in COLUMN_KINDS}


def _split(
    source: Source,
    strata: np.ndarray,
    name: str | None,
    index: int,
    seed: int,
    fractions: Sequence[float],
    notes: list[str],
) -> Split:
    own = "time" if source.times is not None else "random" if source.masks is None else "given"
    name = check_choice("dataset.split", own if name is None else name, ("given", "random", "time"))
    if name == "random":
        check_count("With a random split, dataset.split_index", index, 0, 0)
        return random_split(strata, fractions=fractions, seed=seed)
    if name == "time":
        if source.times is None:
            raise InputError(f"{source.origin}: a split by time needs dataset.time.")
        check_count("With a split by time, dataset.split_index", index, 0, 0)
        split = split_by_time(source.times, strata != UNLABELLED, fractions, notes)
    elif source.masks is None:
        raise InputError(
            f"{source.origin} comes with no split; set dataset.split=random or, for a node table, "
            "dataset.split_column."
        )
    else:
        split = _given_split(source, strata, index, notes)
    if split.val.size:
        notes += unread_seed(split, seed)
        return split
    split = cut_validation(split, strata, fractions, seed)
    notes.append(
        f"The given split has no validation set, so {split.val.size:,} of its training nodes "
        "became one. Its test set is kept."
    )
    return split


def _without_later_names(
    origin: str, column: Column, split: Split, notes: list[str]
) -> tuple[Task, np.ndarray, Split]:
    """The task, labels and split when only the training nodes may name a class or a label."""
    task = task_for(column, split.train)
    labels = encoded(column, task, notes)
    trained = task.blank(labels)
    trained[split.train] = labels[split.train]
    check_varies(f"In its training period, {origin}", column, task, trained)
    known = task.is_labelled(labels)
    val, test = (nodes[known[nodes]] for nodes in (split.val, split.test))
    if val.size + test.size < split.val.size + split.test.size:
        notes.append(
            f"{WARNING}the scores leave out {split.val.size - val.size:,} validation and "
            f"{split.test.size - test.size:,} test nodes, whose class first appears after the "
            "training period, so that no model could give it."
        )
    return task, labels, replace(split, val=val, test=test)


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
