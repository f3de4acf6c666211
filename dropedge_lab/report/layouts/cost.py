"""`table=cost`: time, parameters and memory. `table=time` is Huang et al.'s Table 5."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median_low
from typing import Any, NamedTuple

from dropedge_lab.records import NO_METHOD
from dropedge_lab.report.aggregate.rows import SKIPPED, Row, deviation, mean
from dropedge_lab.report.aggregate.statistics import MIN_PAIRS
from dropedge_lab.report.compare.comparisons import Comparisons
from dropedge_lab.report.compare.costs import Ratio, per_epoch, per_training, time_ratio
from dropedge_lab.report.compare.sections import Line, Section
from dropedge_lab.report.layouts import captions, cells
from dropedge_lab.report.layouts.flat import flatten, rows_of
from dropedge_lab.report.published import published_seconds
from dropedge_lab.report.table import Group, Report, Table

_WEIGHTS, _PEAK, _PREPARING, _TRAINING = "Parameters", "Peak (MiB)", "Preparing (s)", "Training (s)"
_EPOCHS, _PACE, _PUBLISHED = "Epochs", "ms/epoch", "Published (s)"
_TRAINING_CHANGE, _PACE_CHANGE = "Change in training", "Change per epoch"
_COLUMNS = {
    "cost": (_WEIGHTS, _PEAK, _PREPARING, _TRAINING, _TRAINING_CHANGE, _PACE, _PACE_CHANGE),
    "time": (_PREPARING, _TRAINING, _EPOCHS, _PACE, _PACE_CHANGE, _PUBLISHED),
}


class _Cost(NamedTuple):
    """One row's. The ratios are to its reference's times."""

    line: Line
    row: Row
    parameters: int | None
    peak_bytes: int | None
    epoch_seconds: float | None
    training_ratio: Ratio | None
    epoch_ratio: Ratio | None


def cost_report(
    sections: list[Section], methods: Comparisons, table: str, baseline: Comparisons | None = None
) -> Report:
    """Times are set against the model alone or, if there is one, the `baseline`."""
    costs = {section: [*_costs(section, baseline)] for section in sections}
    tables = [_table(section, own, table) for section, own in costs.items()]
    shown = {name for each in tables for name in each.header}
    against = baseline.reference_name if baseline else sections[0].style.method(NO_METHOD)
    notes = [
        "A time is wall-clock, or CPU time if that is less. A change is against"
        f" {against}, with its 95% interval; it needs"
        f" {MIN_PAIRS} runs of each on the same hardware, and reflects every setting that differs."
    ]
    if _PEAK in shown:
        notes.append(
            "Peak is the most memory that a training held beyond the libraries and the graph; on a"
            " GPU, the card's. It and the parameters are medians over the runs."
        )
    figures = (published_seconds(row) for row in rows_of(sections) if _PUBLISHED in shown)
    notes += [
        f"Published: {source}, on other hardware, for 400 epochs, including the time to build a"
        " new graph."
        for source in sorted({figure.source for figure in figures if figure})
    ]
    data = [flatten(c.row, methods.at_depth, _figures(c)) for own in costs.values() for c in own]
    return Report(tables, notes, data)


def _costs(section: Section, baseline: Comparisons | None) -> Iterator[_Cost]:
    for line, depth, row in section.shown():
        if baseline:
            reference = found.reference if (found := baseline.at_depth.get(row)) else None
        else:
            reference = None if row.is_original else line.pair(depth)[0]
        yield _Cost(
            line,
            row,
            _median([run.parameters for run in row.runs]),
            _median([run.peak_bytes for run in row.runs]),
            mean(map(per_epoch, row.runs)),
            time_ratio(row, reference, per_training),
            time_ratio(row, reference, per_epoch),
        )


def _table(section: Section, costs: Sequence[_Cost], table: str) -> Table:
    n, columns = captions.seeds_stated(section), _COLUMNS[table]
    groups: dict[str, list[list[str]]] = defaultdict(list)
    for cost in sorted(costs, key=lambda each: each.row.depth):
        line, row = cost.line, cost.row
        if row.status != SKIPPED:
            texts = _texts(cost, n)
            arm = cells.variant_name(line, row, with_rate=True)
            groups[line.label].append([str(row.depth), arm, *(texts[name] for name in columns)])
    labels = [label for label, _ in section.by_label() if label in groups]
    return Table(
        captions.title(section, "training time" if table == "time" else "the cost of training"),
        captions.method(section),
        ["Depth", "Method", *columns],
        [Group(groups[label], label) for label in labels],
        labels=2,
        right=True,
        notes=captions.problems(section),
        key=section.key,
    ).without_blanks()


def _figures(cost: _Cost) -> dict[str, Any]:
    figures: dict[str, Any] = {
        "parameters": cost.parameters,
        "peak_bytes": cost.peak_bytes,
        "epoch_seconds_mean": cost.epoch_seconds,
    }
    for name, ratio in (("seconds", cost.training_ratio), ("epoch_seconds", cost.epoch_ratio)):
        keys = (f"{name}_ratio{end}" for end in ("", "_low", "_high"))
        figures |= zip(keys, ratio or [None] * 3, strict=True)
    return figures


def _texts(cost: _Cost, n: int) -> dict[str, str]:
    row, peak = cost.row, cost.peak_bytes
    seconds = [run.seconds for run in row.runs]
    spent = "not timed" if row.n else cells.absence(row)
    if (total := mean(seconds)) is not None:
        text = cells.spread(total, deviation(seconds), "{:.2f}".format)
        spent = text + cells.count(row.n, n)
    return {
        _WEIGHTS: _text(cost.parameters, ",.0f"),
        _PEAK: "<1" if peak is not None and peak < 2**20 else _text(peak, ",.0f", 2**-20),
        _PREPARING: _text(mean(run.rewire_seconds for run in row.runs), ".2f"),
        _TRAINING: spent,
        _EPOCHS: _text(mean(run.epochs for run in row.runs), ".0f"),
        _PACE: _text(cost.epoch_seconds, ".1f", 1000),
        _TRAINING_CHANGE: _change(cost.training_ratio),
        _PACE_CHANGE: _change(cost.epoch_ratio),
        _PUBLISHED: cells.figure(published_seconds(row)),
    }


def _median(counts: Sequence[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return median_low(known) if known else None


def _text(value: float | None, form: str, factor: float = 1) -> str:
    return format(value * factor, form) if value else ""


def _change(ratio: Ratio | None) -> str:
    if ratio is None:
        return ""
    value, low, high = (100 * (each - 1) for each in ratio)
    return f"{value:+z.0f}% [{low:+.0f}, {high:+.0f}]"
