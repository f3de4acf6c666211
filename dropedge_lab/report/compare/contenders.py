"""The values of one setting as they are ranked: on each data set, for each backbone."""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dropedge_lab.records import NO_METHOD, NO_SEARCH
from dropedge_lab.report.aggregate.rows import OK, Row, best_by_validation, frozen
from dropedge_lab.report.aggregate.scale import standing
from dropedge_lab.report.aggregate.statistics import ranks
from dropedge_lab.report.aggregate.style import Style
from dropedge_lab.report.compare.comparisons import Comparisons
from dropedge_lab.report.compare.sections import Section, name_order, value_order
from dropedge_lab.report.compare.sides import Side


@dataclass(frozen=True, eq=False)
class Contender:
    """One value of the setting.

    rest:   its other settings, where some of its ranking's contenders lack them.
    rows:   in each section, the best by validation of the rows that are compared, if any is.
    others: any further row that is compared, or that validation prefers to those.
    """

    value: Any
    rest: Mapping[str, Any]
    sides: Sequence[Side]
    rows: Mapping[Section, Row]
    others: Sequence[tuple[Section, Row]]

    def depths(self, section: Section) -> list[Row]:
        return [r for side in self.sides if side.section == section for r in side.rows if r.has_run]


@dataclass(frozen=True, eq=False)
class Ranking:
    """The contenders that are ranked together. They have the `shared` settings in common."""

    by: str
    protocol: str
    shared: Mapping[str, Any]
    contenders: Sequence[Contender]

    @property
    def style(self) -> Style:
        return self.contenders[0].sides[0].section.style

    def name(self, without: Container[str] = ()) -> str:
        """As in `gcn_b + PairNorm model.hidden=64`."""
        rest = {key: value for key, value in self.shared.items() if key not in without}
        names = {key: rest.pop(key) for key in ("model", "method") if key in rest}
        if "model" in names and names.get("method") == NO_METHOD:
            del names["method"]
        shown = " + ".join(map(self.style.value, names, names.values()))
        return self.style.labelled(shown, rest).strip()

    def finished(self, section: Section) -> dict[Contender, Row]:
        """The rows that lack no seed. Each is its contender's best of the depths that all ran."""
        rows = {each: row for each in self.contenders if (row := each.rows.get(section)) and row.n}
        if rows and self.by not in ("depth", "model"):
            ran = {each: each.depths(section) for each in rows}
            common = set.intersection(*({row.depth for row in own} for own in ran.values()))
            choices = {each: [row for row in ran[each] if row.depth in common] for each in ran}
            rows = {each: best_by_validation(own) for each, own in choices.items() if own}
        return {each: row for each, row in rows.items() if row.status == OK}

    def best_means(self, section: Section, *, of_at_least: int) -> set[Row]:
        """The finished rows whose mean prints the same as the best, if so many have finished."""
        scale, rows = section.scale, self.finished(section).values()
        means = {r: round(scale.metric.sign * (r.test_mean or 0), scale.decimals) for r in rows}
        best = max(means.values()) if len(means) >= of_at_least else None
        return {row for row, mean in means.items() if mean == best}

    @cached_property
    def ranks(self) -> dict[Section, dict[Contender, float]]:
        """Ranks that can be averaged: of the same contenders, in the sections that all finished."""
        rows = {section: self.finished(section) for c in self.contenders for section in c.rows}
        ranked = set().union(*rows.values())
        return {
            section: dict(zip(own, ranks([*map(_standing, own.values())]), strict=True))
            for section, own in rows.items()
            if len(own) == len(ranked) > 1
        }


def rankings(sections: Sequence[Section], comparisons: Comparisons) -> list[Ranking]:
    """Of the sides that these sections show. Each protocol and backbone stands apart."""
    by, shown = comparisons.by, {row: section for section in sections for row in section.rows}
    groups: dict[tuple[Any, ...], list[Side]] = defaultdict(list)
    for side in comparisons.sides:
        if (row := side.rows[0]) in shown:
            model = name_order(row.style, "" if by == "model" else row.model)
            groups[side.section.protocol, model, row.axes.get("setup", "")].append(side)
    compared = {row for each in comparisons.at_best.values() for row in each.pairs[0]}
    return [ranking for key in sorted(groups) for ranking in _rankings(groups[key], by, compared)]


def _rankings(sides: list[Side], by: str, compared: set[Row]) -> Iterator[Ranking]:
    # Until a plain grid's cell has run, its axes are not known.
    known = [s for s in sides if any(r.protocol != NO_SEARCH or r.has_run for r in s.rows)]
    names = set.intersection(*({*side.settings} for side in known or sides)) - {by}
    found: dict[Hashable, dict[Hashable, list[Side]]] = defaultdict(lambda: defaultdict(list))
    for side in sorted(sides, key=lambda side: _order(side, by)):
        shared = {name: value for name, value in side.settings.items() if name in names}
        found[frozen(shared)][frozen(side.settings)].append(side)
    for members in found.values():
        contenders = [_contender(own, by, names, compared) for own in members.values()]
        first = contenders[0].sides[0]
        shared = {name: value for name, value in first.settings.items() if name in names}
        yield Ranking(by, first.section.protocol, shared, contenders)


def _contender(sides: list[Side], by: str, shared: set[str], compared: set[Row]) -> Contender:
    depths: dict[Section, list[Row]] = defaultdict(list)
    for side in sides:
        depths[side.section] += side.rows
    rows, others = {}, []
    for section, own in depths.items():
        used, best = [row for row in own if row in compared], best_by_validation(own)
        rows[section] = best_by_validation(used or own)
        others += [(section, row) for row in own if row in {best, *used} - {rows[section]}]
    settings = sides[0].settings
    rest = {name: value for name, value in settings.items() if name not in {by, *shared}}
    return Contender(settings[by], rest, sides, rows, others)


def _standing(row: Row) -> float:
    return standing(row.scale.metric, row.test_mean or 0)


def _order(side: Side, by: str) -> tuple[Any, ...]:
    style, value = side.section.style, side.settings[by]
    if by == "method":
        return style.method_order(value)
    return name_order(style, value) if by == "model" else (value != NO_METHOD, value_order(value))
