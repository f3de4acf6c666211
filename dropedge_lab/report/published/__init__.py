"""The papers' test accuracies, from the two files beside this one, in percent as printed."""

import csv
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from dropedge_lab.report.records import DROPEDGE, ORIGINAL
from dropedge_lab.report.rows import Row


@dataclass(frozen=True)
class Figure:
    """A published accuracy. `text` keeps the paper's digits, and may be `OOM`."""

    source: str
    text: str
    std: str
    depth: int | None

    @property
    def fraction(self) -> float | None:
        return None if self.text == "OOM" else round(float(self.text) / 100, 6)


def published(row: Row, *, best: bool) -> Figure | None:
    """The figure for the row's depth, or for its backbone's `best`, if one is comparable."""
    variant = any(
        value is True and name.startswith("sampler.")
        for name, value in {**row.axes, **row.settings}.items()
    )
    if row.metric != "accuracy" or row.sampler != "uniform" or variant:
        return None
    figures = _read("best.csv" if best else "by_depth.csv")
    candidates = figures.get((row.dataset, row.split, row.model, row.arm), [])
    return next((figure for figure in candidates if best or figure.depth == row.depth), None)


def paper_order(name: str) -> tuple[int, str]:
    """Sorts data sets and backbones as the papers list them, and others after, by name."""
    names = _names()
    return names.index(name) if name in names else len(names), name


@cache
def _names() -> list[str]:
    keys = _read("by_depth.csv")
    return list(dict.fromkeys(name for dataset, _, model, _ in keys for name in (dataset, model)))


@cache
def _read(name: str) -> dict[tuple[str, str, str, str], list[Figure]]:
    figures: dict[tuple[str, str, str, str], list[Figure]] = {}
    for line in csv.DictReader((files(__name__) / name).read_text("utf-8").splitlines()):
        arm = DROPEDGE if line["dropedge"] == "true" else ORIGINAL
        depth = int(line["depth"]) if line["depth"] else None
        figure = Figure(line["source"], line["test_acc"], line.get("std", ""), depth)
        figures.setdefault((line["dataset"], line["split"], line["model"], arm), []).append(figure)
    return figures
