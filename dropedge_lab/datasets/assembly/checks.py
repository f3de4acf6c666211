"""Signs of a misreading in a graph from any source. Each gives a sentence with the likely cause."""

import re
import shlex
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from dropedge_lab.datasets.assembly.names import as_number, likeness, quoted_list
from dropedge_lab.graph import Cleaning
from dropedge_lab.tasks.task import UNLABELLED

NO_LABEL = re.compile(
    r"(?i)[#<(_]*(?:n[/.]?a\.?|nan|null|nil|none|blank|missing|tbd|unk"
    r"|(?:un|not?[ _])(?:known|labell?ed|label|classified|assigned|defined|available|data))[>)_]*"
    r"|\\N|[-–—?.]+|-(?:1|100|9+)(?:\.0)?"
)
_ENDS = "the wrong columns may be the ends (see dataset.source and dataset.target)"
# Seconds since 1970 passed this in 1973.
_LIKE_A_TIME = 1e8


def is_blank(text: str) -> bool:
    """Whether a cell is empty, or a mark for no value."""
    return not text.strip() or bool(NO_LABEL.fullmatch(text.strip()))


def edge_warnings(
    adjacency: sp.csr_array, cleaning: Cleaning, ids: np.ndarray | None
) -> Iterator[str]:
    nodes, edges = adjacency.shape[0], adjacency.nnz // 2
    wasted = cleaning.self_loops + cleaning.duplicates
    isolated = np.count_nonzero(np.diff(adjacency.indptr) == 0)
    if not edges:
        cause = f"every row is a self-loop, so {_ENDS}" if cleaning.self_loops else "check them"
        yield f"no edges were read, so a model sees only the features; {cause}."
    elif wasted > edges + cleaning.reversed:
        yield (
            f"{wasted:,} of {wasted + edges + cleaning.reversed:,} edges are self-loops or "
            f"repeats; unless the data lists events, {_ENDS}, or it is a matrix."
        )
    elif 2 * isolated > nodes:
        yield (
            f"{isolated:,} of {nodes:,} nodes have no edge; the edges may be incomplete or use "
            f"other ids (see dataset.id), or {_ENDS}."
        )
    if edges and adjacency.data.min() > _LIKE_A_TIME:
        yield "the edge weights are so large that they may be times; see dataset.weight=false."
    if ids is not None and 0 < len(odd := ids[~np.strings.isdigit(ids)]) <= min(4, nodes // 10):
        yield (
            f"every id is a number except {quoted_list([*odd])}, which may be a header or a total."
        )


def direction_warnings(arcs: sp.csr_array, both_ways: int) -> Iterator[str]:
    """Signs that the edges have no direction to keep. `both_ways` counts pairs of nodes."""
    if 2 * both_ways == arcs.nnz > 0:
        yield "every edge is given both ways, so dataset.directed=true has no direction to keep."
    # Arcs have no cycle exactly when some order of the nodes makes them all run forward.
    elif arcs.nnz and connected_components(arcs, connection="strong")[0] == arcs.shape[0]:
        yield (
            "every edge runs from an earlier node to a later one, in some order of the nodes. If "
            "this is an undirected list with each edge stored once, its direction only gives that "
            "order away; leave out dataset.directed=true."
        )


def total_warnings(
    labels: np.ndarray, adjacency: sp.csr_array, origin: Callable[[int], str]
) -> Iterator[str]:
    """A spreadsheet's total reads as a node with no edge, whose target is the others' sum."""
    if labels.dtype.kind == "f":
        is_sum = np.isclose(2 * labels, np.nansum(labels), rtol=1e-4, atol=0) & (labels != 0)
        for node in np.flatnonzero(is_sum & (np.diff(adjacency.indptr) == 0))[:1]:
            yield f"{origin(node)}: this is the sum of the others; if it is a total, remove it."


def class_warnings(
    labels: np.ndarray, names: Sequence[str], masks: np.ndarray | None
) -> Iterator[str]:
    """Signs that the labels are not classes. `masks` are the source's own splits, K×3×N."""
    known = labels != UNLABELLED
    sizes = np.bincount(labels[known], minlength=len(names))
    # As the only classes, −1 and 1 mean no and yes.
    if {*map(as_number, names)} != {-1, 1}:
        blanks = [name for name in names if NO_LABEL.fullmatch(name)]
        why = ""
        if not blanks and masks is not None and len(names) > 2:
            used = np.bincount(labels[known & masks.any((0, 1))], minlength=len(names))
            blanks = [names[code] for code in np.flatnonzero((used == 0) & (sizes > 0)).tolist()]
            why = ", though no node of the given split has it"
        if blanks:
            marks = ",".join(blanks[:5])
            marks = "[null]" if marks == "null" else marks  # On its own, it unsets the setting.
            yield (
                f"the label {quoted_list(blanks)} is taken as a class{why}; if it marks the "
                f"nodes to predict, set dataset.unlabelled={shlex.quote(marks)}."
            )
    if {"train", "test"} <= {*map(str.lower, names)}:
        yield f"the classes {quoted_list(names)} look like a split; see dataset.label."
    for alike in _lookalikes(names)[:3]:
        shown = quoted_list(alike)
        yield f"the classes {shown} differ only in spelling; if they are one, merge them."
    if 2 * np.count_nonzero(sizes == 1) > len(names) > 2:
        yield (
            f"most of the {len(names):,} classes have one node, as names would; see dataset.label."
        )


def _lookalikes(names: Sequence[str]) -> list[list[str]]:
    groups = defaultdict(list)
    for name in names:
        letters = (c for c in unicodedata.normalize("NFKD", name) if not "\u0300" <= c <= "\u036f")
        bare = re.sub(r"(?<=[^\W\d])[\s_-]+|\.$|['\"]", "", "".join(letters))
        groups[likeness(bare)].append(name)
    return [group for group in groups.values() if len(group) > 1]
