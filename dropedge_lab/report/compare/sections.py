"""Groups rows for comparison: a `Section` for each data set, with a `Line` for each model."""

import json
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any

from dropedge_lab.records import DROPEDGE, ORIGINAL
from dropedge_lab.report.aggregate.rows import (
    UNIFORM,
    Row,
    belongs_to_method,
    best_by_validation,
    frozen,
    original_of,
)
from dropedge_lab.report.aggregate.statistics import Difference, paired_difference
from dropedge_lab.report.published import paper_order

BEST = -1  # stands for "the best depth" where a depth is expected


@dataclass(frozen=True, eq=False)
class Line:
    """One comparison at every depth: a model alone, and with one method.

    label:  the model and its grid axes. Lines with the same label share the original arm.
    rows:   by arm and depth.
    method: its name, if the user named one.
    own:    the axes that only the method has, such as one of a plain grid's several drop rates.
    """

    model: str
    label: str
    rows: Mapping[tuple[str, int], Row]
    method: str = ""
    own: Mapping[str, Any] = field(default_factory=dict)

    @property
    def arms(self) -> tuple[str, str]:
        return ORIGINAL, self.method or DROPEDGE

    @property
    def treated(self) -> list[Row]:
        """The rows of the arm that is not the original."""
        return self.arm(self.arms[1])

    @property
    def name(self) -> str:
        return labelled(f"{self.label} + {self.method}" if self.method else self.label, self.own)

    def name_of(self, row: Row) -> str:
        """The name to print beside one of the line's rows and its arm."""
        return self.label if row.arm == ORIGINAL else labelled(self.label, self.own)

    def arm(self, arm: str) -> list[Row]:
        return [row for (its_arm, _), row in self.rows.items() if its_arm == arm]

    def gain(self, depth: int) -> Difference | None:
        """The method's test score minus the original's, paired by seed."""
        return self._gains.get(depth)

    @cached_property
    def _gains(self) -> dict[int, Difference | None]:
        return {
            depth: difference(row, self.rows.get((ORIGINAL, depth)))
            for (arm, depth), row in self.rows.items()
            if arm != ORIGINAL
        }

    def at_best_depth(self) -> "Line":
        """Keep each arm at its own best depth by validation, so the choice favours neither."""
        best = {
            (arm, BEST): best_by_validation(self.arm(arm)) for arm in self.arms if self.arm(arm)
        }
        return replace(self, rows=best)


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

    @property
    def has_methods(self) -> bool:
        """Whether the user named a method for any of its rows."""
        return any(row.method for row in self.rows)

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


def value_order(value: Any) -> tuple[int, Any]:
    """Sorts numbers by size, and then everything else as text."""
    return (0, value) if isinstance(value, int | float) else (1, setting_text(value))


def method_order(name: str) -> tuple[bool, bool, str]:
    """Sorts DropEdge first, and combinations last."""
    return name != DROPEDGE, "+" in name, name


def _lines(rows: list[Row]) -> Iterator[Line]:
    name_sampler = any(row.sampler != UNIFORM and not row.method for row in rows)
    for _, of_model in groupby(rows, key=lambda row: row.model):
        for anchor, members in _families(list(of_model)):
            axes = {"sampler": anchor.sampler} if name_sampler else {}
            label = labelled(anchor.model, axes | dict(sorted(anchor.axes.items())))
            original = {(row.arm, row.depth): row for row in members if row.arm == ORIGINAL}
            others = [row for row in members if row.arm != ORIGINAL]
            if not others:
                yield Line(anchor.model, label, original)
            for own, variant in _variants(others, anchor):
                both = original | {(row.arm, row.depth): row for row in variant}
                ordered = dict(sorted(both.items(), key=lambda item: item[1].depth))
                method = max(row.method for row in variant)
                yield Line(anchor.model, label, ordered, method, own)


def _families(rows: list[Row]) -> list[tuple[Row, list[Row]]]:
    """Group one model's rows by their original arm, or by what it would be had it run."""
    originals = {_variant(row): row for row in rows if row.arm == ORIGINAL}
    families: dict[Hashable, tuple[Row, list[Row]]] = {}
    for row in rows:
        anchor = row if row.arm == ORIGINAL else original_of(row, originals.values()) or row
        if anchor.arm != ORIGINAL and row.method:
            shared = {key: value for key, value in row.axes.items() if not belongs_to_method(key)}
            anchor = replace(row, sampler=UNIFORM, axes=shared)
        families.setdefault(_variant(anchor), (anchor, []))[1].append(row)
    return list(families.values())


def _variants(rows: list[Row], anchor: Row) -> Iterator[tuple[dict[str, Any], list[Row]]]:
    """Split rows into runs of depths, each with the settings that set it apart from `anchor`."""
    variants: dict[Hashable, list[Row]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: method_order(row.arm)):
        variants[row.arm, _variant(row)].append(row)
    for members in variants.values():
        first = members[0]
        own = {} if first.sampler == anchor.sampler else {"sampler": first.sampler}
        own |= {key: first.axes[key] for key in sorted(first.axes.keys() - anchor.axes.keys())}
        if len({row.depth for row in members}) == len(members):
            yield own, members
            continue
        for rate in sorted({row.drop_rate or 0 for row in members}):
            yield own | {"drop_rate": rate}, [r for r in members if (r.drop_rate or 0) == rate]


def _variant(row: Row) -> Hashable:
    return row.sampler, frozen(row.axes)


def _order(row: Row) -> tuple[Any, ...]:
    axes = [(name, value_order(value)) for name, value in sorted(row.axes.items())]
    key = paper_order(row.dataset), row.split, row.metric, row.protocol, row.data_hash
    sampler = row.sampler != UNIFORM, row.sampler
    return *key, paper_order(row.model), sampler, axes, row.depth, row.arm != ORIGINAL
