"""Regroups sections by one setting, `by`, and finds the rows that each value is set against."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.records import DROPEDGE, NO_METHOD, NO_SEARCH, with_sampler
from dropedge_lab.report.aggregate.rows import Row, belongs_to_method, frozen
from dropedge_lab.report.aggregate.style import setting_text
from dropedge_lab.report.compare.sections import Line, Section


@dataclass(frozen=True, eq=False)
class Side:
    """One arm's rows, among whose depths validation may choose.

    label:    that of its `Line`, which it shares with its original arm.
    settings: those that place it, `by` among them.
    """

    section: Section
    label: str
    settings: Mapping[str, Any]
    rows: list[Row]


def sides_of(sections: Sequence[Section], by: str) -> list[Side]:
    """The sides of all the rows that have the setting `by`."""
    shown = [(section, line, row) for section in sections for line, _, row in section.shown()]
    axes = {name for _, _, row in shown for name in row.axes} - {"setup"}
    choices = ["method", "model", "depth", "sampler", "drop_rate", *sorted(axes)]
    if any(by in row.data for _, _, row in shown):
        raise InputError(f"{by} changes the data, so it makes columns; see table=curve along={by}.")
    check_choice(
        "by names a setting that the sweep varied, as model.hidden=16,64 does, so it",
        by,
        dict.fromkeys(choices),
    )
    # One row of each method, which has run if any has.
    examples = {row.method: row for row in sorted((r for _, _, r in shown), key=lambda r: r.n)}
    placed = {row: _settings(line, row, by, examples) for _, line, row in shown}
    having = [row for row, settings in placed.items() if by in settings]
    if not having:
        raise InputError(f"No grid varied {by} here; run one with {by}=a,b, or choose another by=.")
    # If only methods have the setting, the model alone stands for going without it.
    without = set() if any(row.is_original for row in having) else {row.model for row in having}
    sides: dict[Hashable, Side] = {}
    for section, line, row in shown:
        settings = placed[row]
        if row.is_original and row.model in without:
            del settings["method"]
            settings[by] = 0 if by == "drop_rate" else NO_METHOD
        if by in settings:
            key = section, line.label, frozen(settings)
            sides.setdefault(key, Side(section, line.label, settings, [])).rows.append(row)
    return list(sides.values())


def choose_reference(sides: Iterable[Side], by: str, given: object) -> Any:
    """The value that `given` names, as text or not; by default the model alone.

    Methods that ran without `none` are still worth a table, so they get None and no error.
    """
    values = {setting_text(side.settings[by]): side.settings[by] for side in sides}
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


def nearest(side: Side, references: Iterable[Side], by: str) -> list[Side]:
    """Those of the `references` that agree with the side on every setting that both have.

    Of several, those with the most in common. Another model that lacks the side's method stands in
    with its original arm.
    """
    found: dict[tuple[int, bool, int], list[Side]] = defaultdict(list)
    for other in references:
        stands_in = by == "model" and other.rows[0].is_original and not side.rows[0].is_original
        common = (side.settings.keys() & other.settings.keys()) - {by, *["method"] * stands_in}
        agrees = all(side.settings[key] == other.settings[key] for key in common)
        if agrees and _is_alike(side, other, by):
            same_winner = side.rows[0].beside == other.rows[0].beside
            found[0 if stands_in else len(common) + 1, same_winner, -len(other.settings)] += [other]
    return found[max(found)] if found else []


def _is_alike(side: Side, other: Side, by: str) -> bool:
    """Whether the two differ only in `by`, in ways that their `settings` do not show."""
    if side.section != other.section or side.settings.get("setup") != other.settings.get("setup"):
        return False
    if by == "model":
        return True
    ours, theirs = (max(each.rows, key=lambda row: row.n) for each in (side, other))
    if ours.is_original != theirs.is_original and side.label != other.label:
        return False
    # What was a grid axis for one of them was a fixed setting for the other.
    return all(
        second.settings.get(name, value) == value
        for first, second in ((ours, theirs), (theirs, ours))
        for name, value in first.axes.items()
        if name != by and name not in second.axes and not belongs_to_method(name)
    )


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


def _meaning(text: str) -> Any:
    """The value that typed text stands for, so that 5e-4 is 0.0005 and True is true."""
    with suppress(ValueError):
        return json.loads(text.lower())
    return text
