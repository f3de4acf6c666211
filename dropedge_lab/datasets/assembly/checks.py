"""Checks of a graph from any source. A warning is for one that is read rightly, but is odd."""

import re
from collections.abc import Callable, Iterator

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from dropedge_lab.errors import InputError

NO_LABEL = re.compile(
    r"(?i)[#<(_]*(?:n[/.]?a\.?|nan|null|nil|none|blank|missing|tbd|unk"
    r"|(?:un|not?[ _])(?:known|labell?ed|label|classified|assigned|defined|available|data))[>)_]*"
    r"|\\N|[-–—?.]+|-(?:1|100|9+)(?:\.0)?"
)
# Among so few numbers, one may be the sum of the others by chance.
_FEW_TERMS = 8


def is_blank(text: str) -> bool:
    """Whether a cell is empty, or a mark for no value."""
    return not text.strip() or bool(NO_LABEL.fullmatch(text.strip()))


def edge_warnings(adjacency: sp.csr_array) -> Iterator[str]:
    nodes, isolated = adjacency.shape[0], np.count_nonzero(np.diff(adjacency.indptr) == 0)
    if not adjacency.nnz:
        yield "there are no edges between two nodes, so a model sees only the features."
    elif 2 * isolated > nodes:
        yield f"{isolated:,} of {nodes:,} nodes have no edge, so a model sees only their features."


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


def check_no_total(
    labels: np.ndarray, adjacency: sp.csr_array, origin: Callable[[int], str]
) -> None:
    """A spreadsheet's total reads as a node with no edge, whose target is the others' sum."""
    if labels.dtype.kind == "f" and np.count_nonzero(np.nan_to_num(labels)) > _FEW_TERMS:
        is_sum = np.isclose(2 * labels, np.nansum(labels), rtol=1e-6, atol=0) & (labels != 0)
        for node in np.flatnonzero(is_sum & (np.diff(adjacency.indptr) == 0))[:1]:
            raise InputError(f"{origin(node)}: this is a total of the other labels; remove it.")
