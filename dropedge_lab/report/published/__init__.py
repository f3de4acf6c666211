"""Looks up the papers' scores (in percent) and times, in the CSV files beside this one."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from dropedge_lab.records import DROPEDGE, NO_METHOD, NO_SEARCH, with_sampler
from dropedge_lab.report.aggregate.rows import Row

TABLE_4 = "Huang et al. Table 4"
_WIDTH = {"model.hidden": 128}
_ABLATION = {
    "model.hidden": 256,
    "model.self_weight": False,
    "model.batch_norm": False,
    "train.lr": 0.005,
    "train.weight_decay": 0.0005,
}
# What a table of the paper holds fixed.
_SETTINGS: dict[str, Mapping[str, object]] = {
    "Huang et al. Table 2": _WIDTH,
    "Huang et al. Table 3": _WIDTH,
    TABLE_4: _ABLATION,
    "Huang et al. Table 5": _ABLATION | {"train.epochs": 400},
    "Huang et al. Table 6": _WIDTH,
}
# Table 3 quotes these rows from other papers.
QUOTED = ("kled", "dcnn", "gat", "fastgcn", "asgcn", "graphsage_sampled")
_OWN_WIDTH = (*QUOTED, "dagnn")


@dataclass(frozen=True)
class Figure:
    """A published figure. `text` keeps the paper's digits, and may be `OOM`.

    splits: if it is a mean over a graph's first few given splits, their number.
    """

    source: str
    text: str
    std: str
    depth: int | None
    metric: str = "accuracy"
    splits: int = 0

    @property
    def fraction(self) -> float | None:
        return None if self.text == "OOM" else round(float(self.text) / 100, 6)


def published(row: Row, *, best: bool) -> Figure | None:
    """The published score at the row's depth, or at the `best` one, if it is comparable."""
    for strong in _candidates(row, "strong_baselines.csv"):
        if _is_measured_alike(row, strong) and (best or strong.depth == row.depth):
            return strong
    if row.metric != "accuracy":
        return None
    if figure := _ablation(row, "ablations.csv"):
        return figure
    for figure in _candidates(row, "best.csv" if best else "by_depth.csv"):
        # Any search counts as the paper's method. Fixed settings must agree with the paper's.
        comparable = row.protocol != NO_SEARCH or row.model in _OWN_WIDTH or _agrees(row, figure)
        if comparable and (best or figure.depth == row.depth):
            return figure
    return None


def published_seconds(row: Row) -> Figure | None:
    """The published time of a whole training, if the paper timed this row's settings."""
    return _ablation(row, "seconds.csv")


def paper_order(name: str) -> tuple[int, str]:
    """Sorts data sets and backbones as the papers list them, and others after, by name."""
    names = _names()
    return names.index(name) if name in names else len(names), name


def _ablation(row: Row, name: str) -> Figure | None:
    at_depth = (figure for figure in _candidates(row, name) if figure.depth == row.depth)
    return next((figure for figure in at_depth if _agrees(row, figure)), None)


def _candidates(row: Row, name: str) -> list[Figure]:
    # The papers have no figure for a sampler's variant or for a further grid axis, and their
    # original arm reran the winner of no method but DropEdge.
    variant = any(v is True and key.startswith("sampler.") for key, v in row.settings.items())
    variant = variant or bool(row.conditions)
    if variant or row.axes.keys() - {"setup"} or row.beside not in ("", DROPEDGE) or row.chosen_by:
        return []
    return _read(name).get((row.dataset, row.split, row.model, row.method), [])


def _is_measured_alike(row: Row, figure: Figure) -> bool:
    """Whether the row has the figure's metric, and a run on each of its splits and on no other."""
    splits = {run.split_index for run in row.runs}
    return row.metric == figure.metric and (not figure.splits or splits == {*range(figure.splits)})


def _agrees(row: Row, figure: Figure) -> bool:
    """Whether the row is known to have run with what the figure's table holds fixed."""
    fixed = _SETTINGS.get(figure.source, {})
    return bool(row.n) and all(row.settings.get(key, v) == v for key, v in fixed.items())


@cache
def _names() -> list[str]:
    keys = _read("by_depth.csv")
    return list(dict.fromkeys(name for dataset, _, model, _ in keys for name in (dataset, model)))


@cache
def _read(name: str) -> dict[tuple[str, str, str, str], list[Figure]]:
    figures: dict[tuple[str, str, str, str], list[Figure]] = {}
    for line in csv.DictReader((files(__name__) / name).read_text("utf-8").splitlines()):
        dropping = with_sampler(DROPEDGE, line.get("sampler", "uniform"))
        arm = dropping if line["dropedge"] == "true" else NO_METHOD
        figure = Figure(
            source=line["source"],
            text=line.get("test_acc") or line.get("test_score") or line["seconds"],
            std=line.get("std", ""),
            depth=int(line["depth"]) if line["depth"] else None,
            metric=line.get("metric", "accuracy"),
            splits=int(line.get("splits") or 0),
        )
        figures.setdefault((line["dataset"], line["split"], line["model"], arm), []).append(figure)
    return figures
