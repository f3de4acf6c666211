"""Groups rows for comparison: a `Section` for each data set, with a `Line` for each model."""

import json
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any

from dropedge_lab.records import DROPEDGE, NO_METHOD
from dropedge_lab.report.aggregate.rows import (
    Row,
    belongs_to_method,
    best_by_validation,
    frozen,
    original_of,
)
from dropedge_lab.report.aggregate.statistics import Difference, paired_difference
from dropedge_lab.report.published import paper_order

BEST = -1  # stands for "the best depth" where a depth is expected
_PAPERS_NAMES = {NO_METHOD: "Original", DROPEDGE: "DropEdge", "dropnode": "DropNode"}


@dataclass(frozen=True, eq=False)
class Line:
    """One comparison at every depth: a model alone, and with one method.

    label:  the model and its grid axes. Lines with the same label share the original arm.
    name:   what tells it from the section's other lines.
    method: `none` if the model only ran alone.
    own:    the axes that only the method has, such as one of a plain grid's several drop rates.
    rows:   by method and depth.
    """

    model: str
    label: str
    name: str
    method: str
    own: Mapping[str, Any]
    rows: Mapping[tuple[str, int], Row]

    @property
    def originals(self) -> list[Row]:
        return [row for row in self.rows.values() if row.is_original]

    @property
    def treated(self) -> list[Row]:
        return [row for row in self.rows.values() if not row.is_original]

    def pair(self, depth: int) -> tuple[Row | None, Row | None]:
        """The original's row and the method's."""
        treated = None if self.method == NO_METHOD else self.rows.get((self.method, depth))
        return self.rows.get((NO_METHOD, depth)), treated

    def name_of(self, row: Row) -> str:
        """The name to print beside one of the line's rows and its arm."""
        return self.label if row.is_original else labelled(self.label, self.own)

    def full_name(self, row: Row) -> str:
        """As in `gcn_b + DropEdge`, or `gcn_b` for the original arm."""
        return self.label if row.is_original else _with_method(self.label, self.method, self.own)

    def gain(self, depth: int) -> Difference | None:
        """The method's test score minus the original's, paired by seed."""
        return self._gains.get(depth)

    @cached_property
    def _gains(self) -> dict[int, Difference | None]:
        pairs = {depth: self.pair(depth) for _, depth in self.rows}
        return {depth: difference(row, original) for depth, (original, row) in pairs.items()}

    def at_best_depth(self) -> "Line":
        """Keep each arm at its own best depth by validation, so the choice favours neither."""
        best = [best_by_validation(rows) for rows in (self.originals, self.treated) if rows]
        return replace(self, rows={(row.method, BEST): row for row in best})


@dataclass(frozen=True, eq=False)
class Section:
    """Lines that may be compared: the same data, split, metric and protocol.

    name: the data set's, with the data's hash if the name stands for more than one.
    """

    name: str
    split: str
    metric: str
    protocol: str
    lines: list[Line]

    @property
    def rows(self) -> list[Row]:
        return [row for _, _, row in self.shown()]

    @property
    def depths(self) -> list[int]:
        return sorted({depth for line in self.lines for _, depth in line.rows})

    def by_label(self) -> Iterator[tuple[str, "Section"]]:
        """Yield each label with its lines, which share an original arm."""
        for label, lines in groupby(self.lines, key=lambda line: line.label):
            yield label, self.with_lines(lines)

    def shown(self) -> Iterator[tuple[Line, int, Row]]:
        """Yield each row once, with its line and its depth (or `BEST`)."""
        seen = set()
        for line in self.lines:
            for (_, depth), row in line.rows.items():
                if row not in seen:
                    seen.add(row)
                    yield line, depth, row

    def at_best_depth(self) -> "Section":
        return self.with_lines(line.at_best_depth() for line in self.lines)

    def with_lines(self, lines: Iterable[Line]) -> "Section":
        return replace(self, lines=list(lines))


def difference(
    row: Row | None, reference: Row | None, *, validation: bool = False
) -> Difference | None:
    """`row`'s test (or validation) score minus `reference`'s, paired by seed; None with no pair."""
    if row is None or reference is None:
        return None
    scores = [each.val_scores if validation else each.test_scores for each in (row, reference)]
    return paired_difference(scores[0], scores[1], row.overlap, search_of_seed([row, reference]))


def search_of_seed(rows: Iterable[Row]) -> dict[int, int] | None:
    """Each seed's search, in the repeated row with the fewest searches, if there is one."""
    repeated = [row for row in rows if row.searches > 1]
    return min(repeated, key=lambda row: row.searches).search_of_seed if repeated else None


