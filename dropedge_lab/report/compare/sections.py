"""Groups rows for comparison: a `Section` for each data set, with a `Line` for each model."""

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby
from typing import Any, Protocol

from dropedge_lab.records import ESTIMATORS, FAIR, NO_METHOD, NO_SEARCH
from dropedge_lab.report.aggregate.rows import (
    Row,
    belongs_to_method,
    best_by_validation,
    frozen,
    original_of,
)
from dropedge_lab.report.aggregate.scale import Scale, scale_of, shared_scale
from dropedge_lab.report.aggregate.style import PLAIN, Style, setting_text
from dropedge_lab.report.published import paper_order

BEST = -1  # stands for "the best depth" where a depth is expected


class Compared(Protocol):
    @property
    def reference(self) -> Row: ...


@dataclass(frozen=True, eq=False)
class Line:
    """One comparison at every depth: a model alone, and with one method.

    axes:   those of the original arm. Lines with the same model and axes share that arm.
    method: `none` if the model only ran alone.
    own:    the axes that only the method has, such as one of a plain grid's several drop rates.
    rows:   by method and depth or, in a `Curve`, by method and the value of its setting.
    names_method: whether its section has other methods.
    """

    model: str
    axes: Mapping[str, Any]
    method: str
    own: Mapping[str, Any]
    rows: Mapping[tuple[str, Any], Row]
    style: Style
    names_method: bool

    @cached_property
    def label(self) -> str:
        """The model and its axes."""
        return self.style.labelled(self.style.of(self.model), self.axes)

    @property
    def name(self) -> str:
        """What tells it from the section's other lines."""
        has_method = self.names_method and self.method != NO_METHOD
        return self._with_method if has_method else self.style.labelled(self.label, self.own)

    @property
    def _with_method(self) -> str:
        return self.style.labelled(f"{self.label} + {self.style.method(self.method)}", self.own)

    @property
    def originals(self) -> list[Row]:
        return [row for row in self.rows.values() if row.is_original]

    @property
    def treated(self) -> list[Row]:
        return [row for row in self.rows.values() if not row.is_original]

    def pair(self, depth: Any) -> tuple[Row | None, Row | None]:
        """The original's row and the method's."""
        treated = None if self.method == NO_METHOD else self.rows.get((self.method, depth))
        return self.rows.get((NO_METHOD, depth)), treated

    def name_of(self, row: Row) -> str:
        """The name to print beside one of the line's rows and its arm."""
        return self.label if row.is_original else self.style.labelled(self.label, self.own)

    def full_name(self, row: Row) -> str:
        """As in `gcn_b + DropEdge`, or `gcn_b` for the original arm."""
        return self.label if row.is_original else self._with_method

    def at_best_depth(self) -> "Line":
        """Keep each arm at its own best depth by validation."""
        arms = (self.originals, self.treated)
        return self.with_best(best_by_validation(rows) for rows in arms if rows)

    def as_compared(self, gains: Mapping[Row, Compared]) -> "Line":
        """Keep the two rows that are set against each other; if none are, each arm's best."""
        pair = next(((gains[row].reference, row) for row in self.treated if row in gains), None)
        return self.with_best(pair) if pair else self.at_best_depth()

    def with_best(self, rows: Iterable[Row]) -> "Line":
        return replace(self, rows={(row.method, BEST): row for row in rows})


