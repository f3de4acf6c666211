"""Turns rows into dictionaries, for JSON and CSV. Scores are unrounded fractions."""

from collections.abc import Iterable, Mapping
from typing import Any

from dropedge_lab.records import DROPEDGE
from dropedge_lab.report.aggregate.rows import Row, mean
from dropedge_lab.report.aggregate.statistics import Difference
from dropedge_lab.report.compare.sections import BEST, Line, Section, difference
from dropedge_lab.report.published import published


def export(
    sections: Iterable[Section],
    *,
    verdicts: Mapping[Line, str] | None = None,
    baseline_rows: Mapping[Row, Row] | None = None,
    settings: bool = False,
) -> list[dict[str, Any]]:
    """A dictionary for each row of the sections. Each option adds its keys to all of them."""
    items = []
    for section in sections:
        for line, depth, row in section.shown():
            is_dropedge = row.arm == DROPEDGE
            figure = published(row, best=depth == BEST)
            item = _summary(row) | _paired("diff", line.gain(depth) if is_dropedge else None)
            if verdicts is not None:
                item["verdict"] = verdicts.get(line) if is_dropedge else None
            if baseline_rows is not None:
                baseline_row = baseline_rows.get(row)
                for name in ("model", "depth", "arm"):
                    item[f"baseline_{name}"] = getattr(baseline_row, name, None)
                item |= _paired("baseline_diff", difference(row, baseline_row))
            item["published"] = figure and figure.fraction
            item["published_source"] = figure and figure.source
            item["run_ids"] = [run.run_id for run in row.runs]
            if settings:
                item["settings"] = row.settings
                item["command"] = row.runs[0].command if row.runs else None
            items.append(item | {name: v for name, v in row.axes.items() if name not in item})
    return items


def _summary(row: Row) -> dict[str, Any]:
    names = "dataset split model depth arm drop_rate sampler protocol metric status n"
    names += " val_mean test_mean test_std trials data_hash"
    return {name: getattr(row, name) for name in names.split()} | {
        "reason": row.reason or None,
        "collapsed": row.collapsed,
        "seconds_mean": mean(run.seconds for run in row.runs),
        "rewire_seconds_mean": mean(run.rewire_seconds for run in row.runs),
        "epochs_mean": mean(run.epochs for run in row.runs),
        "seeds": [run.seed for run in row.runs],
    }


def _paired(prefix: str, gap: Difference | None) -> dict[str, Any]:
    low, high = gap.interval if gap and gap.interval else (None, None)
    values = {"mean": gap and gap.mean, "low": low, "high": high}
    values |= {"n": gap and gap.n, "p": gap and gap.p_value}
    return {f"{prefix}_{name}": value for name, value in values.items()}
