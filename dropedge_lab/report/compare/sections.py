"""Groups rows for comparison: a `Section` for each data set, with a `Line` for each model."""

import json
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from dropedge_lab.records import ARMS, DROPEDGE, ORIGINAL
from dropedge_lab.report.aggregate.rows import Row, best_by_validation, frozen
from dropedge_lab.report.aggregate.statistics import Difference, paired_difference
from dropedge_lab.report.published import paper_order

BEST = -1  # stands for "the best depth" where a depth is expected


@dataclass(frozen=True, eq=False)
class Line:
    """One model's rows at every depth, for one sampler and one value of each other grid axis.

    rows: by arm and depth.
    rate: set where a plain grid has several drop rates. Their lines share the original arm.
    """

    model: str
    label: str
    rows: Mapping[tuple[str, int], Row]
    rate: float | None = None

    @property
    def name(self) -> str:
        return self.label if self.rate is None else f"{self.label} drop_rate={self.rate:g}"

    def name_of(self, row: Row) -> str:
        """The name to print beside one of the line's rows. The original arm's has no drop rate."""
        return self.label if row.arm == ORIGINAL else self.name

    def arm(self, arm: str) -> list[Row]:
        return [row for (its_arm, _), row in self.rows.items() if its_arm == arm]

    def gain(self, depth: int) -> Difference | None:
        """DropEdge's test score minus the original's, paired by seed."""
        return self._gains.get(depth)

    @cached_property
    def _gains(self) -> dict[int, Difference | None]:
        return {
            depth: difference(row, self.rows.get((ORIGINAL, depth)))
            for (arm, depth), row in self.rows.items()
            if arm == DROPEDGE
        }

    def at_best_depth(self) -> "Line":
        """Keep each arm at its own best depth by validation, so the choice favours neither."""
        best = {(arm, BEST): best_by_validation(self.arm(arm)) for arm in ARMS if self.arm(arm)}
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


def difference(row: Row | None, reference: Row | None) -> Difference | None:
    """`row`'s test score minus `reference`'s, paired by seed; None if there is no pair."""
    if row is None or reference is None:
        return None
    return paired_difference(row.test_scores, reference.test_scores)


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


def _lines(rows: list[Row]) -> Iterator[Line]:
    variants: dict[Hashable, list[Row]] = defaultdict(list)
    for row in rows:
        variants[row.model, row.sampler, frozen(row.axes)].append(row)
    name_sampler = any(row.sampler != "uniform" for row in rows)
    for members in variants.values():
        first = members[0]
        axes = {"sampler": first.sampler} if name_sampler else {}
        axes.update(sorted(first.axes.items()))
        label = " ".join([first.model, *(f"{k}={setting_text(v)}" for k, v in axes.items())])
        rows_at = {(row.arm, row.depth): row for row in members}
        if len(rows_at) == len(members):
            yield Line(first.model, label, rows_at)
            continue
        for rate in sorted({row.drop_rate for row in members if row.drop_rate}):
            kept = [row for row in members if row.arm == ORIGINAL or row.drop_rate == rate]
            yield Line(first.model, label, {(row.arm, row.depth): row for row in kept}, rate)


def _order(row: Row) -> tuple[Any, ...]:
    axes = [
        (name, (0, value) if isinstance(value, int | float) else (1, setting_text(value)))
        for name, value in sorted(row.axes.items())
    ]
    key = paper_order(row.dataset), row.split, row.metric, row.protocol, row.data_hash
    sampler = row.sampler != "uniform", row.sampler
    return *key, paper_order(row.model), sampler, axes, row.depth, ARMS.index(row.arm)