def arrange(rows: Iterable[Row]) -> list[Section]:
    """Group rows into sections, in an order that does not depend on when they ran."""
    keys: dict[tuple[str, str, str, str, str], list[Row]] = defaultdict(list)
    for row in sorted(rows, key=_order):
        keys[row.dataset, row.split, row.metric, row.protocol, row.data_hash].append(row)
    versions = Counter(key[:-1] for key in keys)
    sections = []
    for (dataset, split, metric, protocol, data_hash), members in keys.items():
        changed = versions[dataset, split, metric, protocol] > 1
        name = f"{dataset} (data {data_hash[:8]})" if changed else dataset
        sections.append(Section(name, split, metric, protocol, list(_lines(members))))
    return sections


def setting_text(value: Any) -> str:
    """A setting as it is typed on the command line."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def labelled(name: str, settings: Mapping[str, Any]) -> str:
    """A name followed by settings, as in `gcn_b model.hidden=64`."""
    return " ".join([name, *(f"{key}={setting_text(value)}" for key, value in settings.items())])


def arm_name(method: str) -> str:
    """What the tables in the papers' layout call a method."""
    return _PAPERS_NAMES.get(method, method)


def value_order(value: Any) -> tuple[int, Any]:
    """Sorts numbers by size, and then everything else as text."""
    return (0, value) if isinstance(value, int | float) else (1, setting_text(value))


def method_order(name: str) -> tuple[bool, bool, str]:
    """Sorts DropEdge first, and combinations last."""
    return name != DROPEDGE, "+" in name, name


def _lines(rows: list[Row]) -> Iterator[Line]:
    several = len({row.method for row in rows} - {NO_METHOD}) > 1
    for model, of_model in groupby(rows, key=lambda row: row.model):
        families = _families(list(of_model))
        apart = len({anchor.beside for anchor, _ in families}) > 1
        for anchor, members in families:
            beside = {"beside": anchor.beside} if apart and anchor.beside else {}
            label = labelled(model, beside | dict(sorted(anchor.axes.items())))
            originals = [row for row in members if row.is_original]
            treated = [row for row in members if not row.is_original]
            if not treated:
                yield Line(model, label, label, NO_METHOD, {}, _by_depth(originals))
            for own, variant in _variants(treated, anchor):
                method = variant[0].method
                name = _with_method(label, method, own) if several else labelled(label, own)
                yield Line(model, label, name, method, own, _by_depth(originals + variant))


def _with_method(label: str, method: str, own: Mapping[str, Any]) -> str:
    return labelled(f"{label} + {arm_name(method)}", own)


def _by_depth(rows: list[Row]) -> dict[tuple[str, int], Row]:
    return {(row.method, row.depth): row for row in sorted(rows, key=lambda row: row.depth)}


def _families(rows: list[Row]) -> list[tuple[Row, list[Row]]]:
    """Group one model's rows by their original arm, or by what it would be had it run."""
    originals = {_variant(row): row for row in rows if row.is_original}
    families: dict[Hashable, tuple[Row, list[Row]]] = {}
    for row in rows:
        anchor = row if row.is_original else original_of(row, originals.values())
        if anchor is None:
            shared = {key: value for key, value in row.axes.items() if not belongs_to_method(key)}
            anchor = replace(row, axes=shared)
        families.setdefault(_variant(anchor), (anchor, []))[1].append(row)
    return sorted(families.values(), key=lambda family: _order(family[0]))


def _variants(rows: list[Row], anchor: Row) -> Iterator[tuple[dict[str, Any], list[Row]]]:
    """Split rows into runs of depths, each with the settings that set it apart from `anchor`."""
    variants: dict[Hashable, list[Row]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: method_order(row.method)):
        variants[row.method, _variant(row)].append(row)
    for members in variants.values():
        axes = members[0].axes
        own = {key: axes[key] for key in sorted(axes.keys() - anchor.axes.keys())}
        if len({row.depth for row in members}) == len(members):
            yield own, members
            continue
        for rate in sorted({row.drop_rate or 0 for row in members}):
            yield own | {"drop_rate": rate}, [r for r in members if (r.drop_rate or 0) == rate]


def _variant(row: Row) -> Hashable:
    return row.beside, frozen(row.axes)


def _order(row: Row) -> tuple[Any, ...]:
    axes = [(name, value_order(value)) for name, value in sorted(row.axes.items())]
    key = paper_order(row.dataset), row.split, row.metric, row.protocol, row.data_hash
    return *key, paper_order(row.model), bool(row.beside), method_order(row.beside), axes, row.depth
