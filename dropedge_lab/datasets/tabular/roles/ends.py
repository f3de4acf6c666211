"""Which columns of an edge list are the two ends and the weight."""

import math
import re
from dataclasses import dataclass
from itertools import product

import numpy as np

from dropedge_lab.datasets.assembly.names import as_integer, as_number, plain, quoted, quoted_list
from dropedge_lab.datasets.assembly.notes import Notes
from dropedge_lab.datasets.tabular.edge_rows import EdgeRows
from dropedge_lab.datasets.tabular.header import Header, TextRow
from dropedge_lab.errors import InputError

_NODE = "(?:node|vertex)?(?:id|name)?"
_SOURCE = re.compile(f"{_NODE}(?:source|src|from|start){_NODE}|(?:node|vertex|.*id)[1a]")
_TARGET = re.compile(
    f"{_NODE}(?:target|tgt|dst|dest|destination|to|end){_NODE}|(?:node|vertex|.*id)[2b]"
)
_WEIGHT = re.compile("(?:edge)?weights?")
_COLUMNS_TRIED_AS_ENDS = 6


def is_off(weight: object) -> bool:
    return str(weight).lower() in ("false", "none") and weight is not None


@dataclass(frozen=True)
class EdgeColumns:
    """The user's names, or numbers from 1, for the columns; and whether there is a header."""

    source: str | None = None
    target: str | None = None
    weight: str | None = None
    header: bool | None = None

    @property
    def names_ends(self) -> bool:
        return bool(self.source or self.target)

    def is_header(self, row: TextRow) -> bool:
        """Whether a row names both the source column and the target column."""
        names = [plain(cell) for cell in row.cells]
        given = [name for name in (self.source, self.target) if name and not name.isdigit()]
        if given:
            return all(map(row.matching, given))
        ends = all(any(map(pattern.fullmatch, names)) for pattern in (_SOURCE, _TARGET))
        return ends or sum(name in ("node", "nodeid", "id") for name in names) == 2


@dataclass(frozen=True)
class Ends:
    """The columns' indices, from 0.

    guesses_weight: nothing but its place says that the column holds weights.
    """

    header: Header
    source: int
    target: int
    weight: int | None
    guesses_weight: bool

    @property
    def roles(self) -> dict[str, str | None]:
        places = {"source": self.source, "target": self.target, "weight": self.weight}
        return {role: None if at is None else self.header.title(at) for role, at in places.items()}


def choose_ends(
    header: Header, names: EdgeColumns, notes: Notes, numeric: frozenset[int] = frozenset()
) -> Ends:
    """Find the source, target and weight: by the settings, their usual names, or their places.

    numeric: the columns that hold numbers, of those that no header names.
    """
    titles, file = header.cells, header.where

    def place(setting: str, given: str | None, usual: re.Pattern[str]) -> int | None:
        if given is None:
            found = [at for at, title in enumerate(titles) if usual.fullmatch(plain(title))]
            return found[0] if len(found) == 1 else None
        if len(places := header.matching(given)) == 2 and names.source == names.target:
            return places[setting == "dataset.target"]
        return header.find(setting, given, or_number=True)

    weighted = not is_off(names.weight)
    weight = place("dataset.weight", names.weight, _WEIGHT) if weighted else None
    ends = [
        place("dataset.source", names.source, _SOURCE),
        place("dataset.target", names.target, _TARGET),
    ]
    usable = [at for at, title in enumerate(titles) if title or at in numeric]
    free = [at for at in usable if at not in (*ends, weight)]
    spare = len(free) - ends.count(None)
    if None in ends and (spare < 0 or (spare and not header.numbered)):
        raise header.error(
            f"which of the columns {quoted_list(titles)} are an edge's ends? Set dataset.source "
            "and dataset.target."
        )
    source, target = (free.pop(0) if end is None else end for end in ends)
    if len({source, target, weight}) < 3:
        raise InputError("dataset.source, dataset.target and dataset.weight must all differ.")
    guesses = weighted and len(titles) == 3 and bool(numeric & {*free})
    if guesses:
        weight = free.pop()
    if free and header.numbered and not (names.names_ends or names.weight):
        notes.warn(
            f"{file} has no header, so its first two columns were taken as the ends, and column "
            f"{quoted_list([titles[at] for at in free])} left out; if that is wrong, set "
            "dataset.source, dataset.target or dataset.weight."
        )
    elif free:
        left = quoted_list([*map(header.title, free)])
        notes.append(f"{file}: left out {left}; dataset.weight can name one.")
    return Ends(header, source, target, weight, guesses)


