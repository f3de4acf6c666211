"""Signs of a misreading in a graph from any source. Each gives a sentence with the likely cause."""

import math
import re
import shlex
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import scipy.sparse as sp

from dropedge_lab.datasets.assembly.names import as_number, likeness, quoted, quoted_list
from dropedge_lab.graph import UNLABELLED, Cleaning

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
    if joined := _joined_label(names):
        yield (
            f"the label {quoted(joined)} looks like several labels, but is taken as one class; "
            "a node can have only one (see dataset.label)."
        )
    elif _is_measurement(names, sizes) or 2 * np.count_nonzero(sizes == 1) > len(names) > 2:
        yield (
            f"the labels look like measurements or names, but each of their {len(names):,} values "
            "is taken as a class; choose other labels (see dataset.label), or bin them."
        )


def _lookalikes(names: Sequence[str]) -> list[list[str]]:
    groups = defaultdict(list)
    for name in names:
        letters = (c for c in unicodedata.normalize("NFKD", name) if not "\u0300" <= c <= "\u036f")
        bare = re.sub(r"(?<=[^\W\d])[\s_-]+|\.$|['\"]", "", "".join(letters))
        groups[likeness(bare)].append(name)
    return [group for group in groups.values() if len(group) > 1]


def _joined_label(names: Sequence[str]) -> str | None:
    """A class such as `art;law`, with a part that is also in another class."""
    whole = {*names}
    parts = [{part.strip(" []{}()'\"") for part in re.split("[;,|]", name)} for name in names]
    uses = Counter(part for each in parts for part in each)
    for name, each in zip(names, parts, strict=True):
        words = re.split(r"\s*[\s+&/]\s*", name)
        if (len(each) > 1 and any(uses[part] > 1 for part in each)) or (
            len(words) > 1 and whole.issuperset(words)
        ):
            return name
    return None


def _is_measurement(names: Sequence[str], sizes: np.ndarray) -> bool:
    """Whether the classes are numbers, and either fractions or too many to have several nodes."""
    numbers = [as_number(name) for name in names if not NO_LABEL.fullmatch(name)]
    if len(numbers) <= 2 or not all(map(math.isfinite, numbers)):
        return False
    return any(number % 1 for number in numbers) or (len(names) > 20 and np.median(sizes) < 5)
