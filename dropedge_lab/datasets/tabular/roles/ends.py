"""Which columns of an edge list are the two ends and the weight."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np

from dropedge_lab.datasets.assembly.features import NUMBER
from dropedge_lab.datasets.assembly.names import as_integer, plain, quoted, quoted_list, words
from dropedge_lab.datasets.tabular.column_values import read_values
from dropedge_lab.datasets.tabular.header import Header, TextRow
from dropedge_lab.datasets.tabular.numerals import is_numeral
from dropedge_lab.datasets.tabular.settings import EdgeColumns, is_off
from dropedge_lab.datasets.tabular.sheet import Sheet
from dropedge_lab.errors import InputError

_SOURCE = "source|src|from|start|sender|payer|origin|orig|originator|follower|citing|caller"
_TARGET = (
    "target|tgt|dst|dest|destination|to|end|receiver|recipient|payee|beneficiary|followee"
    "|followed|cited|callee"
)
_NODE = "(?:node|vertex|account|user)?(?:id|name)?"
# Without their side's word, the two ends' names are alike: `from_city` and `to_city`.
_NOT_A_NODE = re.compile(r"time|date|year|day|hour|amount|balance|type|port\b")
_ALSO_TIMES = {"from", "to", "start", "end"}
_THINGS = {"item", "movie", "film", "product", "book", "song", "track", "business", "merchant"}
_WEIGHT = re.compile("(?:edge)?weights?")
_SAMPLE = 2000
# Seconds since 1970 passed this in 1973.
_LIKE_A_TIME = 1e8


@dataclass(frozen=True)
class Ends:
    """The columns' indices, from 0."""

    source: int
    target: int
    weight: int | None

    def roles(self, header: Header) -> dict[str, str | None]:
        places = {"source": self.source, "target": self.target, "weight": self.weight}
        return {role: None if at is None else header.title(at) for role, at in places.items()}


def names_ends(row: TextRow, names: EdgeColumns) -> bool:
    """Whether a row names both ends, and so is the header."""
    if given := [name for name in (names.source, names.target) if name and not name.isdigit()]:
        return all(map(row.matching, given))
    nodes = sum(plain(cell) in ("node", "nodeid", "id") for cell in row.cells)
    return nodes == 2 or bool(_named_pairs(row.cells))


