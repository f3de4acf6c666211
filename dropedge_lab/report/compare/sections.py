"""Groups rows for comparison: a `Section` for each data set, with a `Line` for each model."""

import json
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any

from dropedge_lab.records import DROPEDGE, ESTIMATORS, NO_METHOD
from dropedge_lab.report.aggregate.rows import (
    Row,
    belongs_to_method,
    best_by_validation,
    frozen,
    original_of,
)
from dropedge_lab.report.aggregate.scale import Scale, scale_of, shared_scale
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

    def at_best_depth(self) -> "Line":
        """Keep each arm at its own best depth by validation."""
        arms = (self.originals, self.treated)
        return self.with_best(best_by_validation(rows) for rows in arms if rows)

    def with_best(self, rows: Iterable[Row]) -> "Line":
        return replace(self, rows={(row.method, BEST): row for row in rows})


@dataclass(frozen=True, eq=False)
class Section:
    """Lines that may be compared: the same data, split, metric and protocol.

    name: the data set's, with the data's hash if the name stands for more than one.
    """

    name: str
    split: str
    metric: str
    protocol: str
    chosen_by: str
    lines: list[Line]

    @property
    def rows(self) -> list[Row]:
        return [row for _, _, row in self.shown()]

    @cached_property
    def scale(self) -> Scale:
        """That of its test scores."""
        return shared_scale([row.scale for row in self.rows if row.n] or [scale_of(self.metric)])

    @property
    def val_scale(self) -> Scale:
        return scale_of(self.chosen_by or self.metric)

    @property
    def depths(self) -> list[int]:
        return sorted({depth for line in self.lines for _, depth in line.rows})

    def name_of(self, row: Row) -> str:
        """As in `gcn_b + DropEdge at depth 4 on cora`."""
        return f"{self._names[row]} at depth {row.depth} on {self.name}"

    @cached_property
    def _names(self) -> dict[Row, str]:
        return {row: line.full_name(row) for line, _, row in self.shown()}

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

    def with_models(self, models: Container[str]) -> "Section":
        return self.with_lines(line for line in self.lines if line.model in models)

    def with_lines(self, lines: Iterable[Line]) -> "Section":
        return replace(self, lines=list(lines))


def arrange(rows: Iterable[Row]) -> list[Section]:
    """Group rows into sections, in an order that does not depend on when they ran."""
    keys: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row in sorted(rows, key=_order):
        key = row.dataset, row.split, row.metric, row.protocol, row.chosen_by, row.data_hash
        keys[key].append(row)
    versions, choices = Counter(key[:5] for key in keys), Counter(key[:4] for key in keys)
    sections = []
    for place, members in keys.items():
        name, split, metric, protocol, chosen_by, data_hash = place
        name += f" (data {data_hash[:8]})" * (versions[place[:5]] > 1)
        name += f" (chosen by {chosen_by or metric})" * (choices[place[:4]] > versions[place[:5]])
        sections.append(Section(name, split, metric, protocol, chosen_by, list(_lines(members))))
    return sections


def setting_text(value: Any) -> str:
    """A setting as it is typed on the command line."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def candidate_name(model: str, depth: int, method: str, axes: Mapping[str, Any]) -> str:
    """Such as `trees leaves=4` or `gcn_b-2 with dropedge`. Only a network's depth is in layers."""
    short = {key.rpartition(".")[2]: value for key, value in axes.items()}
    name = labelled(model if model in ESTIMATORS else f"{model}-{depth}", short)
    return name + f" with {method}" * (method != NO_METHOD)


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