def check_first_two(file: str, sample: np.ndarray, notes: Notes) -> None:
    """In a file with no header, look for columns that make better ends than the first two.

    The two ends of edges draw on the same ids, so their values overlap.
    """
    tried = sample.T[:_COLUMNS_TRIED_AS_ENDS]
    columns = [[as_integer(cell.strip()) for cell in cells] for cells in tried]
    values, rows = [{*cells} - {""} for cells in columns], len(sample)

    def overlap(pair: tuple[int, int]) -> float:
        one, other = (values[at] for at in pair)
        # Too few values to make this many edges are types or flags.
        return len(one & other) / len(one | other) if len(one | other) ** 2 > 2 * rows else 0

    if 2 * sum(a == b for a, b in zip(*columns[:2], strict=True)) > rows > 2:
        raise InputError(
            f"{file}: its first two columns are equal in most rows, so they are not an edge's "
            "ends, unless this is a matrix; set dataset.source and dataset.target, such as 2 and 3."
        )
    best = max(product((1, 0), range(2, len(columns))), key=overlap)
    # With about as many edges as nodes, the edges' own numbers overlap the ids too.
    counts_rows = rows > 4 and (np.diff([*map(as_number, columns[0])]) == 1).all()
    later = max(((1, at) for at in range(2, len(columns))), key=overlap)
    if counts_rows and overlap(later) > 0.1 and len(values[later[1]]) > 0.7 * len(values[1]):
        best = later
    elif overlap(best) <= 2 * overlap((0, 1)):
        return
    message = (
        f"{file}: columns {best[0] + 1} and {best[1] + 1} may be the ends, and not the first two; "
        f"set dataset.source={best[0] + 1} dataset.target={best[1] + 1} if they are, or else "
        "dataset.source=1 dataset.target=2."
    )
    displaced = values[1 - best[0]]
    numbers_edges = best[0] == 1 and len(displaced) == rows > 2 and all(map(str.isdigit, displaced))
    is_text = any(math.isnan(as_number(value)) for value in values[best[1]] & values[best[0]])
    is_tag = len(displaced) == 1 and all(map(str.isalpha, displaced))
    is_clear = overlap(best) > max(0.5, min(2 * overlap((0, 1)), 0.9)) or (
        len(columns) > 3 and not overlap((0, 1))
    )
    if is_text or ((numbers_edges or is_tag) and is_clear):
        raise InputError(message)
    if numbers_edges or overlap(best) > 0.5:
        notes.warn(message)


def note_guessed_weight(ends: Ends, low: float, high: float, notes: Notes) -> None:
    file, column = ends.header.where, ends.roles["weight"]
    notes.warn(
        f"{file}: column {column}, which has no name and runs from {low:.12g} to {high:.12g}, "
        "was taken as the weight. If it is a time, a type or an edge's number, set "
        f"dataset.weight=false; to confirm it, dataset.weight={column}."
    )


def note_two_kinds(edges: EdgeRows, header: Header, notes: Notes) -> None:
    """Point out ends that may be two kinds of node, each with a numbering of its own."""
    sides = [np.bincount(side, minlength=len(edges.names)) > 0 for side in edges.ends.T]
    shared = edges.names[sides[0] & sides[1]]
    if not shared.size or not shared[0].isdigit() or EdgeColumns().is_header(header):
        return
    source, target = (edges.roles[role] or "" for role in ("source", "target"))
    if header.numbered or source.isdigit():
        few, many = sorted((_counted(edges.names[side]) for side in sides), key=len)
        differ = bool(few) and few[0] == many[0] and len(many) >= 1.5 * len(few)
    else:
        # Names that begin alike, as `citing` and `cited` do, are of one kind.
        one, other = (name.lower().rstrip("12")[:3] for name in (source, target))
        differ = one != other and min(len(one), len(other)) > 1
    if differ:
        notes.append(
            f"{edges.file}: the columns {quoted(source)} and {quoted(target)} share "
            f"{shared.size:,} ids, such as {quoted(shared[0])}, and each is one node. If they "
            "number two kinds of node, such as users and items, give one kind a prefix."
        )


def _counted(names: np.ndarray) -> range:
    """The numbers that `names` are, if they count up from 0 or 1 with no gap."""
    start = 0 if (names == "0").any() else 1
    numbers = range(start, start + len(names))
    return numbers if all(n.isdecimal() and int(n[:19]) in numbers for n in names) else range(0)