def choose_ends(sheet: Sheet, names: EdgeColumns) -> Ends:
    """By the settings, by their names, or as the only columns that are left."""
    header, saved = sheet.header, names.saved or {}
    sample = sheet[np.arange(0, len(sheet), len(sheet) // _SAMPLE + 1)]

    def given(role: str) -> int | None:
        name, before = getattr(names, role), saved.get(role)
        if name is None:
            places = header.matching(before or "")
            return places[0] if len(places) == 1 else None
        if len(places := header.matching(name)) == 2 and names.source == names.target:
            return places[role == "target"]
        return header.find(f"dataset.{role}", name, or_number=True)

    source, target = given("source"), given("target")
    weight = None if is_off(names.weight) else given("weight")
    if weight is None and names.weight is None:
        found = [at for at, title in enumerate(header.cells) if _WEIGHT.fullmatch(plain(title))]
        if len(found) > 1 and names.saved is None:
            options = " or ".join(_setting("weight", header, at) for at in found)
            raise header.error(f"two columns could be the weight; set {options}.")
        weight = next(iter(found), None)
    if source is None or target is None:
        source, target = _find_ends(sample, names, source, target, weight)
    if len({source, target, weight}) < 3:
        raise InputError("dataset.source, dataset.target and dataset.weight must all differ.")
    if weight is None and names.weight is None and len(header.cells) == 3 and not saved:
        weight = _unnamed_weight(sample, 3 - source - target, is_settled=names.saved is not None)
    return Ends(source, target, weight)


def _find_ends(
    sample: Sheet, names: EdgeColumns, source: int | None, target: int | None, weight: int | None
) -> tuple[int, int]:
    header = sample.header
    free = [at for at, title in enumerate(header.cells) if title and at != weight]

    def fitting(pairs: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
        return [(a, b) for a, b in pairs if source in (None, a) and target in (None, b)]

    pairs = fitting(_named_pairs(header.cells))
    if len(pairs) == 1 and {plain(header.cells[at]) for at in pairs[0]} <= _ALSO_TIMES:
        # Few values beside many ends are ratings or flags.
        least = min(len(_values(sample, *pairs[0])) / 2, 12)
        rivals = _sharing(sample, [at for at in free if at not in pairs[0]])
        if names.saved is None:
            pairs += [pair for pair in fitting(rivals) if len(_values(sample, *pair)) > least]
    if not pairs and (header.numbered or len(free) == 2):
        # With no names, the first two are the ends only if no other column could be one.
        rest = [
            at for at in free[2:] if not (_has_fractions(sample, at) or _is_constant(sample, at))
        ]
        if len(free) == 3 and all(map(is_numeral, _values(sample, free[2]))):
            rest = [at for at in rest if any(at in pair for pair in _sharing(sample, free))]
        is_settled = names.saved is not None or names.weight is not None
        if not rest or is_settled or (source, target) != (None, None):
            pairs = fitting(permutations(free, 2))[:1]
    if len(pairs) == 1:
        return pairs[0]
    pairs = pairs or sorted({*_sharing(sample, free), *([(0, 1)] if header.numbered else [])})
    options = ", or ".join(
        f"{_setting('source', header, a)} {_setting('target', header, b)}" for a, b in pairs[:4]
    )
    weights = " Say too which is the weight, as dataset.weight=3, or dataset.weight=false."
    raise header.error(
        f"which of the columns {quoted_list(header.cells)} are an edge's ends? Set "
        f"{options or 'dataset.source and dataset.target'}.{weights if header.numbered else ''}"
    )


def _named_pairs(titles: list[str]) -> list[tuple[int, int]]:
    """The pairs of columns that are named most plainly as a source and a target."""

    def side(title: str, marks: str, number: str) -> str | None:
        """The name without its side's word; empty if only `node` or `id` is left."""
        name = words(title)
        if re.fullmatch(f"{_NODE}(?:{marks}){_NODE}", plain(title)):
            return ""
        if re.fullmatch(f"(?:node|vertex|user|account|.*id)[{number}]", plain(title)):
            return plain(title)[:-1]
        rest = [word for word in name if not re.fullmatch(marks, word)]
        is_marked = len(rest) == len(name) - 1 and not _NOT_A_NODE.search(" ".join(rest))
        return " ".join(rest) if is_marked else None

    def found(marks: str, number: str) -> dict[int, str]:
        rests = {at: side(title, marks, number) for at, title in enumerate(titles)}
        return {at: rest for at, rest in rests.items() if rest is not None}

    sources, targets = found(_SOURCE, "1a"), found(_TARGET, "2b")
    pairs = [(a, b) for a in sources for b in targets if sources[a] == targets[b]]
    # Beside `source` and `target`, `start` and `end` are times, and `src_city` describes a node.
    plainest = [
        (a, b)
        for a, b in pairs
        if not sources[a] and not {plain(titles[a]), plain(titles[b])} & _ALSO_TIMES
    ]
    return plainest or [pair for pair in pairs if not sources[pair[0]]] or pairs


def _values(sample: Sheet, *places: int) -> set[str]:
    return {as_integer(cell) for at in places for cell in sample.columns[at].text()} - {""}


def _sharing(sample: Sheet, places: list[int]) -> list[tuple[int, int]]:
    """The pairs of columns that have a value in common, as the ends of edges do."""
    values = {at: _values(sample, at) for at in places[:20] if not _has_fractions(sample, at)}
    return [(a, b) for a, b in combinations(values, 2) if values[a] & values[b]]


def _has_fractions(sample: Sheet, place: int) -> bool:
    return any(re.search(r"\d[.,]\d", value) for value in _values(sample, place))


def _is_constant(sample: Sheet, place: int) -> bool:
    return len(_values(sample, place)) <= 1 < len(sample)


def _unnamed_weight(sample: Sheet, place: int, *, is_settled: bool) -> int | None:
    """A third column with no name is the weight if it has fractions, as no type or time has."""
    header, title, cells = sample.header, sample.header.title(place), sample.columns[place]
    is_named = bool(header.cells[place]) and not header.numbered
    if is_named or not any(map(is_numeral, _values(sample, place))):
        return None
    values = read_values(title, cells, NUMBER, "correct it, or set dataset.weight=false")[:, 0]
    low, high = np.nanmin(values), np.nanmax(values)
    if not place and (not header.numbered or (np.diff(values) > 0).all()):
        return None  # It numbers the edges.
    if is_settled or ((low == high or _has_fractions(sample, place)) and high < _LIKE_A_TIME):
        return place
    raise header.error(
        f"column {title} has no name, and runs from {low:.12g} to {high:.12g}. Set "
        f"dataset.weight={title} if it is the weight, or dataset.weight=false if it is a time, a "
        "type or an edge's number."
    )


def _setting(role: str, header: Header, place: int) -> str:
    return shlex.quote(f"dataset.{role}={header.title(place)}")


def check_one_kind(header: Header, ends: Ends, names: np.ndarray, pairs: np.ndarray) -> None:
    """Refuse ends that may be two kinds of node, each with a numbering of its own."""
    sides = [np.bincount(side, minlength=len(names)) > 0 for side in pairs.T]
    shared = names[sides[0] & sides[1]]
    if not shared.size or not shared[0].isdigit():
        return
    titles = [header.title(ends.source), header.title(ends.target)]
    kinds = [{*re.findall("[a-z]+", title.lower()), *words(title)} & _THINGS for title in titles]
    differ = kinds[0] != kinds[1]
    if not (differ or names_ends(header, EdgeColumns())):
        few, many = sorted((_counted(names[side]) for side in sides), key=len)
        differ = len(few) > 1 and few[0] == many[0] and len(many) >= 1.5 * len(few)
    if differ:
        raise header.error(
            f"the columns {quoted(titles[0])} and {quoted(titles[1])} share {shared.size:,} ids, "
            f"such as {quoted(shared[0])}. Set dataset.bipartite=true if they number two kinds of "
            "node, such as users and items, or dataset.bipartite=false if an id is one node."
        )


def _counted(names: np.ndarray) -> range:
    """The numbers that `names` are, if they count up from 0 or 1 with no gap."""
    start = 0 if (names == "0").any() else 1
    numbers = range(start, start + len(names))
    return numbers if all(n.isdecimal() and int(n[:19]) in numbers for n in names) else range(0)
