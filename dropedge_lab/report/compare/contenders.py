"""Regroups sections by one setting: its values compete on each data set, for each backbone."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.records import DROPEDGE, NO_METHOD, NO_SEARCH, with_sampler
from dropedge_lab.report.aggregate.rows import (
    NOT_RUN,
    OK,
    SKIPPED,
    Row,
    belongs_to_method,
    best_by_validation,
    frozen,
)
from dropedge_lab.report.aggregate.statistics import ranks
from dropedge_lab.report.compare.sections import (
    Line,
    Section,
    method_order,
    setting_text,
    value_order,
)
from dropedge_lab.report.published import paper_order

_Placed = tuple[dict[str, Any], Section, Row]


@dataclass(frozen=True, eq=False)
class Contender:
    """One value of the setting.

    own:    its other settings, where some of its ranking's contenders lack them.
    depths: its rows in each section.
    """

    value: Any
    own: Mapping[str, Any]
    depths: Mapping[Section, Sequence[Row]]

    @cached_property
    def rows(self) -> dict[Section, Row]:
        """In each section, the row at the depth with the best validation score."""
        return {section: best_by_validation(rows) for section, rows in self.depths.items()}


@dataclass(frozen=True, eq=False)
class Ranking:
    """The contenders that are ranked together. They have the `shared` settings in common."""

    protocol: str
    shared: Mapping[str, Any]
    contenders: Sequence[Contender]

    def reference_row(
        self, contender: Contender, section: Section, reference: Any, depth: int | None = None
    ) -> Row | None:
        """The row that the contender is tested against: the reference's with the nearest settings.

        If several are as near, validation chooses. So it does among depths, unless one is given.
        """
        if contender.value == reference:
            return None
        nearness: dict[tuple[int, int], list[Row]] = defaultdict(list)
        for other in self.contenders:
            common = other.own.keys() & contender.own.keys()
            agrees = all(other.own[key] == contender.own[key] for key in common)
            if other.value == reference and agrees and section in other.rows:
                rows = other.depths[section] if depth else [other.rows[section]]
                for row in rows:
                    if depth in (None, row.depth):
                        nearness[len(common), -len(other.own)].append(row)
        return best_by_validation(nearness[max(nearness)]) if nearness else None

    def finished(self, section: Section) -> dict[Contender, float]:
        """The mean test scores in this section that lack no seed."""
        rows = {each: each.rows.get(section) for each in self.contenders}
        return {each: row.test_mean or 0 for each, row in rows.items() if row and row.status == OK}

    def ranks(self) -> dict[Section, dict[Contender, float]]:
        """Ranks that can be averaged: of the same contenders, in the sections that all finished."""
        scores = {section: self.finished(section) for c in self.contenders for section in c.rows}
        ranked = set().union(*scores.values())
        return {
            section: dict(zip(own, ranks(list(own.values())), strict=True))
            for section, own in scores.items()
            if len(own) == len(ranked) > 1
        }


def rankings(sections: Sequence[Section], by: str) -> list[Ranking]:
    """Group the rows that have the setting `by`. Each protocol and backbone stands apart."""
    groups: dict[tuple[Any, ...], list[_Placed]] = defaultdict(list)
    for settings, section, row in _placed(sections, by):
        model = "" if by == "model" else row.model
        groups[section.protocol, paper_order(model), row.axes.get("setup", "")].append(
            (settings, section, row)
        )
    return [ranking for key in sorted(groups) for ranking in _rankings(groups[key], by)]


def choose_reference(found: Sequence[Ranking], by: str, given: object) -> Any:
    """The value that `given` names, as text or not; by default the model alone.

    Methods that ran without `none` are still worth a table, so they get None and no error.
    """
    values = {setting_text(c.value): c.value for ranking in found for c in ranking.contenders}
    if given is not None:
        for text, value in values.items():
            if _meaning(text) == _meaning(setting_text(given)):
                return value
        check_choice(f"With by={by}, reference", setting_text(given), values)
    if NO_METHOD in values:
        return NO_METHOD
    if by == "drop_rate" and 0 in values.values():
        return 0
    if by != "method":
        raise InputError(
            f"by={by} needs a value to test the others against: add reference= with one of"
            f" {', '.join(values)}."
        )
    return None


def _placed(sections: Sequence[Section], by: str) -> list[_Placed]:
    """Each row that the table shows, with the settings that place it."""
    shown = [(section, line, row) for section in sections for line, _, row in section.shown()]
    axes = {name for _, _, row in shown for name in row.axes} - {"setup"}
    choices = ["method", "model", "depth", "sampler", "drop_rate", *sorted(axes)]
    check_choice(
        "by names a setting that the sweep varied, as model.hidden=16,64 does, so it",
        by,
        dict.fromkeys(choices),
    )
    # One row of each method, which has run if any has.
    examples = {row.method: row for row in sorted((r for _, _, r in shown), key=lambda r: r.n)}
    placed = [(_settings(line, row, by, examples), s, row) for s, line, row in shown]
    having = [row for settings, _, row in placed if by in settings]
    if not having:
        raise InputError(f"No grid varied {by} here; run one with {by}=a,b, or choose another by=.")
    if not any(row.is_original for row in having):
        # Only methods have the setting, so the model alone stands for going without it.
        models = {row.model for row in having}
        for settings, _, row in placed:
            if row.is_original and row.model in models:
                del settings["method"]
                settings[by] = 0 if by == "drop_rate" else NO_METHOD
    return [each for each in placed if by in each[0]]


def _settings(line: Line, row: Row, by: str, examples: Mapping[str, Row]) -> dict[str, Any]:
    settings = {"model": row.model, "method": row.method, **dict(sorted(row.axes.items()))}
    if by == "depth":
        settings[by] = row.depth
    if row.is_original:
        # The model alone may have been trained again beside each of a method's settings.
        return {k: v for k, v in settings.items() if k == "method" or not belongs_to_method(k)}
    if by == "sampler" and by not in settings:
        settings |= _by_sampler(examples[row.method])
    if by == "drop_rate" and row.protocol == NO_SEARCH and row.drop_rate:
        settings[by] = row.drop_rate
    return settings | dict(line.own)


def _by_sampler(row: Row) -> dict[str, str]:
    """The row's sampler, and its method with DropEdge in the sampler's place."""
    parts = row.method.split("+")
    # A sweep checks `by` before it trains, when a sampler's name looks like any other method's.
    sampler = row.sampler or ("" if row.n else parts[0])
    method = "+".join(DROPEDGE if p == with_sampler(DROPEDGE, sampler) else p for p in parts)
    return {"method": method, "sampler": sampler} if sampler else {}


def _rankings(placed: list[_Placed], by: str) -> Iterator[Ranking]:
    # Until a plain grid's cell has run, its axes are not known.
    known = [
        s for s, _, r in placed if r.protocol != NO_SEARCH or r.status not in (NOT_RUN, SKIPPED)
    ]
    names = set.intersection(*map(set, known or [s for s, _, _ in placed])) - {by}
    found: dict[Hashable, dict[Hashable, list[_Placed]]] = defaultdict(lambda: defaultdict(list))
    for each in placed:
        settings = each[0]
        shared = {name: value for name, value in settings.items() if name in names}
        found[frozen(shared)][frozen(settings)].append(each)
    for members in found.values():
        contenders = [_contender(each, by, names) for each in members.values()]
        contenders.sort(key=lambda each: _order(by, each.value))
        settings, section, _ = next(iter(members.values()))[0]
        yield Ranking(
            section.protocol, {k: v for k, v in settings.items() if k in names}, contenders
        )


def _contender(placed: list[_Placed], by: str, shared: set[str]) -> Contender:
    depths: dict[Section, list[Row]] = defaultdict(list)
    for _, section, row in placed:
        depths[section].append(row)
    settings = placed[0][0]
    own = {name: value for name, value in settings.items() if name not in {by, *shared}}
    return Contender(settings[by], own, dict(depths))


def _order(by: str, value: Any) -> tuple[bool, Any]:
    orders = {"method": method_order, "model": paper_order}
    return value != NO_METHOD, orders.get(by, value_order)(value)


def _meaning(text: str) -> Any:
    """The value that typed text stands for, so that 5e-4 is 0.0005 and True is true."""
    with suppress(ValueError):
        return json.loads(text.lower())
    return text
