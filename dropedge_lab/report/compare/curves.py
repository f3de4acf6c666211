"""Regroups sections along one setting, so that each line has a row for each of its values."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.records import NO_METHOD, NO_SEARCH, PERTURBATIONS
from dropedge_lab.report.aggregate.rows import Row, frozen
from dropedge_lab.report.aggregate.style import setting_text
from dropedge_lab.report.compare.comparisons import Comparisons, Contrast
from dropedge_lab.report.compare.sections import BEST, Line, Section

DEPTH = "depth"
# The value of a row that the setting has no say in. It stands at every value.
_ANY = None


@dataclass(frozen=True)
class Curve:
    """`section`'s lines hold their rows by method and value of `along`. It joins the `parts`."""

    along: str
    section: Section
    parts: Sequence[Section]

    @property
    def axis(self) -> str:
        return self.section.style.of(self.along)

    @cached_property
    def chooses_depth(self) -> bool:
        return self.along != DEPTH and any(len(part.depths) > 1 for part in self.parts)

    def tick(self, value: Any) -> str:
        return self.section.style.value(self.along, value)


def axes_of(sections: Sequence[Section]) -> list[str]:
    """The settings that a curve can run along."""
    rows = [row for section in sections for row in section.rows]
    names = {name for row in rows for name in (*row.axes, *row.data)} - {"setup"}
    if len({row.drop_rate for row in rows if row.protocol == NO_SEARCH and row.drop_rate}) > 1:
        names.add("drop_rate")
    return [DEPTH, *sorted(names)]


def curves_along(sections: Sequence[Section], along: str, methods: Comparisons) -> list[Curve]:
    """Along any setting but depth, validation chooses each point's depth."""
    if along == DEPTH:
        return [Curve(DEPTH, section, [section]) for section in sections]
    subject = "along names a setting that the sweep varied, as model.hidden=16,64 does, so it"
    check_choice(subject, along, axes_of(methods.sections))
    joined: dict[Hashable, list[Section]] = defaultdict(list)
    for section in sections:
        row = section.rows[0]
        changes_hash = along in row.data and along not in PERTURBATIONS
        rest = frozen(_without(row.data, along)), "" if changes_hash else row.data_hash
        kind = section.split, section.metric, section.protocol, section.chosen_by
        joined[row.dataset, *kind, *rest, row.group].append(section)
    curves = [_curve(parts, along, methods.at_best) for parts in joined.values()]
    if not (curves := [curve for curve in curves if curve.section.lines]):
        raise InputError(f"No grid varied {along} for the data sets and models that are shown.")
    return curves


def _curve(parts: list[Section], along: str, gains: Mapping[Row, Contrast]) -> Curve:
    # For each backbone, a line for each arm.
    families: dict[Hashable, dict[Hashable, tuple[Line, dict[Any, Row]]]] = defaultdict(dict)
    for line in (line for part in parts for line in part.lines):
        bare = replace(line, axes=_without(line.axes, along), own=_without(line.own, along))
        arms = families[bare.model, frozen(bare.axes)]
        for row in filter(None, line.as_compared(gains).pair(BEST)):
            arm = NO_METHOD if row.is_original else (row.method, frozen(bare.own))
            points = arms.setdefault(arm, (bare, {}))[1]
            for value in _values(row, along):
                points.setdefault(value, row)
    found = [points for arms in families.values() for _, points in arms.values()]
    values = {value for points in found for value in points} - {_ANY}

    def placed(points: Mapping[Any, Row]) -> dict[tuple[str, Any], Row]:
        rows = {value: points.get(value, points.get(_ANY)) for value in values}
        return {(row.method, value): row for value, row in rows.items() if row}

    lines = []
    for arms in families.values():
        alone = arms.pop(NO_METHOD, None)
        originals = placed(alone[1]) if alone else {}
        lines += [replace(line, rows=originals | placed(points)) for line, points in arms.values()]
        if alone and not arms:
            lines.append(replace(alone[0], rows=originals))
    first = parts[0]
    details = _without(first.details, along)
    return Curve(along, replace(first, details=details, lines=[x for x in lines if x.rows]), parts)


def _values(row: Row, along: str) -> Iterator[Any]:
    """Its one value of the setting; or none, if its search chose among several."""
    values = [each[along] for each in (row.axes, row.data) if along in each]
    runs = [] if values else [*row.runs, *row.failures, *row.search]
    if along == "drop_rate":
        values += [run.drop_rate for run in runs if not row.is_original]
    else:
        values += [run.settings[along] for run in runs if along in run.settings]
    keys = {value if type(value) in (int, float) else setting_text(value) for value in values}
    if len(keys) < 2:
        yield next(iter(keys), _ANY)


def _without(settings: Mapping[str, Any], name: str) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key != name}