@dataclass(frozen=True, eq=False)
class Section:
    """Lines that may be compared: the same data, split, metric and protocol.

    details: what tells it from others of its data set, such as a `dataset.*` axis, by name.
    """

    dataset: str
    details: Mapping[str, str]
    style: Style
    split: str
    metric: str
    protocol: str
    chosen_by: str
    lines: list[Line]

    @property
    def name(self) -> str:
        details = f" ({', '.join(self.details.values())})" if self.details else ""
        return self.style.of(self.dataset) + details

    @property
    def key(self) -> str:
        """For a table's label, which no style may change."""
        typed = {key: PLAIN.condition(key, value) for key, value in self.rows[0].data.items()}
        details = (typed.get(key, text) for key, text in self.details.items())
        return " ".join([self.dataset, *details])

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
    def depths(self) -> list[Any]:
        """In a `Curve`, the values of its setting."""
        return sorted({depth for line in self.lines for _, depth in line.rows}, key=value_order)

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
    keys: dict[tuple[Any, ...], list[Row]] = defaultdict(list)
    for row in sorted(rows, key=_order):
        place = row.dataset, row.split, row.metric, row.protocol, frozen(row.data), row.group
        keys[place, row.chosen_by, row.data_hash].append(row)
    versions, choices = Counter(key[:2] for key in keys), Counter(key[0] for key in keys)
    # A plain grid is recorded as `fair` on graphs that have several splits. It is still one table.
    fair = [row for own in keys.values() for row in own if row.protocol == FAIR]
    is_plain = any(row.n for row in fair) and not any(row.search or row.budget for row in fair)
    is_plain &= any(own[0].protocol == NO_SEARCH for own in keys.values())
    sections = []
    for (place, chosen_by, data_hash), members in keys.items():
        row, style = members[0], members[0].style
        details = {key: style.condition(key, value) for key, value in row.conditions.items()}
        if versions[place, chosen_by] > 1:
            details["data"] = f"data {data_hash[:8]}"
        if choices[place] > versions[place, chosen_by]:
            details["chosen_by"] = f"chosen by {chosen_by or row.metric}"
        if row.group:
            details["group"] = row.group.name
        protocol = NO_SEARCH if is_plain and row.protocol == FAIR else row.protocol
        kind = row.split, row.metric, protocol, chosen_by
        sections.append(Section(row.dataset, details, style, *kind, list(_lines(members))))
    return sections


def candidate_name(
    model: str, depth: int, method: str, axes: Mapping[str, Any], style: Style = PLAIN
) -> str:
    """Such as `trees leaves=4` or `gcn_b-2 with dropedge`. Only a network's depth is in layers."""
    short = {key.rpartition(".")[2]: value for key, value in axes.items()}
    name = style.labelled(style.of(model) + f"-{depth}" * (model not in ESTIMATORS), short)
    return name + f" with {style.method(method)}" * (method != NO_METHOD)


def value_order(value: Any) -> tuple[int, Any]:
    """Sorts numbers by size, and then everything else as text."""
    return (0, value) if isinstance(value, int | float) else (1, setting_text(value))


def _lines(rows: list[Row]) -> Iterator[Line]:
    several = len({row.method for row in rows} - {NO_METHOD}) > 1
    for model, of_model in groupby(rows, key=lambda row: row.model):
        families = _families(list(of_model))
        apart = len({anchor.beside for anchor, _ in families}) > 1
        for anchor, members in families:
            beside = {"beside": anchor.beside} if apart and anchor.beside else {}
            line = partial(Line, model, beside | dict(sorted(anchor.axes.items())))
            originals = [row for row in members if row.is_original]
            treated = [row for row in members if not row.is_original]
            if not treated:
                yield line(NO_METHOD, {}, _by_depth(originals), anchor.style, several)
            for own, variant in _variants(treated, anchor):
                both = _by_depth(originals + variant)
                yield line(variant[0].method, own, both, anchor.style, several)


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
    for row in sorted(rows, key=lambda row: row.style.method_order(row.method)):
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


def name_order(style: Style, name: str) -> tuple[Any, ...]:
    """Sorts data sets and backbones as the style lists them, and then as the papers do."""
    return style.place(name), *paper_order(name)


def _order(row: Row) -> tuple[Any, ...]:
    style = row.style
    data, axes = ([(k, value_order(v)) for k, v in sorted(x.items())] for x in (row.data, row.axes))
    kind = name_order(style, row.dataset), row.split, row.metric, row.protocol
    nodes = data, row.data_hash, row.group or ()
    beside = bool(row.beside), style.method_order(row.beside)
    return *kind, *nodes, name_order(style, row.model), *beside, axes, row.depth
