"""Gains pooled over cells: a table after `table=methods`, and notes under `table=best`."""

from collections.abc import Iterable, Mapping
from typing import Any

from dropedge_lab.report.aggregate.rows import Row
from dropedge_lab.report.aggregate.statistics import verdicts
from dropedge_lab.report.compare.pooling import pooled
from dropedge_lab.report.layouts import captions, cells
from dropedge_lab.report.layouts.flat import paired
from dropedge_lab.report.table import Group, Table


class PooledGains:
    """Each method's pooled gain, and the verdict on it.

    pairs: under each name, every row with the row that it is tested against.
    """

    def __init__(self, pairs: Mapping[str, Iterable[tuple[Row, Row | None]]]) -> None:
        self._pooled = {name: found for name, own in pairs.items() if (found := pooled(own))}
        words = verdicts([each.gain for each in self._pooled.values()])
        self._verdicts = dict(zip(self._pooled, words, strict=True))

    def tables(self, heading: str, reference: str) -> list[Table]:
        """One table, or none if nothing has two finished cells."""
        rows = [
            [
                name,
                str(each.cells),
                str(each.ahead),
                str(each.gain.n),
                cells.gain_with_interval(each.gain, each.gain.n),
                self._verdicts[name],
            ]
            for name, each in self._pooled.items()
        ]
        caption = (
            f"The mean gain over {reference}, in percentage points. Each finished cell counts"
            " once, with the seeds that all have. It says nothing of cells that were not run."
        )
        table = Table(
            "Gain pooled over cells",
            caption,
            [heading, "Cells", "Ahead in", "Seeds", "Gain [95% CI]", "Verdict"],
            [Group(rows)],
            notes=captions.verdict_notes(self._verdicts.values()),
        )
        return [table] if rows else []

    def notes(self) -> list[str]:
        return [
            f"Pooled over all {each.cells} finished cells and {each.gain.n} seeds, the gain of"
            f" {name} is {cells.gain_with_interval(each.gain, each.gain.n)}:"
            f" {self._verdicts[name]}."
            for name, each in self._pooled.items()
        ]

    def data(self, name: str) -> dict[str, Any]:
        """The keys that JSON and CSV give each of this name's rows."""
        each = self._pooled.get(name)
        return paired("pooled", each.gain if each else None) | {
            "pooled_cells": each and each.cells,
            "pooled_verdict": self._verdicts.get(name),
        }
